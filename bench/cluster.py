"""Time a feature job on this machine and through Ray, and work out a billion pictures from that.

It prints a table for docs/performance.md, and the sum in docs/clusters.md. Ray is started only in a
network namespace that holds nothing but loopback.
"""

import argparse
import functools
import itertools
import logging
import os
import shutil
import socket
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import pixlane as pxl

ROOT = Path(__file__).resolve().parents[1]
STEPS = [pxl.LbpHistogram()]
IN_A_SHARD = 2500
KEY_BYTES = 40
BILLION = 10**9


def _make_data(scratch: Path, files: list[Path], count: int) -> tuple[Path, Path]:
    """Return a folder of that many files, and a folder of shards with the same."""
    folder, shards = scratch / "files", scratch / "shards"
    folder.mkdir()
    shards.mkdir()
    copies = [folder / f"{number:08}.jpg" for number in range(count)]
    for file, copy in zip(itertools.cycle(files), copies):
        shutil.copyfile(file, copy)
    for first in range(0, count, IN_A_SHARD):
        with tarfile.open(shards / f"{first:08}.tar", "w", format=tarfile.USTAR_FORMAT) as shard:
            for copy in copies[first : first + IN_A_SHARD]:
                shard.add(copy, copy.name)
    os.sync()
    return folder, shards


def _here(source: Path, threads: int) -> np.ndarray:
    loader = pxl.Loader(source, pxl.Pipeline(STEPS, threads=threads))
    return np.concatenate([batch.images for batch in loader])


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} seconds"


def billion_pictures(rate: float, file_bytes: float, row_bytes: float) -> str:
    """Return the sum, from the pictures that one core does in a second."""
    rate = float(f"{rate:.2g}")
    lines = [
        f"At {rate:.0f} pictures a second on each core, a billion take "
        f"{BILLION / rate / 3600:,.0f} core-hours.",
        f"They are {BILLION * file_bytes / 1e12:.0f} TB of JPEG files, and become "
        f"{BILLION * row_bytes / 1e9:.0f} GB of keys and vectors.",
        "",
        "| Cores | A million | A billion | Storage must give |",
        "|---|---|---|---|",
    ]
    for cores in (8, 64, 256, 1024):
        total = rate * cores
        lines.append(
            f"| {cores:,} | {_duration(1e6 / total)} | {_duration(BILLION / total)} "
            f"| {float(f'{total * file_bytes / 1e9:.2g}'):g} GB/s |"
        )
    return "\n".join(lines)


def _measure(files: list[Path], count: int, rounds: int, scratch: Path) -> None:
    import pyarrow.parquet
    import ray

    import pixlane.ray

    folder, shards = _make_data(scratch, files, count)
    cores, out = pxl.get_threads(), scratch / "out"
    expected = _here(folder, cores)

    def through_ray(source: Path | list[Path]) -> None:
        pixlane.ray.read(source, pxl.Pipeline(STEPS)).write_parquet(str(out), mode="overwrite")

    def start() -> None:
        ray.init("local", num_cpus=cores, include_dashboard=False, _node_ip_address="127.0.0.1")
        ray.data.DataContext.get_current().enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        through_ray(files * 4)

    def best(run: Callable[[], object]) -> float:
        return count / min(_seconds(run) for _ in range(rounds))

    # Ray's daemons would slow these, so it starts afterwards.
    rows = [("Loader, files", n, best(functools.partial(_here, folder, n))) for n in (1, cores)]
    start_seconds = _seconds(start)
    for name, source in (("files", folder), ("shards", shards)):
        rows.append(
            (f"Ray, {name} to Parquet", cores, best(functools.partial(through_ray, source)))
        )
        table = pyarrow.parquet.read_table(out).sort_by("key")
        np.testing.assert_array_equal(table["result"].combine_chunks().to_numpy(), expected)
    ray.shutdown()

    print(f"{count:,} JPEG files to {len(expected[0])} values each, from the page cache.\n")
    print("| Work | Cores | Pictures a second | On each core |\n|---|---|---|---|")
    for name, used, rate in rows:
        print(f"| {name} | {used} | {rate:,.0f} | {rate / used:,.0f} |")
    print(f"\nStarting Ray and a first small job took {start_seconds:.0f} s.\n")
    # Not the size of the output: the files repeat, so it compresses as real ones would not.
    row_bytes = expected[0].nbytes + KEY_BYTES
    print(billion_pictures(rows[-1][2] / cores, _size(folder) / count, row_bytes))


def main() -> None:
    """Enter the namespace, and measure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, default=ROOT.parent / "shared/data/imagenet")
    parser.add_argument("--count", type=int, default=20_000, help="how many copies to make in all")
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts")
    arguments = parser.parse_args()
    files = sorted(
        path for path in arguments.images.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")
    )[:256]
    if not files:
        sys.exit(f"there are no JPEG files in {arguments.images}; name a folder with --images")
    if min(arguments.count, arguments.rounds) < 1:
        sys.exit("--count and --rounds must be 1 or more")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        tool = str(ROOT / "tools/loopback_only.py")
        os.execv(sys.executable, [sys.executable, tool, sys.executable, *sys.argv])
    # Ray's own folder holds sockets, whose paths must be short. A token would be left in the home.
    with (
        tempfile.TemporaryDirectory(dir=ROOT / "build") as scratch,
        tempfile.TemporaryDirectory() as for_ray,
    ):
        os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_AUTH_MODE="disabled", RAY_TMPDIR=for_ray)
        _measure(files, arguments.count, arguments.rounds, Path(scratch))


if __name__ == "__main__":
    main()
