"""Fine-tune ResNet-18 on class folders, with PyTorch's loader and with Pixlane's.

pip install torch timm
python examples/resnet_finetune.py train/
"""

import argparse
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import timm
import torch
from torchvision import datasets, transforms

import pixlane as pxl

BATCH = 16
TRANSFORM = transforms.Compose(
    [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ColorJitter(0.4, 0.4, 0.4, 0.1),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)

Epoch = Callable[[], Iterable[Any]]


def stock(folder: str, workers: int) -> Epoch:
    """Return a function that gives an epoch's images and labels."""
    data = datasets.ImageFolder(folder, TRANSFORM)
    loader = torch.utils.data.DataLoader(
        data, BATCH, shuffle=True, num_workers=workers, persistent_workers=workers > 0
    )
    return lambda: loader


def with_pixlane(folder: str, workers: int) -> Epoch:
    """Return the same, from Pixlane."""
    pipe = pxl.Pipeline.from_torchvision(TRANSFORM, seed=0)
    loader = pxl.Loader(folder, pipe, BATCH, shuffle=True, prefetch=2 if workers else 0)
    return lambda: ((torch.from_dlpack(b.images), torch.from_dlpack(b.labels)) for b in loader)


@dataclass
class Run:
    """What one fine-tune measured."""

    seconds: float
    waiting: float
    losses: list[float]


def train(epoch: Epoch, classes: int, epochs: int, all_layers: bool) -> Run:
    """Train a new last layer, or every layer."""
    torch.manual_seed(0)
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=classes)
    model = model.to(memory_format=torch.channels_last).requires_grad_(all_layers).train(all_layers)
    model.get_classifier().requires_grad_()
    optimiser = torch.optim.AdamW(
        [p for p in model.parameters() if p.requires_grad], 1e-3 if all_layers else 1e-2
    )
    run = Run(0, 0, [])
    start = idle_since = time.perf_counter()
    for _ in range(epochs):
        losses = []
        for images, labels in epoch():
            run.waiting += time.perf_counter() - idle_since
            loss = torch.nn.functional.cross_entropy(model(images), labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
            idle_since = time.perf_counter()
        run.losses.append(sum(losses) / len(losses))
    run.seconds = time.perf_counter() - start
    return run


def main() -> None:
    """Run both in turns, and report the best round of each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a folder with a folder of images for each class")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--all-layers", action="store_true", help="train more than the last layer")
    parser.add_argument(
        "--workers",
        type=int,
        default=2,
        help="with 0 nothing runs ahead, so the wait is all of the preprocessing",
    )
    arguments = parser.parse_args()
    classes = len(datasets.ImageFolder(arguments.folder).classes)
    rounds = [
        [
            train(
                make(arguments.folder, arguments.workers),
                classes,
                arguments.epochs,
                arguments.all_layers,
            )
            for make in (stock, with_pixlane)
        ]
        for _ in range(arguments.rounds)
    ]
    theirs, ours = (min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True))
    for name, run in (("Stock", theirs), ("Pixlane", ours)):
        print(
            f"{name}: {run.seconds:.2f} s, {run.waiting / run.seconds:.1%} of it waiting for data; "
            f"loss from {run.losses[0]:.3f} to {run.losses[-1]:.3f}"
        )
    print(f"The job takes {1 - ours.seconds / theirs.seconds:.1%} less time.")


if __name__ == "__main__":
    main()
