"""What the benchmarks of a device share: the clock, the pictures, and torchvision as a rival."""

import importlib.util
import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

import pixlane as pxl

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# A round has fewer calls if they would take longer than this.
ROUND_SECONDS = 0.05


def pictures(shape: Sequence[int], seed: int) -> Any:
    """Return something smooth with detail. Pure noise would be unfair to look-up tables."""
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 224, (shape[0] // 16 + 1, shape[1] // 16 + 1, shape[2]), np.uint8)
    return pxl.resize(coarse, shape[:2]) + random.integers(0, 32, shape, np.uint8)


def missed(condition: bool) -> str:
    """Return the mark of a target that was missed, or nothing."""
    return " MISSED" if condition else ""


class Timer:
    """Times calls on one device. No rival is imported until it is asked for."""

    def __init__(self, device: pxl.DeviceInfo, batch: int, rounds: int, calls: int) -> None:
        self.device = device
        self.batch = batch
        self.rounds = rounds
        self.calls = calls
        # The figures that later rows need. They outlive a fault; see `isolation`.
        self.kept: dict[str, float] = {}

    def seconds(
        self,
        run: Callable[[], Any],
        calls: int | None = None,
        wait: Callable[[], Any] | None = None,
    ) -> float:
        """Return the time of a call in the best round of many in a row, as in a training loop.

        The host plans each call while the device works on the one before, so this is the time of
        whichever is slower.
        """

        def one_round(count: int) -> float:
            start = time.perf_counter()
            for _ in range(count):
                run()
            pxl.synchronize(self.device)
            if wait:
                wait()
            return (time.perf_counter() - start) / count

        one_round(1)
        count = min(calls or self.calls, math.ceil(ROUND_SECONDS / one_round(1)))
        return min(one_round(count) for _ in range(self.rounds))

    @cached_property
    def torch(self) -> Any:
        """PyTorch, or None if it or torchvision is missing."""
        return importlib.util.find_spec("torchvision") and importlib.import_module("torch")

    @cached_property
    def torch_device(self) -> str:
        """Our device if PyTorch can use it, and otherwise the CPU."""
        usable = self.device.startswith("cuda") and self.torch and self.torch.cuda.is_available()
        return str(self.device) if usable else "cpu"

    def torch_seconds(self, run: Callable[[], Any]) -> float:
        """Return the same as `seconds`, for PyTorch's work."""
        if self.torch_device == "cpu":
            return self.seconds(run)
        return self.seconds(run, wait=lambda: self.torch.cuda.synchronize(self.torch_device))

    def torchvision_eval(self) -> Callable[[list[Any]], Any]:
        """Return its best form: resize and crop each image, and normalise them all at once."""
        v2 = importlib.import_module("torchvision.transforms.v2")
        each = v2.Compose([v2.Resize(256), v2.CenterCrop(224)])
        whole = v2.Compose(
            [v2.ToDtype(self.torch.float32, scale=True), v2.Normalize(MEAN, STD, True)]
        )
        return lambda tensors: whole(self.torch.stack([each(tensor) for tensor in tensors]))
