"""Make the manual's before-and-after pictures, from scikit-image's public-domain samples."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

import pixlane as pxl

FOLDER = Path(__file__).resolve().parent.parent / "docs/pictures"
SIDE, CAPTION, GAP = 256, 24, 6


def strips() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each file's name, and its panels by caption."""
    camera = skimage.data.camera()
    part = camera[60 : 60 + SIDE, 130 : 130 + SIDE]
    sharpen = [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]
    yield (
        "filters",
        {
            "before": part,
            "gaussian_blur(image, 3)": pxl.gaussian_blur(part, 3),
            "filter2d, sharpening": pxl.filter2d(part, sharpen),
        },
    )
    chance = np.random.default_rng(0).random(part.shape)
    specks = np.where(chance < 0.1, (chance < 0.05) * np.uint8(255), part)
    yield (
        "median",
        {
            "before": specks,
            "median(image, 3)": pxl.median(specks, 3),
            "median(image, 15)": pxl.median(specks, 15),
        },
    )
    cell = pxl.center_crop(skimage.data.cell(), 550)
    yield (
        "equalize",
        {"before": cell, "equalize": pxl.equalize(cell), "clahe, 4": pxl.clahe(cell, 4)},
    )
    yield (
        "local_enhance",
        {
            "before": camera,
            "local_enhance(image)": pxl.local_enhance(camera),
            "window=15, std_range=(0, 0.6)": pxl.local_enhance(camera, 15, std_range=(0, 0.6)),
        },
    )
    rocket = pxl.center_crop(skimage.data.rocket(), 427)
    yield "colour", {"before": rocket, "clahe": pxl.clahe(rocket), "equalize": pxl.equalize(rocket)}
    cat = pxl.center_crop(skimage.data.chelsea(), 300) // 4 * 3 + 20
    yield (
        "photometric",
        {
            "before": cat,
            "posterize(image, 2)": pxl.posterize(cat, 2),
            "solarize(image, 128)": pxl.solarize(cat, 128),
            "autocontrast(image)": pxl.autocontrast(cat),
        },
    )
    scores = [pxl.gaussian_blur(part, sigma) if sigma else part for sigma in (0, 1, 3)]
    yield "sharpness", {f"robust: {pxl.sharpness(each, 'robust'):.2f}": each for each in scores}


def main() -> None:
    """Write one JPEG for each strip."""
    FOLDER.mkdir(exist_ok=True)
    for name, panels in strips():
        sheet = Image.new("RGB", (len(panels) * (SIDE + GAP) - GAP, SIDE + CAPTION), "white")
        for i, (caption, panel) in enumerate(panels.items()):
            left = i * (SIDE + GAP)
            sheet.paste(Image.fromarray(pxl.resize(panel, SIDE, "lanczos")), (left, 0))
            ImageDraw.Draw(sheet).text(
                (left, SIDE + 4), caption, "black", ImageFont.load_default(14)
            )
        pxl.write(FOLDER / f"{name}.jpg", np.asarray(sheet), quality=85)


if __name__ == "__main__":
    main()
