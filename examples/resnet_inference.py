"""Classify a folder of photographs with ResNet-18, by the stock pipeline and by Pixlane.

pip install torch timm
python examples/resnet_inference.py photos/
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
from PIL import Image

import pixlane as pxl

BATCH = 16


def classify(
    model: Any, files: list[Path], prepare: Callable[[list[Path]], Any]
) -> tuple[float, float, Any]:
    """Return the seconds in all, the seconds that preparing took, and the logits."""
    logits, preparing = [], 0.0
    start = time.perf_counter()
    for first in range(0, len(files), BATCH):
        before = time.perf_counter()
        images = prepare(files[first : first + BATCH])
        preparing += time.perf_counter() - before
        with torch.inference_mode():
            logits.append(model(images))
    return time.perf_counter() - start, preparing, torch.cat(logits)


def main() -> None:
    """Run both in turns, and report the best round of each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    files = sorted(
        p for p in arguments.folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png")
    )
    if not files:
        sys.exit(f"there are no JPEG or PNG files in {arguments.folder}")
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    model = model.to(memory_format=torch.channels_last)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))

    def stock(batch: list[Path]) -> Any:
        return torch.stack([transform(Image.open(file).convert("RGB")) for file in batch])

    # The two lines.
    pipe = pxl.Pipeline.from_torchvision(transform)

    def with_pixlane(batch: list[Path]) -> Any:
        return torch.from_dlpack(pipe.batch(batch).images)

    rounds = [
        [classify(model, files, each) for each in (stock, with_pixlane)]
        for _ in range(arguments.rounds)
    ]
    theirs, ours = (min(runs, key=lambda run: run[0]) for runs in zip(*rounds, strict=True))
    for name, (seconds, preparing, _) in (("Stock", theirs), ("Pixlane", ours)):
        print(
            f"{name}: {seconds / len(files) * 1e3:.1f} ms an image, "
            f"{preparing / seconds:.1%} of it preprocessing"
        )
    print(f"The job takes {1 - ours[0] / theirs[0]:.1%} less time.")
    if not torch.equal(ours[2], theirs[2]):
        sys.exit(f"The logits differ, by up to {(ours[2] - theirs[2]).abs().max()}.")
    print(f"The logits of all {len(files)} images are identical.")


if __name__ == "__main__":
    main()
