"""Decoding whole JPEG files, beside every copy of libjpeg-turbo here."""

import ctypes
import io
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL
import torch
import torchcodec.decoders
import torchvision.io
from PIL import Image, ImageDraw, ImageFont

import others
import pixlane as pxl
from harness import BUILD, Rival, Row, each, equal

BARE = BUILD / "bench/libbare_jpeg.so"
A4_AT_150_DPI = (1240, 1754)


def _bare(library: str, encoded: Sequence[bytes]) -> Callable[[], Any]:
    """Return a run of that library's own calls, which is even spared the allocation."""
    bare = ctypes.CDLL(str(BARE))
    bare.library_of.restype = ctypes.c_void_p
    functions = ctypes.c_void_p(bare.library_of(ctypes.c_void_p(ctypes.CDLL(library)._handle)))
    decode = bare.decode_rgb
    decode.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p]
    sizes = [Image.open(io.BytesIO(data)).size for data in encoded]
    out = np.empty(3 * max(width * height for width, height in sizes), np.uint8)
    address = out.ctypes.data
    width, height = sizes[-1]
    last = out[: 3 * width * height].reshape(height, width, 3)

    def run() -> Any:
        for data in encoded:
            decode(functions, data, len(data), address)
        return last

    return run


def whole_decoders(encoded: Sequence[bytes]) -> dict[str, Callable[[], Any]]:
    """Return a run over the files for each copy. It gives the last one's pixels, in RGB."""
    arrays = [np.frombuffer(data, np.uint8) for data in encoded]
    tensors = [torch.frombuffer(bytearray(data), dtype=torch.uint8) for data in encoded]

    def by_torch(decode: Callable[[Any], Any]) -> Callable[[], Any]:
        run = each(decode, tensors)
        return lambda: run().permute(1, 2, 0)

    as_stored = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    runs = {
        "the system's libjpeg-turbo": _bare("libjpeg.so.62", encoded),
        "OpenCV": each(partial(cv2.imdecode, flags=as_stored), arrays),
        "torchvision": by_torch(
            partial(torchvision.io.decode_jpeg, mode=torchvision.io.ImageReadMode.RGB)
        ),
        "torchcodec": by_torch(torchcodec.decoders.decode_jpeg),
    }
    for library in Path(PIL.__file__).parent.parent.glob("pillow.libs/libjpeg-*.so.62*"):
        runs["Pillow's libjpeg-turbo"] = _bare(str(library), encoded)
    if others.kornia:
        decode = others.kornia.io.decode_image_jpegturbo
        runs["kornia-rs"] = each(lambda data: decode(data, "rgb"), encoded)
    return runs


def _saved(images: Sequence[Image.Image], **options: Any) -> list[bytes]:
    """Return them in 4:2:0 at qualities from 70 to 90. Every second has optimised tables."""
    files = [io.BytesIO() for _ in images]
    for i, (image, file) in enumerate(zip(images, files, strict=True)):
        image.save(file, "JPEG", quality=70 + 5 * (i % 5), optimize=i % 2 == 1, **options)
    return [file.getvalue() for file in files]


def _thumbnail(image: Image.Image) -> Image.Image:
    small = image.copy()
    small.thumbnail((128, 128))
    return small


def _page(number: int) -> Image.Image:
    """Return black words on white. Every second page is gray."""
    dice = random.Random(number)
    page = Image.new("L" if number % 2 else "RGB", A4_AT_150_DPI, "white")
    font = ImageFont.load_default(18 + number)
    for y in range(150, 1600, 28 + 2 * number):
        words = ("".join(dice.choices("etaoinshrdlucmfw", k=dice.randint(2, 9))) for _ in range(14))
        if dice.random() < 0.85:
            ImageDraw.Draw(page).text((120, y), " ".join(words), "black", font)
    return page


def _row(name: str, encoded: list[bytes], target: float, rounds: int = 20) -> Row:
    read = partial(pxl.read, orient=False)
    rivals = [Rival(name, run, target, equal) for name, run in whole_decoders(encoded).items()]
    by_size = sorted((read(data) for data in encoded), key=lambda image: image.size)
    typical = by_size[len(by_size) // 2]
    return Row(f"decode JPEG, {name}", each(read, encoded), rivals, typical, len(encoded), rounds)


def _photos(files: Sequence[Path], data: Path) -> list[Image.Image]:
    return [Image.open(file).convert("RGB") for file in (*files, *sorted(data.glob("photos/*")))]


def baseline_sets(files: Sequence[Path], data: Path) -> dict[str, list[bytes]]:
    """Return the files of the rows below that a device can decode."""
    photos = _photos(files, data)
    return {
        "the main job's files": [file.read_bytes() for file in files],
        "web pictures": _saved(photos),
        "thumbnails of 128 pixels": _saved([_thumbnail(image) for image in photos]),
        "pages of text": _saved([_page(number) for number in range(6)]),
        "cameras' files": [file.read_bytes() for file in sorted(data.glob("cameras/*"))],
    }


def rows(files: Sequence[Path], data: Path) -> Iterator[Row]:
    """Yield the rows for these JPEG files, and for the photographs in the test data's folder."""
    sets = baseline_sets(files, data)
    for name in ("the main job's files", "web pictures"):
        yield _row(name, sets[name], 2)
    yield _row("web pictures, progressive", _saved(_photos(files, data), progressive=True), 1.6, 10)
    for name, target in (("thumbnails of 128 pixels", 1.5), ("pages of text", 1.4)):
        yield _row(name, sets[name], target)
    if cameras := sets["cameras' files"]:
        yield _row("cameras' files", cameras, 2, 10)
        one, two = (pxl.Pipeline([pxl.Decode()], threads=count) for count in (1, 2))
        yield Row(
            "decode JPEG, cameras' files, two threads",
            each(two, cameras),
            [Rival("Pixlane on one thread", each(one, cameras), 1.6, equal)],
            one(cameras[0]),
            len(cameras),
        )
