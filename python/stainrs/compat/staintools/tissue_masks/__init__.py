"""Telling tissue from glass."""
