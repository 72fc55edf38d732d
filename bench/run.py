"""Time Pixlane beside its rivals. The rows are printed, and kept for publish.py."""

import argparse
import re
import sys
from pathlib import Path

import cv2
import PIL
import torch
import torchvision

import augmentations
import bands
import device_decoding
import filters
import formats
import halftones
import harness
import jpeg
import loader
import main_job
import measures
import medians
import memory
import operators
import others
import paths
import pixlane as pxl
import scans
import serving
import sources
import strands
import textures
import thumbnails
import tiff_files
import training
from results import HEADING, Results

DEFAULT_IMAGES = Path(__file__).resolve().parents[2] / "shared/data/imagenet"


def _machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{processor[1] if processor else 'Unknown processor'}, {pxl.instruction_set()}; "
        f"Pillow {PIL.__version__}, torchvision {torchvision.__version__}, "
        f"OpenCV {cv2.__version__}, " + ", ".join(others.versions())
    )


def main() -> None:
    """Run the rows that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, default=DEFAULT_IMAGES, help="a folder of JPEGs")
    parser.add_argument(
        "--only",
        default="",
        help="a pattern for the rows' names, 'memory', 'many shards', 'pages', "
        "'device decoding' or 'strands'",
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
    machine = f"{_machine()}; {len(files)} JPEG files"
    print(f"{machine}.\n\n{HEADING}")
    results = Results.load()
    if not arguments.only or results.machine != machine:
        results = Results(machine)
    photo = pxl.read(files[0])
    for family, rows in {
        "The main job": main_job.rows(files),
        "The loader": loader.rows(files, arguments.only),
        "The loader's sources": sources.rows(files, arguments.only),
        "Serving": serving.rows(files, arguments.only),
        "Training recipes": training.recipe_rows(files),
        "Decoding JPEG": jpeg.rows(files, DEFAULT_IMAGES.parent),
        "Decoding": formats.rows(files),
        "TIFF files": tiff_files.rows(files),
        "Thumbnails": thumbnails.rows(sorted(DEFAULT_IMAGES.parent.glob("cameras/*.jpg"))),
        "Resizing": operators.resize_rows(photo),
        "Tensors, flips, pads and crops": operators.rows(photo),
        "Warps and colour": augmentations.rows(photo),
        "The policies' functions": training.function_rows(photo),
        "PaddlePaddle's operators": augmentations.paddle_rows(photo),
        "Convolution": filters.rows(photo),
        "The median": medians.rows(photo),
        "Many channels": bands.rows(photo),
        "Enhancement": filters.enhancement_rows(photo),
        "Threshold and morphology": scans.rows(photo),
        "Measures": measures.rows(photo),
        "Texture": textures.rows(files),
        "Halftones": halftones.rows(photo),
        "Shortest paths": paths.rows(photo),
    }.items():
        for row in rows:
            if re.search(arguments.only, row.name):
                result = harness.measure(family, row)
                results.add(result)
                print(result.line(with_targets=True), flush=True)
    if re.search(arguments.only, "memory"):
        print(f"\n{memory.report(files)}\n{loader.memory_report(files)}")
    if re.search(arguments.only, "many shards"):
        print(f"\n{sources.scale_report(files)}")
    if re.search(arguments.only, "halftone pages"):
        print(f"\n{halftones.page_report(files[0])}")
    if re.search(arguments.only, "device decoding"):
        print(f"\n{device_decoding.report(files, DEFAULT_IMAGES.parent)}")
    if re.search(arguments.only, "strands"):
        print(f"\n{strands.report(DEFAULT_IMAGES.parent / 'sinoatrial/garny_2003.cellml')}")


if __name__ == "__main__":
    main()
