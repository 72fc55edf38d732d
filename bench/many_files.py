"""Time the command on 10,000 and 100,000 files, from a folder, a list and tar shards.

python bench/many_files.py [--command "lbp-histogram"] [--images photos/] [--folder /tmp]
"""

import argparse
import io
import itertools
import re
import shlex
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

COMMAND = Path(__file__).resolve().parent.parent / "build/release/pixlane"
SOURCES = {"A folder": "photos", "A list": "@list.txt", "Tar shards": "shards"}
FILES_TO_A_SHARD = 1000
MOST_TIME = 1.1  # For each file, of the larger run over the smaller.


def _pictures(folder: Path | None, side: int) -> list[bytes]:
    """Return 100 JPEG files: a folder's as they are, or else smooth noise."""
    if folder is not None:
        files = sorted(
            path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")
        )
        if not files:
            sys.exit(f"there are no JPEG files in {folder}")
        return [path.read_bytes() for path in files[:100]]
    random = np.random.default_rng(0)
    pictures = []
    for _ in range(100):
        coarse = Image.fromarray(random.integers(0, 256, (side // 4, side // 4, 3), np.uint8))
        file = io.BytesIO()
        coarse.resize((side, side), Image.Resampling.BICUBIC).save(file, "JPEG", quality=85)
        pictures.append(file.getvalue())
    return pictures


def _lay_out(root: Path, pictures: list[bytes], count: int) -> None:
    """Write `count` pictures into one folder, list them, and pack them into shards too."""
    (root / "photos").mkdir(parents=True)
    (root / "shards").mkdir()
    names = [f"{number:08}.jpg" for number in range(count)]
    (root / "list.txt").write_text("".join(f"photos/{name}\n" for name in names))
    files = zip(names, itertools.cycle(pictures))
    for number in range(-(-count // FILES_TO_A_SHARD)):
        path = root / f"shards/{number:05}.tar"
        with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as shard:
            for name, data in itertools.islice(files, FILES_TO_A_SHARD):
                (root / "photos" / name).write_bytes(data)
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                shard.addfile(entry, io.BytesIO(data))


def _measure(root: Path, arguments: list[str], count: int) -> tuple[float, int]:
    """Return a run's seconds and its peak of resident bytes."""
    peak = 0
    start = time.perf_counter()
    # The child's own high-water mark. What wait() reports would start from this process's.
    with subprocess.Popen([COMMAND, *arguments, "-o", "out.npy", "-q"], cwd=root) as process:
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = 1024 * int(found[1]) if found else peak
            time.sleep(0.005)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"the command failed with status {process.returncode}")
    if len(np.load(root / "out.npy", mmap_mode="r")) != count:
        sys.exit(f"the array does not have {count} rows")
    for name in ("out.npy", "out.jsonl"):
        (root / name).unlink()
    return seconds, peak


def main() -> None:
    """Print a table of the best times and the highest peaks."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="lbp-histogram", help="a subcommand and its options")
    parser.add_argument("--images", type=Path, help="a folder of JPEGs; default: made-up ones")
    parser.add_argument("--side", type=int, default=128, help="of the made-up pictures")
    parser.add_argument("--files", type=int, default=100_000, help="in the larger run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--folder", type=Path, help="with room for 2.2 times the larger run's files"
    )
    options = parser.parse_args()
    few, many = options.files // 10, options.files
    pictures = _pictures(options.images, options.side)
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        for count in (few, many):
            _lay_out(Path(scratch, str(count)), pictures, count)
        subprocess.run(["sync", "--file-system", scratch], check=True)
        size = sum(map(len, pictures)) / len(pictures)
        print(
            f"`pixlane {options.command}`, on JPEGs of {size / 1e3:.1f} kB."
            f"\n\n| From | {few:,} files | {many:,} files | Time | Target | Memory for each more |"
            "\n|---|---|---|---|---|---|"
        )
        target = MOST_TIME * many / few
        for name, source in SOURCES.items():
            arguments = [*shlex.split(options.command), source]
            rounds = np.array(
                [
                    [_measure(Path(scratch, str(count)), arguments, count) for count in (few, many)]
                    for _ in range(options.rounds)
                ]
            )
            seconds, peaks = rounds[..., 0].min(axis=0), rounds[..., 1].max(axis=0)
            cells = [f"{seconds[i]:.2f} s, {peaks[i] / 1e6:.1f} MB" for i in range(2)]
            ratio = seconds[1] / seconds[0]
            print(
                f"| {name} | {' | '.join(cells)} | {ratio:.2f}x "
                f"| ≤ {target:g}{'' if ratio <= target else ' MISSED'} "
                f"| {(peaks[1] - peaks[0]) / (many - few):.0f} bytes |",
                flush=True,
            )


if __name__ == "__main__":
    main()
