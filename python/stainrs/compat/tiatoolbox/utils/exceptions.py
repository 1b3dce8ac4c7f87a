"""The errors of `tiatoolbox.utils.exceptions` that its normalizers raise."""

from ....errors import FileFormatError, OptionError

__all__ = ["FileNotSupportedError", "MethodNotSupportedError"]


class MethodNotSupportedError(OptionError):
    """There is no normalizer of that name."""

    def __init__(self, message: str = "Method is not supported") -> None:
        super().__init__(message)


class FileNotSupportedError(FileFormatError):
    """A stain matrix cannot be read from that kind of file."""

    def __init__(self, message: str = "File format is not supported") -> None:
        super().__init__(message)
