"""ICC profiles for tests, and Pillow's conversion through them."""

import io
import itertools
import struct

import imagecodecs
import numpy as np
from PIL import Image, ImageCms
from skimage.color import deltaE_ciede2000, rgb2lab

D65 = (0.3127, 0.3290, 1.0)
DISPLAY_P3 = imagecodecs.cms_profile(
    "rgb", whitepoint=D65, primaries=(0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1), gamma=2.2
)
ADOBE_RGB = imagecodecs.cms_profile("adobergb")
SRGB = imagecodecs.cms_profile("srgb")
LINEAR_GRAY = imagecodecs.cms_profile("gray", whitepoint=D65, gamma=1.0)


def _press():
    """Return a profile of a press, whose inks are far duller than the plain formula has them."""
    inks = np.array([[0.05, 0.6, 0.85], [0.85, 0.1, 0.5], [1.0, 0.92, 0.1], [0.12, 0.12, 0.12]])
    amounts = np.array(list(itertools.product(np.linspace(0, 1, 5), repeat=4)))
    lab = rgb2lab(np.prod(1 - amounts[:, :, None] * (1 - inks), axis=1)[None])[0]
    grid = (lab * (2.55, 1, 1) + (0, 128, 128)).round().astype(np.uint8).tobytes()
    identity = struct.pack(">9i", *(65536 * (i % 4 == 0) for i in range(9)))
    ramp = bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 5, 0]) + identity + 4 * ramp + grid + 3 * ramp
    tags = struct.pack(">I4sII", 1, b"A2B0", 144, len(table))
    header = struct.pack(
        ">I4xI4s4s4s12x4s", 144 + len(table), 0x2100000, b"prtr", b"CMYK", b"Lab ", b"acsp"
    )
    return (
        (header.ljust(68, b"\0") + struct.pack(">3i", 63190, 65536, 54061)).ljust(128, b"\0")
        + tags
        + table
    )


PRESS = _press()


def opened(file):
    """Return a path or a file's bytes as a PIL image, with no file left open."""
    return Image.open(io.BytesIO(file if isinstance(file, bytes) else file.read_bytes()))


def in_srgb(file):
    """Return a file's colours in sRGB, as a viewer that honours its profile shows them."""
    image = opened(file)
    if profile := image.info.get("icc_profile"):
        image = image.convert("RGB") if image.mode == "RGBA" else image
        image = ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    return np.asarray(image.convert("RGB"))


def mean_delta_e(a, b):
    return deltaE_ciede2000(rgb2lab(np.asarray(a)), rgb2lab(np.asarray(b))).mean()
