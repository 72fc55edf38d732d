"""A pipeline's arrays, in the containers that the stock code returns."""

import sys
from typing import Any

import numpy as np

from .._devices import to_numpy
from .._errors import InvalidArgument


def as_tensor(array: Any) -> Any:
    torch = sys.modules["torch"]
    if str(getattr(array, "device", "")).startswith("opencl"):
        raise InvalidArgument("PyTorch has no tensors on OpenCL; pass return_tensors='np'")
    is_plain = type(array) is np.ndarray
    return torch.from_numpy(array) if is_plain else torch.from_dlpack(array)


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "numel") and hasattr(value, "dtype")


def like(example: Any, array: Any) -> Any:
    """Return an array as the same kind of thing as an example, such as a list of tensors."""
    if _is_tensor(example):
        return as_tensor(array)
    if isinstance(example, np.ndarray):
        return array if isinstance(array, np.ndarray) else to_numpy(array)
    if not isinstance(example, (list, tuple)):
        return int(array)
    return type(example)([like(example[0], array[i]) for i in range(len(array))])


def skeleton(value: Any) -> Any:
    """Return an example for `like` that holds no memory."""
    if isinstance(value, (list, tuple)):
        return type(value)(list(map(skeleton, value[:1])))
    if _is_tensor(value):
        return value.new_empty(0)
    return np.empty(0) if isinstance(value, np.ndarray) else value


def difference(ours: Any, theirs: Any, compares_values: bool = True) -> str | None:
    """Return how two results differ in their containers, shapes, types or values, if they do."""
    if type(ours) is not type(theirs) and not isinstance(theirs, (int, np.integer)):
        return f"it is a {type(ours).__name__}, not a {type(theirs).__name__}"
    if hasattr(theirs, "keys"):
        if list(ours) != list(theirs):
            return f"it has {list(ours)}, not {list(theirs)}"
        each = ((name, difference(ours[name], theirs[name], compares_values)) for name in theirs)
        return next((f"in {name}, {how}" for name, how in each if how), None)
    if isinstance(theirs, (list, tuple)):
        if len(ours) != len(theirs):
            return f"it has {len(ours)} items, not {len(theirs)}"
        pairs = zip(ours, theirs, strict=True)
        return next(filter(None, (difference(a, b, compares_values) for a, b in pairs)), None)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return f"it is {ours.shape} {ours.dtype}, not {theirs.shape} {theirs.dtype}"
    is_compared = compares_values or ours.dtype.kind != "f"
    return "the values differ" if is_compared and not np.array_equal(ours, theirs) else None
