"""Halftones: the methods, the serial search that they replace, and whole pages."""

import ctypes
import itertools
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from skimage import data
from skimage.metrics import structural_similarity

import pixlane as pxl
from harness import BUILD, Array, Rival, Row, equal, into
from memory import peak_megabytes

PANEL = [(25, 30, 33), (232, 232, 232), (33, 87, 186), (18, 95, 32), (178, 19, 24), (239, 222, 68)]
MOST_SWEEPS = 10
WEIGHT = pxl.Halftone().structure_weight


def serial_search(image: Array, sweeps: int) -> Array:
    """Return the dots of the search that works out SSIM again for each trial."""
    dots: Array = pxl.halftone(image)
    ctypes.CDLL(str(BUILD / "bench/libserial_halftone.so")).serial_halftone(
        image.ctypes, dots.ctypes, *image.shape, ctypes.c_float(WEIGHT), sweeps
    )
    return dots


def _objective(image: Array, dots: Array) -> float:
    """Return what both searches lower, for each pixel."""
    mssim, tone_psnr = pxl.halftone_quality(image, dots)
    return float(10 ** (-tone_psnr / 10) - WEIGHT * mssim)


def _search_row(name: str, image: Array) -> Row:
    """Give the serial search the fewest sweeps with which it does as well."""
    ours = partial(pxl.halftone, image, "structure_aware")
    goal = _objective(image, ours())
    sweeps = next(
        n
        for n in itertools.count(1)
        if n == MOST_SWEEPS or _objective(image, serial_search(image, n)) <= goal
    )
    return Row(
        f"halftone structure_aware, {name}",
        ours,
        [
            Rival("Pillow's Floyd-Steinberg", _pillow(image), 60, at_most=True),
            Rival(f"a serial search of {sweeps} sweeps", partial(serial_search, image, sweeps), 20),
        ],
        image,
        rounds=8,
    )


def _pillow(gray: Array) -> Any:
    return partial(Image.fromarray(gray).convert, "1")


def _quality_row(image: Array) -> Row:
    dots = pxl.halftone(image)
    ssim: Any = structural_similarity
    theirs = partial(
        ssim, image, dots, gaussian_weights=True, use_sample_covariance=False, data_range=255
    )
    return Row(
        "halftone_quality, 512x512",
        partial(pxl.halftone_quality, image, dots),
        [Rival("scikit-image's SSIM", theirs, None, lambda a, b: equal(round(a[0] - b, 9), 0))],
        image,
    )


def rows(photo: Array) -> Iterator[Row]:
    """Yield the rows."""
    colour = pxl.resize(photo, (1080, 1920), "bicubic")
    gray = pxl.grayscale(colour)

    def row(name: str, image: Array, rival: Rival | None, *arguments: Any, **options: Any) -> Row:
        run = into(partial(pxl.halftone, image, *arguments, **options))
        if rival is None:
            return Row(f"halftone {name}", run, [], image, most_copies=3)
        return Row(f"halftone {name}", run, [rival], image)

    for name, image in (("512x512", data.camera()), ("1080p", gray)):
        same = Rival("Pillow", _pillow(image), 3, lambda a, b: equal(a > 0, b))
        yield row(f"floyd_steinberg, {name}", image, same)
    pillow = Rival("Pillow's Floyd-Steinberg", _pillow(gray))
    for method in ("jarvis", "atkinson"):
        yield row(f"{method}, 1080p", gray, pillow, method)
    yield row("floyd_steinberg, 16 levels, 1080p", gray, pillow, levels=16)
    yield row("floyd_steinberg, serpentine, 1080p", gray, pillow, serpentine=True)
    palette = Image.new("P", (1, 1))
    palette.putpalette([value for entry in PANEL for value in entry])
    quantize = Rival(
        "Pillow's quantize", partial(Image.fromarray(colour).quantize, palette=palette)
    )
    yield row("floyd_steinberg, 6 colours, 1080p", colour, quantize, palette=PANEL)
    for method in ("bayer", "blue_noise", "clustered"):
        yield row(f"{method}, 1080p", gray, None, method)
    yield row("blue_noise, 16 levels, 1080p", gray, None, "blue_noise", 16)
    yield _search_row("camera", data.camera())
    yield _search_row("grass", data.grass())
    yield _quality_row(data.camera())


def page_report(file: Path) -> str:
    """Return a table of the command's time and memory, from a photograph to a Group 4 TIFF."""
    lines = ["| Method | A6 | A5 | A4 | For each pixel | Memory for A4 |", "|---" * 6 + "|"]
    for method in ("floyd_steinberg", "jarvis", "blue_noise", "clustered", "structure_aware"):
        times = []
        for paper in ("A6", "A5", "A4"):
            with tempfile.TemporaryDirectory(dir=BUILD) as folder:
                source = Path(folder, "page.jpg")
                # It fills the page, since blank margins would cost nothing.
                size = pxl.print_size(np.zeros((1, 1), np.uint8), 600, paper).shape
                pxl.write(source, pxl.resize(pxl.read(file), size, "bicubic"))
                command = [str(BUILD / "pixlane"), "halftone", "page.jpg", "-o", "page.tif", "-q"]
                command += [f"--method={method}", "--dpi=600", "--overwrite"]
                best = float("inf")
                for _ in range(3):
                    start = time.perf_counter()
                    subprocess.run([*command, "--threads=1"], cwd=folder, check=True)
                    best = min(best, time.perf_counter() - start)
                times.append((best, best / (size[0] * size[1])))
                peak = peak_megabytes(command, folder)
        cells = [f"{seconds:.2f} s" for seconds, _ in times]
        each = ", ".join(f"{seconds * 1e9:.0f}" for _, seconds in times)
        missed = " MISSED" * (peak >= (600 if method == "structure_aware" else 150))
        lines.append(f"| {method} | {' | '.join(cells)} | {each} ns | {peak:.0f} MB{missed} |")
    return "\n".join(lines)
