"""Correlations to time beside Pixlane's on CUDA: CuPy's, and two with less tiling than ours.

From `direct` to `local` is what local memory gains. From there to Pixlane's kernel, in which each
thread also keeps eight results in registers, is what register tiling gains.
"""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

GROUP = (32, 8)
# Weights have 15 bits. The border is reflect101.
SOURCE = """
__device__ int inside(int i, int side) { return i < 0 ? -i : i < side ? i : 2 * side - 2 - i; }

extern "C" __global__ void correlate(const unsigned char* in, const int* weights,
                                     unsigned char* out, int height, int width) {
  const int left = blockIdx.x * ACROSS - COLUMNS / 2, top = blockIdx.y * DOWN - ROWS / 2;
  const long long frame = (long long)blockIdx.z * height * width;
  const auto load = [&](int y, int x) {
    return in[frame + inside(top + y, height) * width + inside(left + x, width)];
  };
#if LOCAL
  __shared__ int tile[DOWN + ROWS - 1][ACROSS + COLUMNS - 1];
  for (int y = threadIdx.y; y < DOWN + ROWS - 1; y += DOWN)
    for (int x = threadIdx.x; x < ACROSS + COLUMNS - 1; x += ACROSS) tile[y][x] = load(y, x);
  __syncthreads();
  const auto value = [&](int y, int x) { return tile[y][x]; };
#else
  const auto value = load;
#endif
  int sum = 1 << 14;
  for (int y = 0; y < ROWS; ++y)
    for (int x = 0; x < COLUMNS; ++x)
      sum += weights[y * COLUMNS + x] * value(threadIdx.y + y, threadIdx.x + x);
  const int y = blockIdx.y * DOWN + threadIdx.y, x = blockIdx.x * ACROSS + threadIdx.x;
  out[frame + y * width + x] = min(sum >> 15, 255);
}
"""


def options(shape: tuple[int, ...], local: bool) -> tuple[str, ...]:
    """Return the compiler's options for a kernel of this shape."""
    names = ("ACROSS", "DOWN", "ROWS", "COLUMNS", "LOCAL")
    values = (*GROUP, *shape, int(local))
    return tuple(f"-D{name}={value}" for name, value in zip(names, values, strict=True))


def contenders(frames: Any, kernel: Any) -> dict[str, Callable[[], Any]]:
    """Return calls that correlate CuPy's (N, H, W) bytes, whose sides are multiples of `GROUP`."""
    cupy = importlib.import_module("cupy")
    ndimage = importlib.import_module("cupyx.scipy.ndimage")
    count, height, width = frames.shape
    out = cupy.empty_like(frames)
    floats = cupy.asarray(kernel[None], np.float32)
    fixed = cupy.asarray(np.rint(kernel * 2**15), np.int32)

    def plain(local: bool) -> Callable[[], Any]:
        launch = cupy.RawKernel(SOURCE, "correlate", options(kernel.shape, local))
        grid = (width // GROUP[0], height // GROUP[1], count)

        def run() -> Any:
            launch(grid, GROUP, (frames, fixed, out, np.int32(height), np.int32(width)))
            return out

        return run

    return {
        "CuPy": lambda: ndimage.correlate(frames, floats, out, mode="mirror"),
        "direct": plain(False),
        "local": plain(True),
    }
