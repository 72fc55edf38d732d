"""Stream a huge 16-bit TIFF through a recipe under a hard cap, and check it against memory.

python bench/large_image.py [--side 40000] [--memory 512] [--recipe recipe.json] [--folder /tmp]
"""

import argparse
import filecmp
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

COMMAND = Path(__file__).resolve().parent.parent / "build/release/pixlane"
STRIP_ROWS = 16
PROFILE = bytes(16) + b"GRAY" + bytes(range(108))
STEPS = [
    {"op": "median", "size": 3},
    {"op": "gaussian_blur", "sigma": 1},
    {"op": "clahe"},
]


def _strips(side: int) -> Iterator[bytes]:
    """Waves, with a sensor's noise in the low bits."""
    random = np.random.default_rng(0)
    across = (15000 * np.sin(np.arange(side) / 300) + 30000).astype(np.uint16)
    for top in range(0, side, STRIP_ROWS):
        rows = np.arange(top, min(top + STRIP_ROWS, side))
        down = (5000 * np.sin(rows / 170) + 5000).astype(np.uint16)
        noise = random.integers(0, 64, (len(rows), side), np.uint16)
        yield (noise + across + down[:, None]).tobytes()


def _run(arguments: list[str], cap: int | None) -> str:
    def limit() -> None:
        if cap is not None:
            resource.setrlimit(resource.RLIMIT_AS, (cap << 20, cap << 20))

    peaks = {"VmHWM": 0, "VmPeak": 0}
    start = time.perf_counter()
    # The child's own high-water marks. What wait() reports would start from this process's.
    with subprocess.Popen([COMMAND, *arguments, "-q"], preexec_fn=limit) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks |= {k: int(v) >> 10 for k, v in re.findall(r"(VmHWM|VmPeak):\s*(\d+)", status)}
            time.sleep(0.02)
    if process.returncode != 0:
        sys.exit(f"the command failed with status {process.returncode}")
    seconds = time.perf_counter() - start
    return f"{seconds:.1f} s, {peaks['VmHWM']} MiB resident, {peaks['VmPeak']} MiB of addresses"


def main() -> None:
    """Print the time and peak memory of both runs, and fail unless their files are the same."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=40_000)
    parser.add_argument("--memory", type=int, default=512, help="the budget and the cap, in MiB")
    parser.add_argument("--recipe", type=Path, help="default: median, Gaussian and CLAHE")
    parser.add_argument("--folder", type=Path, help="with room for three such images")
    options = parser.parse_args()
    side = options.side
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        huge, streamed, whole = (f"{scratch}/{name}.tif" for name in ("huge", "streamed", "whole"))
        recipe = options.recipe or Path(scratch, "recipe.json")
        if options.recipe is None:
            recipe.write_text(json.dumps({"pixlane": 1, "steps": STEPS}))
        tifffile.imwrite(
            huge,
            _strips(side),
            shape=(side, side),
            dtype=np.uint16,
            rowsperstrip=STRIP_ROWS,
            bigtiff=2 * side**2 > 4e9,
            resolution=(1200, 1200),
            iccprofile=PROFILE,
        )
        run = ["run", str(recipe), huge, "-o"]
        budget = f"{options.memory}M"
        print(f"--memory {budget}:", _run([*run, streamed, "--memory", budget], options.memory))
        print("in memory:", _run([*run, whole, "--max-pixels", str(side**2)], None))
        if not filecmp.cmp(streamed, whole, shallow=False):
            sys.exit("the two results differ")
        with tifffile.TiffFile(streamed) as file:
            page = file.pages.first
            if (page.bitspersample, page.resolution, page.iccprofile) != (
                16,
                (1200, 1200),
                PROFILE,
            ):
                sys.exit("the depth, the resolution or the profile was lost")
            kind = "BigTIFF" if file.is_bigtiff else "TIFF"
            size = Path(streamed).stat().st_size / 1e9
            print(
                f"Both are the same {kind} of {size:.2f} GB: {page.shape} uint16, dpi and ICC kept."
            )


if __name__ == "__main__":
    main()
