"""Reading, checking and brightening images."""
