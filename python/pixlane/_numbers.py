"""Turning what users give as arrays of numbers into what the native module takes."""

from numbers import Real
from typing import Any

import numpy as np

from ._errors import InvalidArgument
from ._types import Array


def _array(name: str, given: Any, kinds: str, what: str) -> Array:
    try:
        array = np.asarray(list(given) if isinstance(given, (set, frozenset)) else given)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"{name} must be an array of {what}: {error}") from error
    if array.size and array.dtype.kind not in kinds:
        raise InvalidArgument(f"{name} is {array.dtype}; it must be {what}")
    return array


def integers(name: str, given: Any, dtype: Any) -> Array:
    """Return whole numbers as `dtype`. One that does not fit is refused by position."""
    array = _array(name, given, "iu", "whole numbers")
    limits = np.iinfo(dtype)
    if array.size and not np.can_cast(array.dtype, dtype):
        for at in (array.argmin(), array.argmax()):
            if not limits.min <= int(array.flat[at]) <= limits.max:
                place = ", ".join(map(str, np.unravel_index(at, array.shape)))
                raise InvalidArgument(f"{name}[{place}] is {array.flat[at]}, which is no index")
    return np.asarray(array, dtype, order="C")


def reals(name: str, given: Any, dtype: Any) -> Array:
    """Return numbers as `dtype`. One that is negative stays so, however small."""
    array = _array(name, given, "biuf", "real numbers")
    with np.errstate(over="ignore", under="ignore"):
        rounded: Array = np.asarray(array, dtype, order="C")
    if array.size and array.itemsize > rounded.itemsize and array.min() < 0:
        rounded[(array < 0) & (rounded == 0)] = -np.finfo(dtype).smallest_subnormal
    return rounded


def real(name: str, given: Any) -> float:
    """Return one number."""
    if not isinstance(given, Real) or isinstance(given, bool):
        raise InvalidArgument(f"{name} is {given!r}; it must be a number")
    return float(given)
