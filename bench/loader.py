"""The loader against PyTorch's, on two cores; and its memory as the data set grows."""

import itertools
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from torchvision import datasets, transforms

import pixlane as pxl
from harness import BUILD, Rival, Row
from main_job import TENSOR, stock

FILES = 10_000
BATCH = 64
NAME = f"Loader, {FILES:,} JPEGs, train, two cores"
PEAK = """
import re, sys, pixlane as pxl
for batch in pxl.Loader(sys.argv[1], pxl.Pipeline.preset("imagenet-train", threads=2), 64, True):
    pass
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _fill(folder: Path, files: list[Path], count: int) -> None:
    for number, file in zip(range(count), itertools.cycle(files)):
        (folder / str(number % 100)).mkdir(exist_ok=True)
        shutil.copyfile(file, folder / f"{number % 100}/{number}.jpg")


def _epoch(tensors: Iterable[Any]) -> None:
    if sum(map(len, tensors)) != FILES:
        raise AssertionError("an epoch did not have every file")


def rows(files: list[Path], pattern: str) -> Iterator[Row]:
    """Yield the rows, if the pattern wants either. The cache takes about 6 GB."""
    kinds = {NAME: (0, 2.5), f"{NAME}, from the cache": (2**34, 10)}
    if not any(re.search(pattern, name) for name in kinds):
        return
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        _fill(Path(scratch), files, FILES)
        data = datasets.ImageFolder(scratch, stock(transforms, "train"))
        theirs = torch.utils.data.DataLoader(
            data, BATCH, True, num_workers=2, persistent_workers=True
        )
        pipe = pxl.Pipeline.preset("imagenet-train", threads=2, seed=0)
        for name, (cache_bytes, target) in kinds.items():
            ours = pxl.Loader(scratch, pipe, BATCH, True, cache_bytes=cache_bytes)
            yield Row(
                name,
                lambda ours=ours: _epoch(torch.from_dlpack(batch.images) for batch in ours),  # type: ignore[misc]
                [
                    Rival(
                        "DataLoader with two workers",
                        lambda: _epoch(images for images, _ in theirs),
                        target,
                    )
                ],
                TENSOR,
                FILES,
                rounds=2,
            )


def memory_report(files: list[Path]) -> str:
    """Return a sentence with the figures."""
    peaks = []
    for count in (1000, FILES):
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            _fill(Path(scratch), files, count)
            peaks.append(int(subprocess.check_output([sys.executable, "-c", PEAK, scratch])) / 1000)
    return (
        f"Peak memory of Python with a loader of batches of {BATCH}: {peaks[0]:.0f} MB for 1,000 "
        f"files, {peaks[1]:.0f} MB for {FILES:,}."
    )
