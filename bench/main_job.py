"""The presets, from JPEG bytes and from decoded arrays."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import transforms
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms import v2

import jpeg
import others
import pixlane as pxl
from harness import Rival, Row, alike, each, equal, within
from others import MEAN, STD

TENSOR = np.ones((3, 224, 224), np.float32)


def stock(module: Any, preset: str) -> Any:
    """Return the pipeline that torchvision's documentation gives, in its v1 or v2 form."""
    if preset == "eval":
        geometry = [module.Resize(256), module.CenterCrop(224)]
    else:
        geometry = [module.RandomResizedCrop(224), module.RandomHorizontalFlip()]
    scale = v2.ToDtype(torch.float32, scale=True) if module is v2 else module.ToTensor()
    return module.Compose([*geometry, scale, module.Normalize(MEAN, STD)])


def _same_shape(ours: Any, theirs: Any) -> None:
    """Random pipelines draw from different generators."""
    equal(ours.shape, theirs.shape)


def _same_picture(ours: Any, theirs: Any) -> None:
    """Other libraries round the crop their own way. A unit is about 58 levels; this allows 9."""
    alike(ours, theirs, levels=0.15)


def _preset_rows(preset: str, encoded: list[bytes]) -> Iterator[Row]:
    arrays = [pxl.read(data, orient=False) for data in encoded]
    pipe = pxl.Pipeline.preset(f"imagenet-{preset}", threads=1, seed=0)
    on_pillow, on_tensors = stock(transforms, preset), stock(v2, preset)
    exact = equal if preset == "eval" else _same_shape
    close = within(0.04) if preset == "eval" else _same_shape  # Its own resize: two levels.
    byte_tensors = [torch.frombuffer(bytearray(data), dtype=torch.uint8) for data in encoded]
    # Interleaved pixels are the layout that torchvision resizes fastest.
    tensors = [torch.from_numpy(array).permute(2, 0, 1) for array in arrays]

    def with_pillow(data: bytes) -> Any:
        image = Image.open(io.BytesIO(data))
        return on_pillow(image if image.mode == "RGB" else image.convert("RGB"))

    def with_tensors(data: Any) -> Any:
        return on_tensors(decode_jpeg(data, ImageReadMode.RGB))

    yield Row(
        f"JPEG bytes to tensor, {preset}",
        each(pipe, encoded),
        [
            Rival("torchvision on Pillow", each(with_pillow, encoded), 2.5, exact),
            Rival("torchvision v2 on tensors", each(with_tensors, byte_tensors), 2.5, close),
            *others.main_job(preset, encoded, _same_picture if preset == "eval" else _same_shape),
        ],
        TENSOR,
        len(encoded),
    )
    yield Row(
        f"JPEG bytes to tensor, {preset}, against decoding alone",
        each(pipe, encoded),
        [
            Rival(name, run, 1.8 if preset == "eval" else 2.1)
            for name, run in jpeg.whole_decoders(encoded).items()
        ],
        TENSOR,
        len(encoded),
        rounds=20,
    )
    yield Row(
        f"Array to tensor, {preset}",
        each(pipe, arrays),
        [Rival("torchvision v2", each(on_tensors, tensors), 3, close)],
        TENSOR,
        len(encoded),
    )


def rows(files: list[Path]) -> Iterator[Row]:
    """Yield the rows for these JPEG files."""
    encoded = [file.read_bytes() for file in files]
    for preset in ("eval", "train"):
        yield from _preset_rows(preset, encoded)

    batch = list(itertools.islice(itertools.cycle(encoded), 128))
    one, two = (pxl.Pipeline.preset("imagenet-eval", threads=count) for count in (1, 2))
    outs = np.empty((2, len(batch), 3, 224, 224), np.float32)
    yield Row(
        f"Batch of {len(batch)} JPEGs, eval, two threads",
        lambda: two.batch(batch, out=outs[0]).images,
        [Rival("Pixlane on one thread", lambda: one.batch(batch, out=outs[1]).images, 1.8, equal)],
        TENSOR,
        len(batch),
    )
