"""Densities, concentrations and small helpers."""
