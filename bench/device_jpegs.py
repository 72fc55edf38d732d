"""The main job on a device: the bytes of JPEG files to tensors, wherever they are decoded.

The files come from `imagenet` and `cameras` in the shared test data, which PIXLANE_TEST_DATA
names. Without them, the benchmark makes files of about the same size, and says so.
"""

import contextlib
import importlib
import itertools
import os
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import pixlane as pxl
from device_timing import STD, Timer, missed, pictures
from isolation import Measure

DATA = Path(
    os.environ.get("PIXLANE_TEST_DATA", Path(__file__).resolve().parents[1] / "../shared/data")
)
THREADS = 4
FILES_A_SECOND = 40_000
TIMES_NVJPEG = 2
PHOTO_SECONDS = 3e-3
PHOTO_SHAPE = (2736, 3648, 3)


def made_jpeg(shape: tuple[int, ...], seed: int, quality: int) -> bytes:
    """Return the file of a picture of our own making."""
    with tempfile.TemporaryDirectory() as folder:
        pxl.write(path := Path(folder, "picture.jpg"), pictures(shape, seed), quality)
        return path.read_bytes()


@cache
def batch_of_files(count: int) -> tuple[list[bytes], str]:
    """Return that many files, which repeat if there are too few, and words for what they are."""
    paths = sorted(DATA.glob("imagenet/*.JPEG"))[:count]
    distinct = [path.read_bytes() for path in paths]
    if not paths:
        sizes = np.random.default_rng(0).integers(300, 561, (min(count, 64), 2))
        distinct = [made_jpeg((*size, 3), seed, 93) for seed, size in enumerate(sizes)]
    files = list(itertools.islice(itertools.cycle(distinct), count))
    kilobytes = sum(map(len, files)) / count / 1000
    return files, f"{len(distinct)} {'ImageNet' if paths else 'made'} files of {kilobytes:.0f} kB"


@cache
def photograph() -> tuple[bytes, str]:
    """Return a file of 10 megapixels, and words for what it is."""
    path = DATA / "cameras/camera_422.jpg"
    file = path.read_bytes() if path.exists() else made_jpeg(PHOTO_SHAPE, 0, 75)
    return file, f"{path.name if path.exists() else 'a made file'} of {len(file) / 1e6:.1f} MB"


@contextlib.contextmanager
def decoding_on(where: str | None) -> Iterator[None]:
    """Set PIXLANE_DECODE for a while. None unsets it, which gives the default."""
    before = os.environ.pop("PIXLANE_DECODE", None)
    if where:
        os.environ["PIXLANE_DECODE"] = where
    try:
        yield
    finally:
        os.environ.pop("PIXLANE_DECODE", None)
        if before is not None:
            os.environ["PIXLANE_DECODE"] = before


def exact_seconds(
    timer: Timer,
    pipe: pxl.Pipeline,
    files: list[bytes],
    where: str | None,
    calls: int | None = None,
) -> float:
    """Return a batch's time. All of its first results, and of its last, must be the CPU's."""
    expected = pxl.Pipeline(pipe.steps).batch(files).images
    with decoding_on(where):
        out: Any = pipe.batch(files).images
        np.testing.assert_array_equal(pxl.to_numpy(out), expected, strict=True)
        out = pxl.to_device(np.zeros_like(expected), timer.device)
        seconds = timer.seconds(lambda: pipe.batch(files, out=out), calls)
    np.testing.assert_array_equal(pxl.to_numpy(out), expected, strict=True)
    return seconds


def eval_seconds(timer: Timer, where: str | None, threads: int | None) -> float:
    """Return the time of a batch of files to evaluation tensors."""
    pipe = pxl.Pipeline.preset("imagenet-eval", device=timer.device, threads=threads)
    return exact_seconds(timer, pipe, batch_of_files(timer.batch)[0], where)


def to_tensors(timer: Timer, where: str | None) -> Iterator[str]:
    """Time the main job on as many threads as a GPU usually has to itself."""
    rate = timer.batch / eval_seconds(timer, where, THREADS)
    mark = missed(where is None and rate < FILES_A_SECOND)
    yield f"{rate:,.0f} a second{mark}, exact, on {batch_of_files(timer.batch)[1]}"


def to_pixels(timer: Timer, where: str | None) -> Iterator[str]:
    """Time one photograph, from the call until all its pixels are on the device."""
    file, words = photograph()
    seconds = exact_seconds(timer, pxl.Pipeline([], device=timer.device), [file], where, 1)
    mark = missed(where is None and seconds > PHOTO_SECONDS)
    yield f"{seconds * 1e3:.3g} ms{mark}, exact, on {words}"


def against_our_cpu(timer: Timer) -> Iterator[str]:
    """Time the main job on every core, and the same on the CPU with an upload of the tensors."""
    ours = eval_seconds(timer, None, None)
    yield f"{timer.batch / ours:,.0f} a second, exact, on {pxl.get_threads()} threads"
    files = batch_of_files(timer.batch)[0]
    on_cpu = pxl.Pipeline.preset("imagenet-eval")
    staged: Any = on_cpu.batch(files).images

    def send() -> Any:
        on_cpu.batch(files, out=staged)
        return pxl.to_device(staged, timer.device)

    sent = timer.seconds(send)
    yield f"{sent / ours:.2f}x our CPU and an upload"


def against_torchvision(timer: Timer) -> Iterator[str]:
    """Time the main job, and torchvision's, which decodes with nvJPEG on a CUDA card."""
    ours = eval_seconds(timer, None, THREADS)
    yield f"{ours * 1e3:.3g} ms"
    if not timer.torch:
        yield "torchvision is not installed"
        return
    io, torch = importlib.import_module("torchvision.io"), timer.torch
    files = batch_of_files(timer.batch)[0]
    tensors = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]
    transform = timer.torchvision_eval()

    def run() -> Any:
        return transform(io.decode_jpeg(tensors, io.ImageReadMode.RGB, timer.torch_device))

    ratio = timer.torch_seconds(run) / ours
    if timer.torch_device == "cpu":
        yield f"{ratio:.2f}x torchvision on the CPU"
    else:
        yield f"{ratio:.2f}x torchvision with nvJPEG{missed(ratio < TIMES_NVJPEG)}"
    errors = run().cpu().numpy() - pxl.Pipeline.preset("imagenet-eval").batch(files).images
    yield f"it is {np.abs(errors).mean() * 255 * np.mean(STD):.2f} levels away"


def rows() -> Iterator[tuple[str, str, Measure]]:
    """Yield each row's name and target, and what fills its cells. The rival comes last."""
    for name, target, measure in (
        (f"JPEG files to tensors, {THREADS} threads", f"{FILES_A_SECOND:,} a second", to_tensors),
        ("JPEG of 10 MP to pixels", f"{PHOTO_SECONDS * 1e3:.0f} ms", to_pixels),
    ):
        yield name, target, partial(measure, where=None)
        for where in ("cpu", "device"):
            yield f"{name}, PIXLANE_DECODE={where}", "", partial(measure, where=where)
    yield "JPEG files to tensors, every core", "", against_our_cpu
    yield (
        f"JPEG files to tensors, {THREADS} threads, against torchvision",
        f"{TIMES_NVJPEG}x nvJPEG",
        against_torchvision,
    )
