"""The stain transforms are in `pathology`."""
