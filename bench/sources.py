"""The loader on Parquet, shards with captions, HTTP and arrays in memory, on two cores."""

import concurrent.futures
import io
import itertools
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import transforms

import pixlane as pxl
from harness import BUILD, Rival, Row
from main_job import TENSOR, stock
from pixlane.torch import DataLoader

SAMPLES = 6400
IN_A_SHARD = 128
BATCH = 64
NAMES = [
    "Loader, local Parquet, train, two cores",
    "Loader, local shards with captions, train, two cores",
    "Loader, those shards over HTTP with 30 ms of latency",
    "Loader, 32x32 arrays, crop and flip, two cores",
]
PEAK = """
import re, sys, time, pixlane as pxl
start, pipe = time.perf_counter(), pxl.Pipeline.preset("imagenet-train", threads=2)
batches = iter(pxl.Loader(sys.argv[1], pipe, 64, True, fields=["txt"]))
count, first = len(next(batches)), time.perf_counter() - start
count += sum(map(len, batches)) if sys.argv[2] == "all" else 0
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(first, count / (time.perf_counter() - start), int(peak) / 1000)
"""


def _train() -> pxl.Pipeline:
    return pxl.Pipeline.preset("imagenet-train", threads=2, seed=0)


def _epoch(batches: Iterable[Any], samples: int = SAMPLES) -> Callable[[], None]:
    def run() -> None:
        sizes = (len(each["image"] if isinstance(each, dict) else each[0]) for each in batches)
        if sum(sizes) != samples:
            raise AssertionError("an epoch did not have every sample")

    return run


def _with_workers(data: Any, batch: int = BATCH, shuffle: bool | None = True) -> Any:
    return torch.utils.data.DataLoader(data, batch, shuffle, num_workers=2, persistent_workers=True)


def _write_shards(folder: Path, files: list[Path]) -> None:
    photos = itertools.cycle(file.read_bytes() for file in files)
    for shard in range(SAMPLES // IN_A_SHARD):
        with tarfile.open(folder / f"{shard:03}.tar", "w") as archive:
            for number in range(IN_A_SHARD):
                for ending, data in (("jpg", next(photos)), ("txt", b"a photograph of something")):
                    member = tarfile.TarInfo(f"{shard}-{number}.{ending}")
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))


@contextmanager
def _served(folder: Path) -> Iterator[str]:
    command = [sys.executable, str(Path(__file__).with_name("slow_server.py")), str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{next(iter(server.stdout or ())).strip()}"
        finally:
            server.kill()


def _parquet_row(folder: Path, files: list[Path]) -> Row:
    os.environ["HF_HUB_OFFLINE"] = "1"
    import datasets

    photos = [
        {"bytes": file.read_bytes() + bytes(n)}
        for n, file in zip(range(SAMPLES), itertools.cycle(files))
    ]
    features = datasets.Features(image=datasets.Image(), label=datasets.Value("int64"))
    columns = {"image": photos, "label": [n % 100 for n in range(SAMPLES)]}
    path, transform = str(folder / "train.parquet"), stock(transforms, "train")
    datasets.Dataset.from_dict(columns, features).to_parquet(path, batch_size=100)
    data = datasets.Dataset.from_parquet(path, cache_dir=str(folder)).with_transform(
        lambda rows: rows | {"image": [transform(each.convert("RGB")) for each in rows["image"]]}
    )
    rival = Rival("datasets with two workers", _epoch(_with_workers(data)), 4)
    return Row(
        NAMES[0], _epoch(DataLoader(path, _train(), BATCH, True)), [rival], TENSOR, SAMPLES, 2
    )


def _shard_rows(folder: Path, files: list[Path]) -> Iterator[Row]:
    import webdataset

    _write_shards(folder, files)
    pattern = f"{{000..{SAMPLES // IN_A_SHARD - 1:03}}}.tar"
    data = webdataset.WebDataset(f"{folder}/{pattern}", shardshuffle=100).shuffle(1000)
    data = data.decode("pil").to_tuple("jpg", "txt").map_tuple(stock(transforms, "train"), str)
    rival = Rival("webdataset with two workers", _epoch(_with_workers(data, shuffle=None)), 4)
    ours = partial(DataLoader, pipeline=_train(), batch_size=BATCH, shuffle=True, label="txt")
    local = _epoch(ours(f"{folder}/{pattern}"))
    yield Row(NAMES[1], local, [rival], TENSOR, SAMPLES, 2)
    with _served(folder) as url:
        yardstick = Rival("the local shards", local, 1 / 0.9, at_most=True)
        remote: Any = ours(f"{url}/{pattern}")

        def epoch() -> None:
            _epoch(remote)()
            # What it fetches for its next epoch must not fall into the yardstick's time.
            concurrent.futures.wait(remote._loader._feed.samples._early.values())

        yield Row(NAMES[2], epoch, [yardstick], TENSOR, SAMPLES, 3)


class _Arrays:
    """It does what torchvision's CIFAR10 does."""

    def __init__(self, images: Any, labels: list[int], transform: Any) -> None:
        self._images, self._labels, self._transform = images, labels, transform

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, index: int) -> Any:
        return self._transform(Image.fromarray(self._images[index])), self._labels[index]


def _array_row() -> Row:
    images = np.random.default_rng(0).integers(0, 256, (50_000, 32, 32, 3), np.uint8)
    labels = [number % 10 for number in range(len(images))]
    steps = [transforms.RandomCrop(32, 4), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    transform = transforms.Compose([*steps, transforms.Normalize([0.5] * 3, [0.25] * 3)])
    theirs = _with_workers(_Arrays(images, labels, transform), 256)
    pipe = pxl.Pipeline.from_torchvision(transform, threads=2, seed=0)
    ours = _epoch(DataLoader((images, labels), pipe, 256, True), len(images))
    rival = Rival("DataLoader with two workers", _epoch(theirs, len(images)), 15)
    return Row(NAMES[3], ours, [rival], np.zeros((3, 32, 32), np.float32), len(images), 3)


def rows(files: list[Path], pattern: str) -> Iterator[Row]:
    """Yield the rows that the pattern wants."""
    wanted = [re.search(pattern, name) for name in NAMES]
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        if wanted[0]:
            yield _parquet_row(Path(scratch), files)
        if wanted[1] or wanted[2]:
            yield from _shard_rows(Path(scratch), files)
    if wanted[3]:
        yield _array_row()


def scale_report(files: list[Path]) -> str:
    """Return the rate and the memory as a data set grows, and the wait for the first batch."""
    lines = []
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch, _served(Path(scratch)) as url:
        _write_shards(Path(scratch), files)
        for shard in range(SAMPLES // IN_A_SHARD, 1000):
            Path(f"{scratch}/{shard:03}.tar").symlink_to(f"{shard % 50:03}.tar")
        for base, shards in [*itertools.product((scratch, url), (50, 500)), (url, 1000)]:
            source, how = f"{base}/{{000..{shards - 1:03}}}.tar", "one" if shards == 1000 else "all"
            output = subprocess.check_output([sys.executable, "-c", PEAK, source, how])
            first, rate, peak = map(float, output.split())
            whole = f"; {rate:.0f} samples a second, in {peak:.0f} MB" if how == "all" else ""
            place = "over HTTP" if base == url else "on the disk"
            lines.append(f"{shards} shards {place}: the first batch after {first:.2f} s{whole}.")
    return "\n".join(lines)
