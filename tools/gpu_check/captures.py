"""Capture CUDA graphs in a training loop while a loader makes its next batches on the same card.

python captures.py [cuda:0]. With "cpu", it runs the loop without the captures.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from command_job import write_photos

import pixlane as pxl

DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda:0"


def doubled_by_a_graph(images: Any, mode: str) -> Any:
    """Return twice the images. The capture is kept open for long enough to meet the loader."""
    if DEVICE == "cpu":
        return 2 * images
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream := torch.cuda.Stream(DEVICE)):
        stream.wait_stream(torch.cuda.default_stream(DEVICE))
        # `torch.cuda.graph` would first wait for the card, and so let the loader finish.
        graph.capture_begin(capture_error_mode=mode)
        result = 2 * images
        time.sleep(0.05)
        graph.capture_end()
    graph.replay()
    torch.cuda.synchronize(DEVICE)
    return result


def main() -> None:
    """Capture at every step, in the mode of `torch.cuda.graph` and in that of `torch.compile`."""
    with tempfile.TemporaryDirectory() as folder:
        write_photos(Path(folder))
        on_cpu, on_device = (
            pxl.Loader(folder, pxl.Pipeline.preset("imagenet-eval", device=name), 16)
            for name in ("cpu", DEVICE)
        )
        expected = [2 * np.asarray(batch.images) for batch in on_cpu]
        2 * torch.ones(1, device=DEVICE)  # This loads PyTorch's kernel.
        for mode in ("global", "thread_local"):
            for batch, wanted in zip(on_device, expected, strict=True):
                result = doubled_by_a_graph(torch.from_dlpack(batch.images), mode)
                np.testing.assert_array_equal(result.cpu().numpy(), wanted)
    print(f"PyTorch {torch.__version__} on {DEVICE}: every step gave the right bytes")


if __name__ == "__main__":
    main()
