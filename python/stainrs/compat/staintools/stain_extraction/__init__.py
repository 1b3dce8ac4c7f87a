"""Extractors, each of which gives an image's stain matrix."""
