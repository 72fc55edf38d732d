"""Print the speed-up over the scalar references at the six sizes of Xiao et al. (2022)."""

import hashlib
import json
import os
import subprocess
import sys
import time

import numpy as np
import skimage.data

import pixlane as pxl

SIZES = ((547, 754), (1246, 1652), (2265, 2768), (3241, 3685), (4357, 4872), (5361, 5763))
STEPS = {
    "local_enhance 3": pxl.LocalEnhance(3),
    "local_enhance 15": pxl.LocalEnhance(15),
    "filter2d 5x5": pxl.Filter2D(np.arange(25).reshape(5, 5) % 7 / 69),
    "median 5": pxl.Median(5),
    "sharpness": pxl.Sharpness(),
}


def timed(step: pxl.Step, size: tuple[int, int]) -> tuple[float, str]:
    """Return the best time in about a second, and a digest of the result."""
    image = pxl.resize(skimage.data.camera(), size, "bicubic")
    pipe = pxl.Pipeline([step], threads=1)
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        result = pipe(image)
        times.append(time.perf_counter() - start)
    return min(times), hashlib.sha256(np.asarray(result).tobytes()).hexdigest()


def main() -> None:
    """Run the references in a child, since a process chooses them as it starts."""
    if sys.argv[1:] == ["--times"]:
        print(json.dumps([timed(step, size) for size in SIZES for step in STEPS.values()]))
        return
    environment = {**os.environ, "PIXLANE_CPU": "reference"}
    child = subprocess.check_output([sys.executable, __file__, "--times"], env=environment)
    references = iter(json.loads(child))
    print("| Rows x columns |", " | ".join(STEPS), "|\n" + "|---" * (len(STEPS) + 1) + "|")
    for size in SIZES:
        cells = []
        for name, step in STEPS.items():
            seconds, digest = timed(step, size)
            slow, expected = next(references)
            if digest != expected:
                sys.exit(f"{name} differs from its reference at {size}")
            cells.append(f"{seconds * 1e3:.3g} ms, {slow / seconds:.1f}x")
        print(f"| {size[0]}x{size[1]} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
