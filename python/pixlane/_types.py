"""What the package's functions take and return, for type checkers."""

import io
import os
from collections.abc import Sequence
from typing import IO, Any, Literal, Protocol, TypeAlias

import numpy.typing as npt


class SupportsDLPack(Protocol):
    """A tensor of PyTorch, JAX, PaddlePaddle and the like."""

    def __dlpack_device__(self) -> Any: ...


class SupportsArrayInterface(Protocol):
    """A PIL image, for example."""

    @property
    def __array_interface__(self) -> Any: ...


Array: TypeAlias = npt.NDArray[Any]
# A NumPy array or, on a device, a DeviceArray. `Any` spares users of either from proving which.
Result: TypeAlias = Array | Any
ImageLike: TypeAlias = Array | SupportsDLPack | SupportsArrayInterface
Output: TypeAlias = Array | SupportsDLPack
Matrix: TypeAlias = Array | Sequence[float] | Sequence[Sequence[float]]
Path: TypeAlias = str | os.PathLike[str]
Palette: TypeAlias = Array | Sequence[int | str | Sequence[int]] | Path
Tone: TypeAlias = Literal["encoded", "linear"] | Path | Array | Sequence[Sequence[float]]
Encoded: TypeAlias = Path | bytes | bytearray | memoryview | IO[bytes] | Array
Source: TypeAlias = Encoded | ImageLike
# These can be iterated over, but are not lists of sources.
ONE_SOURCE = (str, bytes, bytearray, memoryview, os.PathLike, io.IOBase)
