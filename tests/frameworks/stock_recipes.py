"""The published training recipes, put together from the real packages' transforms."""

import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

from support import MEAN, STD


class PadIfSmaller(v2.Transform):
    """It acts as the class of this name in torchvision's segmentation reference."""

    def __init__(self, size, fill=0):
        super().__init__()
        self.size = size
        self.fill = fill if isinstance(fill, dict) else {"others": fill}

    def transform(self, inpt, params):
        height, width = v2.functional.get_size(inpt)
        lacking = [0, 0, max(self.size - width, 0), max(self.size - height, 0)]
        return v2.functional.pad(inpt, lacking, self.fill.get(type(inpt), self.fill["others"]))


def classification(t, policy, size=224):
    to_float = (
        v2.ToDtype(torch.float32, scale=True) if t is v2 else t.ConvertImageDtype(torch.float32)
    )
    start = [t.RandomResizedCrop(size), t.RandomHorizontalFlip(), policy, t.PILToTensor()]
    return t.Compose([*start, to_float, t.Normalize(MEAN, STD), t.RandomErasing(0.1)])


def simclr(t, size=224):
    jitter = t.RandomApply([t.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8)
    blur = t.RandomApply([t.GaussianBlur(size // 20 * 2 + 1)], 0.5)
    start = [t.RandomResizedCrop(size), t.RandomHorizontalFlip(), jitter, t.RandomGrayscale(0.2)]
    return t.Compose([*start, blur, t.PILToTensor()])


def segmentation(base_size=520, crop_size=480):
    types = {torch.Tensor: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    return v2.Compose(
        [
            v2.RandomResize(base_size // 2, base_size * 2),
            v2.RandomHorizontalFlip(),
            PadIfSmaller(crop_size, {tv_tensors.Mask: 255, "others": 0}),
            v2.RandomCrop(crop_size),
            v2.PILToTensor(),
            v2.ToDtype(types, scale=True),
            v2.Normalize(MEAN, STD),
            v2.ToPureTensor(),
        ]
    )


def detection(*augmentations):
    return v2.Compose(
        [
            *augmentations,
            v2.RandomHorizontalFlip(),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.ConvertBoundingBoxFormat(tv_tensors.BoundingBoxFormat.XYXY),
            v2.SanitizeBoundingBoxes(),
            v2.ToPureTensor(),
        ]
    )
