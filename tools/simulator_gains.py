"""Make the tables of docs/simulator.md, by running pixlane-sim.

python tools/simulator_gains.py
"""

import json
import re
import subprocess
import tempfile
from itertools import pairwise, product
from pathlib import Path

import numpy as np

import pixlane as pxl

ROOT = Path(__file__).resolve().parent.parent
OPERATORS: dict[str, pxl.Step] = {
    "resize to 224x224": pxl.Resize((224, 224)),
    "crop to 1000x1000": pxl.Crop(40, 460, 1000, 1000),
    "flip": pxl.Flip(),
    "pad by 16": pxl.Pad(16, 16, 16, 16),
    "grayscale": pxl.Grayscale(),
    "rotate by 30 degrees": pxl.Rotate(30),
    "affine, bilinear": pxl.Affine([[0.9, 0.2, -20], [-0.2, 0.9, 240]], filter="bilinear"),
    "perspective": pxl.Perspective([[1.1, 0.05, -130], [-0.04, 1.2, -60], [-4e-5, 3e-5, 1]]),
    "erase": pxl.Erase(200, 300, 500, 600),
    "brightness": pxl.AdjustBrightness(1.3),
    "contrast": pxl.AdjustContrast(1.3),
    "normalise": pxl.ToTensor((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "convolution 5x5": pxl.Filter2D(np.arange(25).reshape(5, 5) / 300),
}
ONE_CORE = ["--set=clusters=1", "--set=cores_per_cluster=1"]
SCALAR = [
    "--set=vector.bytes_per_cycle=4",
    "--set=vector.startup_cycles=0",
    "--set=vector.gathers_per_cycle=1",
]
# Each adds one thing to that before it.
LADDER = [
    [*SCALAR, *ONE_CORE, "--direct", "--buffers=1"],
    [*ONE_CORE, "--direct", "--buffers=1"],
    ["--direct", "--buffers=1"],
    ["--direct", "--buffers=2"],
    ["--staged", "--buffers=2"],
]
ARRAYS = list(product(("mesh", "bus", "crossbar"), ("shared", "element")))


def cycles(*arguments: str | Path) -> int:
    """Return the count with the best tile."""
    command = [ROOT / "build/release/pixlane-sim", *arguments, "--sweep", "--json"]
    return int(json.loads(subprocess.check_output(command))["cycles"])


def operator_rows(picture: Path) -> str:
    """Return each operator's first count, what each rung gains, and its best count."""
    rows = ""
    recipe = picture.with_name("recipe.json")
    for name, step in OPERATORS.items():
        pxl.Pipeline([step]).save(recipe)
        counts = [cycles(recipe, picture, *options) for options in LADDER]
        gains = " | ".join(f"{before / after:.2f}x" for before, after in pairwise(counts))
        rows += f"| {name} | {counts[0]:,} | {gains} | {min(counts):,} |\n"
    return rows


def program_rows(picture: Path) -> str:
    """Return each program's count on each kind of array."""
    rows = ""
    for name in ("gray", "conv3x3", "sad", "h264"):
        job: list[str | Path] = ["--program", name, *[picture] * (2 if name == "sad" else 1)]
        counts = [
            cycles(*job, f"--set=array.links={links}", f"--set=array.control={control}")
            for links, control in ARRAYS
        ]
        rows += f"| `{name}` | {' | '.join(f'{count:,}' for count in counts)} |\n"
    return rows


def main() -> None:
    """Replace the rows of both tables."""
    page = ROOT / "docs/simulator.md"
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder) / "picture.npy"
        np.save(picture, np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8))
        for last_heading, rows in (("Best", operator_rows), ("Crossbar, element", program_rows)):
            table = re.compile(rf"(\| {last_heading} \|\n\|-.*\n)(\|.*\n)*")
            text = table.sub(rf"\g<1>{rows(picture)}", text)
    page.write_text(text)


if __name__ == "__main__":
    main()
