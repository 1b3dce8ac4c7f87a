"""Small slides for tests, written by tifffile alone."""

import numpy as np
import tifffile

import stainrs as sr

PALE = sr.StainProfile(
    [[0.52, 0.74, 0.42], [0.12, 0.95, 0.28]], names=["hematoxylin", "eosin"], white=0.93
)


def section(shape, seed=0):
    """Pale tissue with a margin of glass."""
    patch = sr.datasets.synthetic_tissue((200, 280), profile=PALE, seed=seed).image
    image = np.tile(patch, (shape[0] // 200 + 1, shape[1] // 280 + 1, 1))[: shape[0], : shape[1]]
    image[:, : shape[1] // 5] = 237
    return np.ascontiguousarray(image)


def write_slide(path, image, *, tile=(256, 256), shrink=4, **options):
    """A tiled TIFF with one reduced level."""
    options = {"photometric": "rgb", "tile": tile, "metadata": None, **options}
    with tifffile.TiffWriter(path) as writer:
        writer.write(image, **options)
        if shrink:
            writer.write(image[::shrink, ::shrink], subfiletype=1, **options)
    return path


def write_svs(path, image):
    """An Aperio file that names its patient in its text, its label and its colour profile."""
    header = "Aperio Image Library v12\n"
    options = {"photometric": "rgb", "metadata": None}
    with tifffile.TiffWriter(path) as writer:
        writer.write(
            image,
            tile=(240, 240),
            compression="jpeg",
            description=f"{header}scan|AppMag = 20|Filename = PATIENT|MPP = 0.4990",
            extratags=[(34675, 7, 11, b"ICC PATIENT", True)],
            **options,
        )
        writer.write(image[::8, ::8], description=f"{header}thumbnail", **options)
        label = np.frombuffer(b"PATIENT " * 96, np.uint8).reshape(16, 16, 3)
        writer.write(label, subfiletype=1, description=f"{header}label 16x16", **options)
    return path


def write_scn(path, image, *, left=700, top=1100, shape=(2400, 1800)):
    """A Leica file at 20x and 0.5 microns, whose scanned region lies within a larger slide."""
    height, width = image.shape[:2]
    description = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection name="PATIENT" sizeX="{shape[1] * 500}" sizeY="{shape[0] * 500}">'
        f'<image name="PATIENT"><pixels sizeX="{width}" sizeY="{height}">'
        f'<dimension sizeX="{width}" sizeY="{height}" r="0" ifd="0"/></pixels>'
        f'<view sizeX="{width * 500}" sizeY="{height * 500}" offsetX="{left * 500}" '
        f'offsetY="{top * 500}"/><scanSettings><objectiveSettings><objective>20</objective>'
        "</objectiveSettings><illuminationSettings><illuminationSource>brightfield"
        "</illuminationSource></illuminationSettings></scanSettings></image></collection></scn>"
    )
    return write_slide(path, image, shrink=0, description=description, **scale(0.5))


def scale(mpp):
    """tifffile's options for a pixel size."""
    return {"resolution": (1e4 / mpp, 1e4 / mpp), "resolutionunit": "centimeter"}


def drop_tile(path, index):
    """Leave a tile of the first page out, as scanners do with empty glass."""
    with tifffile.TiffFile(path, mode="r+") as file:
        for name in ("TileOffsets", "TileByteCounts"):
            tag = file.pages.first.tags[name]
            tag.overwrite([0 if i == index else value for i, value in enumerate(tag.value)])
    return path


def overwrite(path, position, data):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)
