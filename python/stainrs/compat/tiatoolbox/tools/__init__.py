"""Extractors, normalizers and the augmentor."""

from . import stainaugment, stainextract, stainnorm

__all__ = ["stainaugment", "stainextract", "stainnorm"]
