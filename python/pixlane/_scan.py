"""Prefix sums, which unlike other operators take a second array."""

from collections.abc import Sequence

import numpy as np

from . import _core
from ._types import ImageLike, Output, Result


def scan(
    values: ImageLike | Sequence[float],
    heads: ImageLike | Sequence[bool] | None = None,
    exclusive: bool = False,
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Take the running sums of values. Floats are added in one order on every device.

    Args:
        values: (N,), of int32, int64 or float32. The result is like it, and integers wrap. Or an
            image, which is summed in reading order into a vector of int64 or float32.
        heads: (N,). The sums start afresh wherever it is true.
        exclusive: Leave each value out of its own sum, so that each segment starts with 0.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the values live, and a new
            result lives there either way.
    """
    if isinstance(values, (list, tuple, range)):
        values = np.asarray(values)
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
    if isinstance(heads, (list, tuple)):
        heads = np.asarray(heads, np.bool_)
    elif isinstance(heads, np.ndarray) and heads.dtype.kind in "iu" and heads.dtype != np.uint8:
        heads = heads != 0
    return _core.scan((exclusive,), values, heads, out, device)
