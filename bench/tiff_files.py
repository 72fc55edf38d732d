"""Copying TIFF files with their compression, beside libvips; and stacks of many pages."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import tifffile

import pixlane as pxl
from harness import BUILD, Array, Rival, Row, equal
from others import vips

Compression = Literal["none", "deflate", "lzw"]
PAGE_SHAPE = (256, 256)


def _mosaic(files: Sequence[Path]) -> Array:
    """Return 12 million pixels of photographs. One enlarged would be too easy to compress."""
    tiles = [pxl.resize(pxl.read(files[i % len(files)]), (375, 500), "lanczos") for i in range(64)]
    return np.vstack([np.hstack(tiles[row : row + 8]) for row in range(0, 64, 8)])


def _fresh(path: Path) -> Path:
    """Remove the last result. Pixlane would wait for the disk before it replaced that."""
    path.unlink(missing_ok=True)
    return path


def _by_command(source: Path, result: Path, compression: str, threads: int) -> Path:
    options = ["--compression", compression, "--threads", str(threads), "-q"]
    subprocess.run(
        [BUILD / "pixlane", "convert", source, "-o", _fresh(result), *options], check=True
    )
    return result


def _by_vips_command(source: Path, result: Path, compression: str, threads: int) -> Path:
    subprocess.run(
        [
            "vips",
            "copy",
            f"{source}[access=sequential]",
            f"{_fresh(result)}[compression={compression}]",
        ],
        check=True,
        env={**os.environ, "VIPS_CONCURRENCY": str(threads)},
    )
    return result


def _in_process(source: Path, result: Path, compression: Compression) -> Path:
    pxl.run(pxl.Pipeline([]), source, _fresh(result), compression=compression)
    return result


def _by_pyvips(source: Path, result: Path, compression: str) -> Path:
    image = vips.Image.tiffload(str(source), access="sequential", revalidate=True)
    image.tiffsave(str(_fresh(result)), compression=compression)
    return result


def _synced(write: Callable[[], Path]) -> Path:
    """Wait until the result is on the disk, as a run of Pixlane's does."""
    result = write()
    with result.open("rb") as file:
        os.fsync(file.fileno())
    return result


def _is_same_and_no_larger(ours: Path, theirs: Path) -> None:
    equal(tifffile.imread(ours), tifffile.imread(theirs))
    sizes = ours.stat().st_size, theirs.stat().st_size
    if sizes[0] > sizes[1]:
        raise AssertionError(f"our file has {sizes[0]} bytes, and libvips's {sizes[1]}")


def _copy_rows(image: Array, work: Path) -> Iterator[Row]:
    source, ours, theirs = (work / f"{name}.tif" for name in ("source", "ours", "theirs"))
    for compression in get_args(Compression):
        stored = None if compression == "none" else compression
        tifffile.imwrite(
            source, image, compression=stored, predictor=bool(stored), rowsperstrip=128
        )
        name = f"12 MP TIFF to TIFF, {compression}"
        rival = partial(_by_pyvips, source, theirs, compression)
        rivals = [
            Rival("libvips", rival, 1, _is_same_and_no_larger),
            Rival("libvips with fsync", partial(_synced, rival), 1, _is_same_and_no_larger),
        ]
        yield Row(
            f"{name}, in process",
            partial(_in_process, source, ours, compression),
            rivals if vips else [],
            image,
            rounds=5,
        )
        for threads in (1, 2) if shutil.which("vips") else ():
            rival = partial(_by_vips_command, source, theirs, compression, threads)
            yield Row(
                f"{name}, whole process, {threads} thread{'s' * (threads > 1)}",
                partial(_by_command, source, ours, compression, threads),
                [Rival("vips", rival, 1, _is_same_and_no_larger)],
                image,
                rounds=5,
            )


def _stack_rows(image: Array, work: Path) -> Iterator[Row]:
    """The yardstick copies a stack of 100 pages as often as makes the same number of pages."""
    page = image[: PAGE_SHAPE[0], : PAGE_SHAPE[1], 1]
    for count in (100, 1000, 10_000):
        stack = np.broadcast_to(page, (count, *PAGE_SHAPE))
        tifffile.imwrite(work / f"{count}.tif", stack, ome=True, metadata={"axes": "ZYX"})

    def copy(count: int, times: int) -> None:
        for _ in range(times):
            _in_process(work / f"{count}.tif", work / "ours.tif", "none")

    for count in (1000, 10_000):
        yield Row(
            f"OME stack of {count:,} pages of 256x256 to TIFF, for each page",
            partial(copy, count, 1),
            [Rival("stacks of 100", partial(copy, 100, count // 100), 1.25, at_most=True)],
            page,
            count,
            rounds=5,
        )


def rows(files: Sequence[Path]) -> Iterator[Row]:
    """Yield the rows, on these photographs."""
    image = _mosaic(files)
    with tempfile.TemporaryDirectory() as work:
        yield from _copy_rows(image, Path(work))
        yield from _stack_rows(image, Path(work))
