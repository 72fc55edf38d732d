"""Users' own kernels, on CUDA and OpenCL alike."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._errors import InvalidArgument, whole_number
from ._types import Path, Result


def zeros(shape: int | Sequence[int], dtype: npt.DTypeLike, device: str) -> Result:
    """Return zeros on `device`, with up to four axes and a type that `to_device` takes."""
    try:
        like = np.broadcast_to(np.zeros((), dtype), shape)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"zeros: the shape is {shape!r}, of {dtype!r}: {error}") from error
    return _core.zeros_like(like, str(device))


def _plain(argument: Any) -> Any:
    """Return NumPy's numbers, and bools, as plain numbers."""
    if isinstance(argument, (np.number, np.bool_)):
        argument = argument.item()
    return int(argument) if isinstance(argument, bool) else argument


class DeviceKernel:
    """A kernel in Pixlane's dialect, compiled for one device. Any thread may launch it."""

    __module__ = "pixlane"

    def __init__(
        self,
        source: Path,
        name: str,
        device: str,
        *,
        group_size: int = 256,
        defines: Mapping[str, str | float] | None = None,
    ) -> None:
        """Compile it. A mistake in the source is an `InvalidArgument` that names its line.

        Args:
            source: The text, or a `pathlib.Path` to it.
            name: Which `KERNEL` in it.
            device: "cuda[:n]" or "opencl[:n]".
            group_size: Threads in each group. The source has it as GROUP_SIZE.
            defines: Macros, with their values.
        """
        if isinstance(source, os.PathLike):
            text, file = _core.read_source(source), os.fsencode(source)
        elif not isinstance(source, str) or "(" not in source:
            raise InvalidArgument(
                f"source is {source!r:.80}; it must be a kernel's text, or a pathlib.Path to it"
            )
        else:
            text, file = source.encode(errors="replace"), b"source"
        macros = {str(key): str(_plain(value)) for key, value in (defines or {}).items()}
        size = whole_number("group_size", group_size, 1, 2**31 - 1)
        self._name = str(name)
        self._native = _core.DeviceKernel.compile(text, self._name, str(device), size, macros, file)

    @property
    def device(self) -> str:
        """Where it runs, such as "cuda:0"."""
        return self._native.device()

    def launch(self, threads: int, *arguments: Any) -> None:
        """Start as many whole groups as give `threads`, after the device's earlier work.

        It may return before they end. Each argument is a number, or a contiguous array on the
        device. If one does not fit its parameter, nothing is started.
        """
        self._start(threads, arguments, None)

    def time(self, threads: int, *arguments: Any, repeats: int = 10) -> float:
        """Launch it `repeats` times, and return the mean of the device's seconds for one."""
        return self._start(threads, arguments, whole_number("repeats", repeats, 1, 10_000))

    def _start(self, threads: int, arguments: Sequence[Any], repeats: int | None) -> float:
        count = whole_number("threads", threads, 0, 2**63 - 1)
        return self._native.launch(count, [_plain(each) for each in arguments], repeats)

    def __repr__(self) -> str:
        return f"<DeviceKernel {self._name} on {self.device}>"
