"""Thumbnails by the command, as whole processes, beside vipsthumbnail."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import pixlane as pxl
from harness import BUILD, Rival, Row

SIDE = 256
PYRAMID_SIZE = (18_000, 20_000)


def _ours(files: Sequence[Path], folder: Path, threads: int) -> Path:
    options = ["--size", str(SIDE), "--format", "png", "--threads", str(threads), "--overwrite"]
    subprocess.run(
        [BUILD / "pixlane", "thumbnail", *files, "-o", folder, "-q", *options], check=True
    )
    return folder


def _vips(files: Sequence[Path], folder: Path, threads: int) -> Path:
    subprocess.run(
        ["vipsthumbnail", *files, "--size", str(SIDE), "-o", folder / "%s.png"],
        check=True,
        env={**os.environ, "VIPS_CONCURRENCY": str(threads)},
    )
    return folder


def _error(file: Path, picture: Image.Image) -> float:
    """Return a thumbnail's mean squared difference from a Lanczos shrink of the whole picture."""
    with Image.open(file) as small:
        best = picture.resize(small.size, Image.Resampling.LANCZOS)
        return float(np.mean((np.asarray(small, np.float64) - np.asarray(best)) ** 2))


def _is_no_worse(pictures: dict[str, Image.Image], ours: Path, theirs: Path) -> None:
    for stem, picture in pictures.items():
        errors = [_error(folder / f"{stem}.png", picture) for folder in (ours, theirs)]
        if errors[0] > errors[1]:
            raise AssertionError(f"{stem}: our error is {errors[0]}, and libvips's {errors[1]}")


def _rows(
    name: str, files: Sequence[Path], pictures: dict[str, Image.Image], target: float, work: Path
) -> Iterator[Row]:
    for threads in (1, 2):
        rival = Rival(
            "vipsthumbnail",
            partial(_vips, files, work / "vips", threads),
            target,
            partial(_is_no_worse, pictures),
        )
        yield Row(
            f"{name}, whole process, {threads} thread{'s' * (threads > 1)}",
            partial(_ours, files, work / "ours", threads),
            [rival],
            np.zeros((SIDE, SIDE, 3), np.uint8),
            len(files),
            rounds=15,
        )


def rows(cameras: Sequence[Path]) -> Iterator[Row]:
    """Yield cameras' photographs, and a pyramid of 360 million pixels that libvips makes of one."""
    if not cameras or not shutil.which("vipsthumbnail"):
        return
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "vips").mkdir()
        pictures = {file.stem: ImageOps.exif_transpose(Image.open(file)) for file in cameras}
        yield from _rows("Thumbnails of cameras' JPEG files", cameras, pictures, 1.5, work)

        # Repeating a tile makes a picture whose best thumbnail is known without shrinking it all.
        height, width = PYRAMID_SIZE
        tile = pxl.resize(pxl.read(cameras[0]), (height // 8, width // 8))
        pxl.write(work / "tile.ppm", tile)
        pyramid = work / "pyramid.tif"
        options = "[tile,pyramid,compression=jpeg,Q=90]"
        subprocess.run(
            ["vips", "replicate", work / "tile.ppm", f"{pyramid}{options}", "8", "8"], check=True
        )
        whole = Image.fromarray(np.tile(pxl.resize(tile, (450, 500), "lanczos"), (8, 8, 1)))
        yield from _rows(
            "Thumbnail of a 360 MP pyramid TIFF", [pyramid], {"pyramid": whole}, 1, work
        )
