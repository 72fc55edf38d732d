"""Accelerators, and moving arrays to and from them."""

import atexit
import sys
from typing import Any

import numpy as np

from . import _core
from ._types import ImageLike, Result

_core.set_package_folders(
    [folder for folder in sys.path if isinstance(folder, str) and folder and "\0" not in folder]
)
# A driver's threads must be idle before the interpreter and its libraries are torn down.
atexit.register(_core.finish_devices)


class DeviceInfo(str):
    """A device's name, such as "cuda:0", which also tells its limits.

    Attributes:
        name: The same name, as a plain string.
        model: Its maker's name for it.
        driver: The software that runs it, with versions.
        compute_units: Its cores or multiprocessors.
        memory_bytes: All of its memory.
        max_allocation_bytes: The most that one image, or one stacked batch, may take.
        local_memory_bytes: For one work-group. 0 for the CPU.
        max_group_size: The most threads in a work-group. 0 for the CPU.
        exact_floats: Whether it rounds divisions correctly and keeps denormal numbers. One that
            does not refuses the steps whose bytes would differ.
    """

    __module__ = "pixlane"

    name: str
    model: str
    driver: str
    compute_units: int
    memory_bytes: int
    max_allocation_bytes: int
    local_memory_bytes: int
    max_group_size: int
    exact_floats: bool


def devices() -> list[DeviceInfo]:
    """Return the devices that can be used, the CPU first.

    Asking for one that is missing raises a `DeviceError` that says why. This starts the drivers,
    and a process that is forked afterwards can use only the CPU.
    """
    found = []
    for values in _core.devices():
        found.append(DeviceInfo(values[0]))
        vars(found[-1]).update(zip(DeviceInfo.__annotations__, values, strict=True))
    return found


def to_device(x: ImageLike, device: str) -> Result:
    """Return `x` as a `DeviceArray` on `device`, or for "cpu" as a NumPy array.

    `x` is an image, a tensor, a measure or a batch: it has up to four axes, and is bool, uint8,
    uint16, uint32, int32, int64, float16, bfloat16, float32 or float64. If it is contiguous and
    already on that accelerator, or is a contiguous NumPy array bound for the CPU, it is not copied.
    """
    if str(device) == "cpu" and isinstance(x, np.ndarray) and x.flags.c_contiguous:
        return x
    return _core.move_array(x, str(device))


def to_numpy(x: ImageLike | list[Any]) -> Result:
    """Return `x` as a NumPy array, after waiting for the work that makes it.

    A list, such as a batch's results of different sizes, gives a list.
    """
    if isinstance(x, list):
        return [to_numpy(item) for item in x]
    return x if isinstance(x, np.ndarray) else to_device(x, "cpu")


def synchronize(device: str) -> None:
    """Wait until `device` has finished all that Pixlane has asked of it. Only timing needs this."""
    _core.synchronize(str(device))


def release_memory(device: str) -> None:
    """Wait for `device`, and hand back to its driver the memory that is being kept for reuse."""
    _core.release_memory(str(device))
