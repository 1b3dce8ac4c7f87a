"""Plots, which need Matplotlib."""
