"""A TIFF's tiles or strips as RGB, for ordinary images and slides alike.

tifffile finds them and has the codecs. Its own decoding returns samples as stored, whatever they
mean, and pads what is damaged with black.
"""

import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TIFF

from . import jpeg
from .picture import Region
from .tiff import has_channel_pages
from .tiff_scan import channel_order

_JPEG = {7, 33007, 34892}
_YCBCR_JPEG_2000 = {33003, 33004}
_APERIO_JPEG_2000 = {33003, 33005}  # Bio-Formats uses these codes for lossless RGB
_LOSSY_JPEG_2000 = 33004


def is_decodable(series: Any) -> bool:
    """Tell whether `TiffPixels` can make RGB of the series."""
    page = series.keyframe
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in TIFF.IMAGE_COMPRESSIONS:
        return (page.subsampling or (2, 2)) == (1, 1)
    in_colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    return (in_colour or has_channel_pages(series)) and page.compression != COMPRESSION.OJPEG


def is_unmarked_ycbcr(page: Any, software: str) -> bool:
    """Tell libvips's JPEG 2000, which is YCbCr tagged as RGB. Other writers sign their files."""
    is_interleaved = page.shaped[-1] == 3
    return page.compression in _YCBCR_JPEG_2000 and is_interleaved and not software


def is_lossy(tiff: tifffile.TiffFile, page: Any) -> bool:
    """Tell whether the page's compression changed its pixels."""
    from_scanner = tiff.is_svs and page.compression in _APERIO_JPEG_2000
    return bool(from_scanner or page.compression in {*_JPEG, _LOSSY_JPEG_2000})


def check_samples(tiff: tifffile.TiffFile, series: Any) -> None:
    """Refuse samples whose full scale is not known, and files that lack part of them."""
    if series.dtype.name not in {"uint8", "uint16"}:
        raise ValueError(f"its samples are {series.dtype.name}; save it as 8-bit or 16-bit RGB")
    for page in series.pages:
        if page is None:
            raise ValueError("its pixels are in other files; convert the set to a single file")
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > (
            tiff.filehandle.size
        ):
            raise ValueError("it is cut short; copy it again")


class TiffPixels:
    """One level of a TIFF. It holds no open file, so threads and processes can share it.

    A strip counts as a tile that is as wide as the image.
    """

    def __init__(self, tiff: tifffile.TiffFile, series: Any, main: Any) -> None:
        check_samples(tiff, series)
        page, software = series.keyframe, tiff.pages.first.software
        self.shape: tuple[int, int] = page.imagelength, page.imagewidth
        self.tile_shape: tuple[int, int] = (
            (page.tilelength, page.tilewidth)
            if page.is_tiled
            else (page.rowsperstrip, self.shape[1])
        )
        self.dtype: np.dtype[Any] = np.dtype(series.dtype.name)
        self._codec = _Codec(tiff, page, self.tile_shape)
        alpha = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
        self.has_alpha: bool = alpha != EXTRASAMPLE.UNSPECIFIED
        self._is_premultiplied = alpha == EXTRASAMPLE.ASSOCALPHA
        self._channels = [*channel_order(tiff, main), *([3] if self.has_alpha else [])]
        if series is main and (unused := page.samplesperpixel - len(self._channels)) > 0:
            message = f"{tiff.filename}: left out {unused} channel(s) that are not colour or alpha"
            warnings.warn(message, stacklevel=1)
        self._to_rgb = _ycbcr_matrix(page) if _decodes_to_ycbcr(page, software) else None

        grid = [-(-side // step) for side, step in zip(self.shape, self.tile_shape, strict=True)]
        planes = len(series.pages) * page.samplesperpixel // self._codec.samples
        places = np.array([(each.dataoffsets, each.databytecounts) for each in series.pages])
        if places[:, 0].size < planes * grid[0] * grid[1]:
            raise ValueError("it lists fewer tiles than its size needs; it is damaged")
        listed = places.transpose(0, 2, 1).reshape(-1, 2)[: planes * grid[0] * grid[1]]
        self._places = listed.reshape(planes, *grid, 2).transpose(1, 2, 0, 3)

    def tile(self, file: BinaryIO, row: int, column: int) -> NDArray[Any]:
        """Return RGB, or RGBA if there is alpha. A tile that was left out is transparent."""
        tall, wide = self.tile_shape
        shape = min(tall, self.shape[0] - row * tall), min(wide, self.shape[1] - column * wide)
        planes = []
        for offset, length in self._places[row, column].tolist():
            if not (offset and length):
                return np.zeros((*shape, 4), self.dtype)
            file.seek(offset)
            planes.append(self._codec.decode(file.read(length), *shape))
        pixels = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=-1)
        if self._channels != list(range(pixels.shape[-1])):
            pixels = pixels.take(self._channels, axis=-1)
        if self._to_rgb is not None:
            matrix, shift = self._to_rgb
            pixels = _with_colour(pixels, pixels[..., :3].astype(np.float32) @ matrix + shift)
        if self._is_premultiplied:
            opacity = np.maximum(pixels[..., 3:], 1) / np.float32(np.iinfo(self.dtype).max)
            pixels = _with_colour(pixels, pixels[..., :3] / opacity)
        return pixels

    def tiles_under(self, region: Region) -> Iterator[tuple[int, int]]:
        """Yield the row and column of each tile that a region touches."""
        (top, left, height, width), (tall, wide) = region, self.tile_shape
        for row in range(top // tall, (top + height - 1) // tall + 1):
            for column in range(left // wide, (left + width - 1) // wide + 1):
                yield row, column

    def is_whole_tiles(self, region: Region) -> bool:
        """Tell whether a region leaves no part of a tile unused."""
        return all(
            start % step == 0 and (length % step == 0 or start + length == side)
            for start, length, step, side in zip(
                region[:2], region[2:], self.tile_shape, self.shape, strict=True
            )
        )

    def read(self, file: BinaryIO, region: Region) -> NDArray[Any]:
        """Return a region that lies within the level; RGBA if any of its tiles is."""
        return self.join(region, (self.tile(file, *place) for place in self.tiles_under(region)))

    def join(self, region: Region, tiles: Iterator[NDArray[Any]]) -> NDArray[Any]:
        """Cut a region out of the `tiles_under` it."""
        (top, left, height, width), (tall, wide) = region, self.tile_shape
        result = np.empty((height, width, 3), self.dtype)
        for (row, column), tile in zip(self.tiles_under(region), tiles, strict=True):
            y, x = row * tall - top, column * wide - left
            if (y, x) == (0, 0) and tile.shape[:2] == (height, width) and tile.flags.writeable:
                return tile
            if tile.shape[2] > result.shape[2]:
                opaque = np.full((height, width, 1), np.iinfo(self.dtype).max, self.dtype)
                result = np.concatenate([result, opaque], axis=-1)
            part = tile[max(-y, 0) : height - y, max(-x, 0) : width - x]
            result[max(y, 0) : y + tall, max(x, 0) : x + wide, : tile.shape[2]] = part
        return result


class _Codec:
    """Decompresses one tile of one plane to its samples."""

    def __init__(self, tiff: tifffile.TiffFile, page: Any, tile_shape: tuple[int, int]) -> None:
        is_planar = page.planarconfig == PLANARCONFIG.SEPARATE
        self.samples: int = 1 if is_planar else page.samplesperpixel
        self._tile_shape, self._compression = tile_shape, page.compression
        self._dtype, self._bits = page.dtype.newbyteorder(tiff.byteorder), page.bitspersample
        if self._bits not in range(8, 17):
            raise ValueError(f"its samples have {self._bits} bits; save it as 8-bit or 16-bit RGB")
        self._decompress = TIFF.DECOMPRESSORS[page.compression]
        self._unpredict = TIFF.UNPREDICTORS[page.predictor] if page.predictor > 1 else None
        self._is_reversed = page.fillorder == tifffile.FILLORDER.LSB2MSB
        self._tables = page.jpegtables
        self._is_rgb = page.photometric == PHOTOMETRIC.RGB and self.samples == 3

    def decode(self, data: bytes, height: int, width: int) -> NDArray[Any]:
        """Return the part of the tile that lies within the image."""
        if self._compression in _JPEG and self.samples in (1, 3):
            whole = jpeg.completed(data, self._tables, is_rgb=self._is_rgb)
            pixels = jpeg.decode_jpeg(whole, grey=self.samples == 1)
        elif self._compression in _JPEG:
            whole = jpeg.completed(data, self._tables, is_rgb=False)
            jpeg.decode_jpeg(whole)  # it notices damage, but would take the four for inks
            pixels = imagecodecs.jpeg8_decode(whole)
        elif self._compression == COMPRESSION.WEBP:  # it leaves out alpha that is all opaque
            pixels = imagecodecs.webp_decode(data, hasalpha=self.samples == 4)
        elif self._compression in TIFF.IMAGE_COMPRESSIONS:
            pixels = np.atleast_3d(self._decompress(data))
        else:
            pixels = self._unpack(data, height)
        pixels = pixels[:height, :width]
        if pixels.shape != (height, width, self.samples):
            raise ValueError("its pixels are damaged (a tile or strip is too short)")
        return pixels

    def _unpack(self, data: Any, height: int) -> NDArray[Any]:
        tall, wide = self._tile_shape
        row_bytes = -(-wide * self.samples * self._bits // 8)
        if self._is_reversed:
            data = imagecodecs.bitorder_decode(data)
        if self._compression != COMPRESSION.NONE:
            data = self._decompress(data, out=tall * row_bytes)
        rows = np.frombuffer(data, np.uint8)
        rows = rows[: min(height, len(rows) // row_bytes) * row_bytes]
        if self._bits % 8:
            samples = imagecodecs.packints_decode(
                rows, "u2", self._bits, runlen=wide * self.samples
            )
        else:
            samples = rows.view(self._dtype).astype(self._dtype.name)
        pixels: NDArray[Any] = samples.reshape(-1, wide, self.samples)
        return self._unpredict(pixels, axis=1, out=pixels) if self._unpredict else pixels


def _decodes_to_ycbcr(page: Any, software: str) -> bool:
    if page.photometric != PHOTOMETRIC.YCBCR:
        return is_unmarked_ycbcr(page, software)
    if page.compression in _JPEG:  # libjpeg converts it, unless each plane is a stream of its own
        # Bio-Formats tags all JPEG as YCbCr, also planes of red, green and blue.
        return page.shaped[0] == 3 and "Bio-Formats" not in software
    return True


def _ycbcr_matrix(page: Any) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the map from stored values to RGB, as in section 21 of TIFF 6.0."""

    def fractions(name: str, default: list[float]) -> NDArray[Any]:
        pairs = page.tags.valueof(name)
        return np.array(default) if pairs is None else np.divide(pairs[::2], pairs[1::2])

    top, middle = 2**page.bitspersample - 1, 2 ** (page.bitspersample - 1)
    red, green, blue = luma = fractions("YCbCrCoefficients", [0.299, 0.587, 0.114])
    levels = fractions("ReferenceBlackWhite", [0, top, middle, top, middle, top])
    black, white = levels[::2], levels[1::2]
    forward = [
        luma,
        np.array([-red, -green, 1 - blue]) / (2 - 2 * blue),
        np.array([1 - red, -green, -blue]) / (2 - 2 * red),
    ]
    gains = np.array([top, middle - 1, middle - 1]) / (white - black)
    matrix = (np.linalg.inv(forward) * gains).T
    return matrix.astype(np.float32), (-black @ matrix).astype(np.float32)


def _with_colour(pixels: NDArray[Any], colour: NDArray[Any]) -> NDArray[Any]:
    pixels[..., :3] = np.rint(colour).clip(0, np.iinfo(pixels.dtype).max)
    return pixels
