"""Run the command on a folder of JPEG files, on a device and on the CPU, and compare the bytes.

python command_job.py COMMAND DEVICE TRACE
"""

import filecmp
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import pixlane as pxl


def write_photos(folder: Path) -> None:
    """Write files of many sizes, enough for several chunks. Some are gray."""
    random = np.random.default_rng(0)
    for number in range(200):
        coarse = random.integers(0, 256, (30, 40, 1 if number % 20 == 0 else 3), np.uint8)
        pxl.write(
            folder / f"{number}.jpg", pxl.resize(coarse, random.integers(200, 700, 2).tolist())
        )


def main() -> None:
    """Compare the arrays wherever the files are decoded, and look for the trace's lanes."""
    command, device, trace = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_photos(folder)
        run = [command, "run", "imagenet-train", name, "--overwrite", "-o"]
        subprocess.run([*run, folder / "cpu.npy"], check=True)
        default = {key: value for key, value in os.environ.items() if key != "PIXLANE_DECODE"}
        for where in ("", "cpu", "device"):
            setting = f"PIXLANE_DECODE={where}" if where else "the default"
            print(f"With {setting}:", flush=True)
            options = ["--device", device, "--json", *([] if where else ["--trace", trace])]
            environment = default | ({"PIXLANE_DECODE": where} if where else {})
            result = folder / f"on-{where}.npy"
            subprocess.run([*run, result, *options], env=environment, check=True)
            if not filecmp.cmp(folder / "cpu.npy", result, shallow=False):
                sys.exit(f"the bytes differ with {setting}")
    names = {event["name"] for event in json.loads(Path(trace).read_text())["traceEvents"]}
    if missing := {"decode", "upload", "resample_down", "download"} - names:
        sys.exit(f"the bytes are the same, but the trace lacks {sorted(missing)}")


if __name__ == "__main__":
    main()
