"""The peak memory of `pixlane run` as the number of files grows."""

import itertools
import re
import subprocess
import tempfile
import time
from pathlib import Path

from harness import BUILD


def peak_megabytes(command: list[str], folder: str) -> float:
    """Run a command in a folder, and return the most memory that it held."""
    peak = 0
    # The child's own high-water mark. What wait() reports would start from this process's.
    with subprocess.Popen(command, cwd=folder) as process:
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.01)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1000


def _peak_for(files: list[Path], count: int) -> float:
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        folder = Path(scratch, "photos")
        folder.mkdir()
        for number, file in zip(range(count), itertools.cycle(files)):
            (folder / f"{number:05}.jpg").symlink_to(file.resolve())
        command = [str(BUILD / "pixlane"), "run", "imagenet-train", "photos", "-o", "t.npy", "-q"]
        return peak_megabytes(command, scratch)


def report(files: list[Path]) -> str:
    """Return a sentence with the figures. The larger run writes 6 GB, and removes it."""
    few, many = (_peak_for(files, count) for count in (1000, 10_000))
    return (
        f"Peak memory of `pixlane run imagenet-train`: {few:.1f} MB for 1,000 files, "
        f"{many:.1f} MB for 10,000."
    )
