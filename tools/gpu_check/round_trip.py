"""Pass tensors between PyTorch and Pixlane on a GPU, with PyTorch's stream kept late on purpose.

python round_trip.py [cuda:0]. With "cpu", it tries everything but the streams.
"""

import contextlib
import sys
from typing import Any

import numpy as np
import torch

import pixlane as pxl

DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda:0"
IMAGE = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
FLIPPED = IMAGE[:, ::-1]


def delay() -> None:
    """Keep PyTorch's current stream busy for some tens of milliseconds."""
    if DEVICE != "cpu":
        torch.cuda._sleep(100_000_000)


def expect(tensor: Any, expected: Any) -> None:
    """Raise unless PyTorch, on its current stream, sees these values."""
    np.testing.assert_array_equal(tensor.cpu().numpy(), expected)


def tensors_are_shared_not_copied() -> None:
    """There and back is the same memory."""
    tensor = torch.from_numpy(IMAGE).to(DEVICE)
    back = torch.from_dlpack(pxl.to_device(tensor, DEVICE))
    assert DEVICE == "cpu" or back.data_ptr() == tensor.data_ptr()
    expect(back, IMAGE)


def each_side_waits_for_the_other() -> None:
    """The input is written late, and overwritten as soon as the call returns."""
    source = torch.from_numpy(IMAGE).to(DEVICE)
    tensor = torch.zeros_like(source)
    delay()
    tensor.copy_(source)
    result = pxl.flip(tensor)
    tensor.zero_()
    for _ in range(50):
        result = pxl.flip(pxl.flip(result))
    expect(torch.from_dlpack(result), FLIPPED)


def a_freed_result_is_not_reused_early() -> None:
    """Its last use is still queued when PyTorch lets go of it."""
    shared = torch.from_dlpack(pxl.to_device(IMAGE.copy(), DEVICE))
    delay()
    kept = shared.clone()
    del shared
    others = [pxl.to_device(0 * IMAGE, DEVICE) for _ in range(8)]
    expect(kept, IMAGE)
    assert not pxl.to_numpy(others[0]).any()


def views_and_out_work() -> None:
    """PyTorch's own layout goes in, and its tensor is filled."""
    planar = torch.from_numpy(IMAGE).to(DEVICE).permute(2, 0, 1).contiguous()
    out = torch.empty((3, 1080, 1920), device=DEVICE)
    pxl.to_tensor(planar.permute(1, 2, 0), 0.4, 0.3, out=out)
    expect(out, pxl.to_tensor(IMAGE, 0.4, 0.3))


def batches_and_half_floats_work() -> None:
    """A batch is one tensor, or a list whose last item is written late."""
    steps = [pxl.Resize((64, 64)), pxl.ToTensor(dtype="bfloat16")]
    expected = torch.from_dlpack(pxl.Pipeline(steps).batch([IMAGE] * 3).images).float().numpy()
    source = torch.from_numpy(IMAGE).to(DEVICE)
    for form in (list, lambda tensor: tensor):
        stack = torch.zeros((3, *IMAGE.shape), dtype=torch.uint8, device=DEVICE)
        delay()
        stack[:] = source
        result = torch.from_dlpack(pxl.Pipeline(steps, device=DEVICE).batch(form(stack)).images)
        assert result.dtype == torch.bfloat16
        expect(result.float(), expected)


def main() -> None:
    """Run each check on the default stream and on another. The first turn also compiles kernels."""
    scopes: list[Any] = [contextlib.nullcontext()] * 2
    if DEVICE != "cpu":
        scopes.append(torch.cuda.stream(torch.cuda.Stream(DEVICE)))
    for scope in scopes:
        with scope:
            tensors_are_shared_not_copied()
            each_side_waits_for_the_other()
            a_freed_result_is_not_reused_early()
            views_and_out_work()
            batches_and_half_floats_work()
    print(f"PyTorch {torch.__version__} on {DEVICE}: every round trip gave the right bytes")


if __name__ == "__main__":
    main()
