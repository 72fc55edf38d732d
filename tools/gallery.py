"""Make the manual's galleries of augmentations, from scikit-image's public-domain samples."""

from typing import Any

import numpy as np
import skimage.data
from pictures import CAPTION, FOLDER
from PIL import Image, ImageDraw, ImageFont

import pixlane as pxl

SIDE = 128


def write_rows(name: str, rows: dict[str, list[pxl.Step]], image: Any, **targets: Any) -> None:
    """Write a preview of each list of steps, under its caption."""
    parts = []
    for seed, (caption, steps) in enumerate(rows.items()):
        row = pxl.Pipeline(steps, seed=seed).preview(image, 5, size=SIDE, **targets)
        heading = Image.new("RGB", (row.shape[1], CAPTION), "white")
        ImageDraw.Draw(heading).text((4, 6), caption, "black", ImageFont.load_default(14))
        parts += [np.asarray(heading), row]
    pxl.write(FOLDER / f"{name}.jpg", np.vstack(parts), quality=85)


def main() -> None:
    """Write both galleries."""
    steps: list[pxl.Step] = [
        pxl.RandomResizedCrop(224),
        pxl.RandAugment(magnitude=15, filter="bilinear"),
        pxl.TrivialAugmentWide(filter="bilinear"),
        pxl.AutoAugment(filter="bilinear"),
        pxl.RandomPhotometricDistort(),
        pxl.RandomErasing(1, value="random"),
    ]
    write_rows("gallery", {type(step).__name__: [step] for step in steps}, skimage.data.astronaut())

    cat = skimage.data.chelsea()
    y, x = np.indices(cat.shape[:2])
    centres = np.array([[172, 114], [315, 135], [262, 243]])  # Two eyes and a nose.
    write_rows(
        "targets",
        {
            "RandomAffine, RandomHorizontalFlip": [
                pxl.RandomAffine(30, scale=(0.7, 1.3), filter="bilinear"),
                pxl.RandomHorizontalFlip(),
            ],
            "RandomZoomOut, RandomIoUCrop": [
                pxl.RandomZoomOut(128, (1, 2)),
                pxl.RandomIoUCrop(),
            ],
        },
        cat,
        masks=np.stack([np.hypot(x - across, y - down) < 34 for across, down in centres]),
        boxes=np.hstack([centres - 40, centres + 40]),
    )


if __name__ == "__main__":
    main()
