"""Make the gallery and the quality table of docs/halftones.md, from scikit-image's samples.

python tools/halftone_gallery.py [FOLDER]

With a folder of photographs, it also says on how many structure_aware beats Floyd-Steinberg.
"""

import argparse
import re
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import pixlane as pxl

DOCS = Path(__file__).resolve().parent.parent / "docs"
METHODS = [
    "floyd_steinberg",
    "jarvis",
    "stucki",
    "atkinson",
    "sierra",
    "bayer",
    "blue_noise",
    "clustered",
    "structure_aware",
]
SAMPLES = ("camera", "astronaut", "brick", "grass")
PANEL = [(25, 30, 33), (232, 232, 232), (33, 87, 186), (18, 95, 32), (178, 19, 24), (239, 222, 68)]
SIDE, RAMP, CAPTION, GAP = 256, 32, 24, 6


def write_sheet(name: str, panels: dict[str, Any]) -> None:
    """Write panels of one size, three to a row, with each dot as one pixel."""
    height = len(next(iter(panels.values()))) + CAPTION
    sheet = Image.new("RGB", (3 * (SIDE + GAP) - GAP, len(panels) // 3 * height), "white")
    draw = ImageDraw.Draw(sheet)
    draw.fontmode = "1"
    for i, (caption, panel) in enumerate(panels.items()):
        left, top = i % 3 * (SIDE + GAP), i // 3 * height
        sheet.paste(Image.fromarray(panel), (left, top))
        draw.text((left, top + len(panel) + 3), caption, "black", ImageFont.load_default(14))
    pixels = np.asarray(sheet)
    colours = np.unique(pixels.reshape(-1, 3), axis=0)
    pxl.write(DOCS / f"pictures/{name}.png", pixels, palette=colours)


def spectrum(gray: int) -> Any:
    """Return a flat patch's dots, and beside them their mean power spectrum in 16 grays."""
    dots = pxl.halftone(np.full((1024, 1024), gray, np.uint8), "structure_aware")
    squares = (dots / 255 - gray / 255).reshape(8, 128, 8, 128).swapaxes(1, 2)
    power = np.fft.fftshift((np.abs(np.fft.fft2(squares)) ** 2).mean((0, 1)))
    shades = np.minimum(7 * np.sqrt(power / power.mean()), 15).round().astype(np.uint8) * 17
    return np.hstack([dots[128:256, 128:256], shades])


def quality_table() -> str:
    """Return each method's figures, in Markdown."""
    images = [getattr(skimage.data, name)() for name in SAMPLES]
    search = {"method": "structure_aware"}
    rows: dict[str, dict[str, Any]] = {f"`{method}`": {"method": method} for method in METHODS}
    rows |= {f"The same, weight {w}": {**search, "structure_weight": w} for w in (0, 0.01)}
    rows |= {"`floyd_steinberg`, 4 levels": {"levels": 4}}
    rows |= {"`structure_aware`, 4 levels": {**search, "levels": 4}}
    lines = [f"| Method | {' | '.join(SAMPLES)} |", "|---" * 5 + "|"]
    for name, options in rows.items():
        figures = [pxl.halftone_quality(image, pxl.halftone(image, **options)) for image in images]
        lines.append(f"| {name} | {' | '.join(f'{a:.4f}, {b:.2f}' for a, b in figures)} |")
    return "\n".join(lines) + "\n"


def compare(folder: Path) -> None:
    """Print the photographs on which the search does not win on both figures, and a count."""
    files = sorted(
        path for path in folder.rglob("*") if re.search(r"(?i)\.(jpe?g|png)$", path.name)
    )
    wins = 0
    for file in files:
        image = pxl.read(file, "gray")
        ours = pxl.halftone_quality(image, pxl.halftone(image, "structure_aware"))
        theirs = pxl.halftone_quality(image, pxl.halftone(image))
        if ours[0] > theirs[0] and ours[1] > theirs[1]:
            wins += 1
        else:
            print(f"{file.name}: {np.round(ours, 3)} against {np.round(theirs, 3)}")
    print(f"structure_aware is better by both figures on {wins} of {len(files)}.")


def main() -> None:
    """Write the pictures, and replace the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    arguments = parser.parse_args()
    ramp = np.tile(np.arange(SIDE, dtype=np.uint8), (RAMP, 1))
    gray = np.vstack([skimage.data.camera()[60 : 60 + SIDE, 150 : 150 + SIDE], ramp])
    methods: list[Any] = METHODS
    write_sheet("halftones", {method: pxl.halftone(gray, method) for method in methods})
    colour = skimage.data.astronaut()[20 : 20 + SIDE, 100 : 100 + SIDE]
    write_sheet(
        "palettes",
        {
            "structure_aware, levels=4": pxl.halftone(colour, "structure_aware", 4),
            "black, white and red": pxl.halftone(colour, palette=["#000", "#fff", "#c81e1e"]),
            "six measured colours": pxl.halftone(colour, palette=PANEL),
        },
    )
    write_sheet("spectra", {f"gray {each}": spectrum(each) for each in (16, 85, 128)})
    page = DOCS / "halftones.md"
    table = re.compile(r"^\| Method \| camera.*\n(\|.*\n)*", re.MULTILINE)
    page.write_text(table.sub(quality_table(), page.read_text()))
    if arguments.folder:
        compare(arguments.folder)


if __name__ == "__main__":
    main()
