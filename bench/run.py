"""Time Pixlane beside its rivals, and print the table in docs/performance.md."""

import argparse
import itertools
import re
import sys
from pathlib import Path

import cv2
import PIL
import torch
import torchvision

import augmentations
import filters
import formats
import halftones
import harness
import loader
import main_job
import measures
import medians
import memory
import operators
import paths
import pixlane as pxl
import strands
import textures

DEFAULT_IMAGES = Path(__file__).resolve().parents[2] / "shared/data/imagenet"


def _machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{processor[1] if processor else 'Unknown processor'}, {pxl.instruction_set()}; "
        f"Pillow {PIL.__version__}, torchvision {torchvision.__version__}, OpenCV {cv2.__version__}"
    )


def main() -> None:
    """Run the rows that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, default=DEFAULT_IMAGES, help="a folder of JPEGs")
    parser.add_argument(
        "--only", default="", help="a pattern for the rows' names, 'memory', 'pages' or 'strands'"
    )
    arguments = parser.parse_args()
    files = sorted(
        path for path in arguments.images.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")
    )[:256]
    if not files:
        sys.exit(f"there are no JPEG files in {arguments.images}; use `make bench IMAGES=folder`")

    harness.keep_freed_memory()
    pxl.set_threads(1)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    print(f"{_machine()}; {len(files)} files.\n\n{harness.HEADING}")
    photo = pxl.read(files[0])
    for row in itertools.chain(
        main_job.rows(files),
        operators.rows(photo),
        augmentations.rows(photo),
        filters.rows(photo),
        medians.rows(photo),
        textures.rows(files),
        halftones.rows(photo),
        paths.rows(photo),
        measures.rows(photo),
        formats.rows(files),
        loader.rows(files, arguments.only),
    ):
        if re.search(arguments.only, row.name):
            print(harness.report(row, harness.measure(row)), flush=True)
    if re.search(arguments.only, "memory"):
        print(f"\n{memory.report(files)}\n{loader.memory_report(files)}")
    if re.search(arguments.only, "halftone pages"):
        print(f"\n{halftones.page_report(files[0])}")
    if re.search(arguments.only, "strands"):
        print(f"\n{strands.report(DEFAULT_IMAGES.parent / 'sinoatrial/garny_2003.cellml')}")


if __name__ == "__main__":
    main()
