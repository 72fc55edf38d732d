"""Fine-tune a small segmentation model, on images whose masks move with them.

pip install torch timm
python examples/segmentation_finetune.py JPEGImages/ SegmentationClass/ --classes 21

Each mask is a gray or palette PNG with its image's name, in which 255 marks pixels to ignore.
"""

import argparse
from pathlib import Path

import timm
import torch
from torch.nn import functional

import pixlane as pxl

BATCH = 8
IGNORED = 255
TO_TENSOR = pxl.ToTensor((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def model_for(classes: int) -> torch.nn.Module:
    """Return the first three stages of ResNet-18, with a score for each class at each place."""
    resnet = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    stages = [resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool, resnet.layer1, resnet.layer2]
    return torch.nn.Sequential(*stages, resnet.layer3, torch.nn.Conv2d(256, classes, 1))


def scores_and_truth(model: torch.nn.Module, batch: pxl.Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """Return each pixel's scores, and its class."""
    truth = torch.from_dlpack(batch.masks).long()
    scores = model(torch.from_dlpack(batch.images))
    return functional.interpolate(scores, truth.shape[1:], mode="bilinear"), truth


def accuracy(model: torch.nn.Module, images: list[Path], masks: list[Path], size: int) -> float:
    """Return the share of pixels that are right. Whole pictures are padded into each batch."""
    steps = [pxl.Decode(), pxl.Resize(size), TO_TENSOR, pxl.MaskOptions(IGNORED), pxl.PadBatch(16)]
    pipe, right, counted = pxl.Pipeline(steps), 0, 0
    model.eval()
    for first in range(0, len(images), BATCH):
        batch = pipe.batch(images[first : first + BATCH], masks=masks[first : first + BATCH])
        with torch.no_grad():
            scores, truth = scores_and_truth(model, batch)
        right += int((scores.argmax(1) == truth).sum())
        counted += int((truth != IGNORED).sum())
    return right / counted


def main() -> None:
    """Train on four fifths of the pictures, and measure on the rest."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("masks", type=Path)
    parser.add_argument("--classes", type=int, required=True)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--size", type=int, default=224)
    arguments = parser.parse_args()
    by_name = {file.stem: file for file in arguments.images.iterdir()}
    masks = sorted(arguments.masks.glob("*.png"))
    images = [by_name[mask.stem] for mask in masks]
    size, held_out = arguments.size, len(masks) // 5

    pipe = pxl.Pipeline(
        [
            pxl.Decode(),
            pxl.MaskOptions(fill=IGNORED),
            pxl.RandomResize(size * 3 // 4, size * 2),
            pxl.RandomHorizontalFlip(),
            pxl.RandomCrop(size, pad_if_needed=True),
            pxl.ColorJitter(0.2, 0.2, 0.2),
            TO_TENSOR,
        ],
        seed=0,
    )
    torch.manual_seed(0)
    model = model_for(arguments.classes)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3)
    before = accuracy(model, images[:held_out], masks[:held_out], size)
    for epoch in range(arguments.epochs):
        model.train()
        for chosen in (held_out + torch.randperm(len(masks) - held_out)).split(BATCH):
            indices = chosen.tolist()
            sources, targets = ([files[i] for i in indices] for files in (images, masks))
            batch = pipe.batch(sources, indices=indices, epoch=epoch, masks=targets)
            loss = functional.cross_entropy(*scores_and_truth(model, batch), ignore_index=IGNORED)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    after = accuracy(model, images[:held_out], masks[:held_out], size)
    print(f"On {held_out} held-out pictures, pixel accuracy went from {before:.3f} to {after:.3f}")


if __name__ == "__main__":
    main()
