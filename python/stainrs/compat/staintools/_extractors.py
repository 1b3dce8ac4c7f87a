"""The extractors by name."""

from ... import _options
from .stain_extraction.abc_stain_extractor import ABCStainExtractor
from .stain_extraction.macenko_stain_extractor import MacenkoStainExtractor
from .stain_extraction.vahadane_stain_extractor import VahadaneStainExtractor


def extractor(method: str) -> type[ABCStainExtractor]:
    """Return the extractor of a method's name, in any case."""
    extractors: dict[str, type[ABCStainExtractor]] = {
        "macenko": MacenkoStainExtractor,
        "vahadane": VahadaneStainExtractor,
    }
    return extractors[_options.choice("method", str(method).lower(), extractors)]
