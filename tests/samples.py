"""Small image files of every kind, made by other libraries. Each is 40 pixels high and 53 wide."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image

from support import encode, picture


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, np.asarray(array), metadata=None, **options)
    return file.getvalue()


def _samples():
    rgb, second = (Image.fromarray(picture(40, 53, seed)) for seed in (0, 1))
    rgba = Image.merge("RGBA", [*rgb.split(), second.getchannel(0)])
    gray, bitmap, palette = rgb.convert("L"), rgb.convert("1"), rgb.quantize(13)
    animated = {"save_all": True, "append_images": [second]}
    return {
        "png palette": encode(palette, "PNG", transparency=3),
        "webp": encode(rgb, "WEBP"),
        "webp alpha": encode(rgba, "WEBP"),
        "webp lossless": encode(rgba, "WEBP", lossless=True),
        "webp animated": encode(rgb, "WEBP", **animated),
        "tiff": encode(rgb, "TIFF"),
        "tiff lzw": encode(rgba, "TIFF", compression="tiff_lzw", strip_size=1000),
        "tiff jpeg": encode(rgb.convert("YCbCr"), "TIFF", compression="jpeg"),
        "tiff ycbcr": encode(rgb.convert("YCbCr"), "TIFF", compression="tiff_adobe_deflate"),
        "tiff fax": encode(bitmap, "TIFF", compression="group4"),
        "tiff palette": encode(palette, "TIFF", compression="packbits"),
        "tiff palette alpha": encode(Image.merge("PA", [palette, gray]), "TIFF"),
        "tiff tiles": tiff(rgb, tile=(16, 32), compression="zlib", predictor=True, bigtiff=True),
        "tiff pages": encode(gray, "TIFF", **animated),
        "bmp": encode(rgb, "BMP"),
        "bmp palette": encode(palette, "BMP"),
        "bmp bitmap": encode(bitmap, "BMP"),
        "ppm": encode(rgb, "PPM"),
        "pbm": encode(bitmap, "PPM"),
        "pbm text": b"P1 53 40\n" + bytes(np.where(bitmap, 48, 49).astype(np.uint8)),
        "gif": encode(rgb, "GIF", interlace=False),
        "gif transparent": encode(palette, "GIF", transparency=3),
        "gif animated": encode(palette, "GIF", **animated),
        "npy": npy(np.asarray(rgba)),
    }


SAMPLES = _samples()
