"""Find the pictures in a folder whose texture is most like a query's, and draw them.

pip install pillow
python examples/similar_pictures.py QUERY FOLDER [-o similar.png]
"""

import argparse
import heapq
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import pixlane as pxl

SIDE, GAP, CAPTION = 200, 8, 38
COLUMNS = 5

# One short side for all, so that a pattern covers the same share of every picture.
DESCRIBE = pxl.Pipeline(
    [
        pxl.Decode("gray"),
        pxl.Resize(200),
        pxl.LbpHistogram(((8, 1), (16, 2), (24, 3)), norm="hellinger"),
    ]
)
THUMBNAIL = pxl.Pipeline([pxl.Decode("rgb"), pxl.Letterbox(SIDE, fill=255)])


def pictures_in(folder: Path) -> list[Path]:
    """Return the files in and below a folder that are named as images, and are not hidden."""
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower()
        in (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def distances(query: Path, files: list[Path]) -> Iterator[tuple[float, Path]]:
    """Yield the distance of each file that can be read. No more than a few batches are held."""
    wanted = DESCRIBE(query)
    for batch in pxl.Loader(files, DESCRIBE, on_error="skip"):
        for _, _, error in batch.errors:
            print(f"passed over: {error}", file=sys.stderr)
        # Between square roots of histograms, Euclid's distance is a multiple of Hellinger's.
        for key, vector in zip(batch.keys, batch.images, strict=True):
            yield float(np.linalg.norm(vector - wanted)), Path(str(key))


def printable(path: Path | str) -> str:
    """Return a path as text, though its bytes may not be UTF-8."""
    return os.fsencode(path).decode(errors="replace").replace("\n", " ")


def sheet(tiles: list[tuple[str, Path]]) -> Image.Image:
    """Return the pictures in a grid, each above its caption, its folder's name and its own."""
    width, height = SIDE + GAP, SIDE + CAPTION + GAP
    size = (GAP + min(len(tiles), COLUMNS) * width, GAP + math.ceil(len(tiles) / COLUMNS) * height)
    image = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for number, (caption, file) in enumerate(tiles):
        left, top = GAP + number % COLUMNS * width, GAP + number // COLUMNS * height
        image.paste(Image.fromarray(THUMBNAIL(file)), (left, top))
        if number == 0:
            draw.rectangle((left - 4, top - 4, left + SIDE + 3, top + SIDE + 3), None, "red", 3)
        lines = (f"{caption}  {printable(file.parent.name)}", printable(file.name))
        for row, line in enumerate(lines):
            while draw.textlength(line, font) > SIDE:
                line = line[:-4] + "..."
            draw.text((left, top + SIDE + 6 + 15 * row), line, "black", font)
    return image


def main() -> None:
    """List the nearest pictures, and draw them after the query."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("similar.png"))
    parser.add_argument("--count", type=int, default=9, help="how many to find")
    arguments = parser.parse_args()
    if arguments.output.exists():
        sys.exit(f"{arguments.output} exists; remove it, or name another file with -o")
    if arguments.count < 1:
        sys.exit(f"--count is {arguments.count}; it must be 1 or more")
    query = arguments.query.resolve()
    files = [file for file in pictures_in(arguments.folder) if file.resolve() != query]
    nearest = heapq.nsmallest(arguments.count, distances(query, files)) if files else []
    if not nearest:
        sys.exit(f"{arguments.folder} has no other pictures that can be read")
    for distance, file in nearest:
        print(f"{distance:.4f}  {printable(file)}")
    tiles = [("query", arguments.query), *((f"{distance:.3f}", file) for distance, file in nearest)]
    pxl.write(arguments.output, sheet(tiles))
    print(f"They are drawn in {printable(arguments.output)}.")


if __name__ == "__main__":
    try:
        main()
    except pxl.Error as error:
        sys.exit(str(error))
