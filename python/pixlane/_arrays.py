"""What the native module asks of Python about objects that are not plain arrays."""

import contextlib
import io
import os
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._errors import DecodeError, DeviceError, InvalidArgument
from ._types import Array

_PLAIN_MODES = {"L", "LA", "RGB", "RGBA", "F", "I;16", "I;16L", "I;16B", "I;16N"}
_PLAIN_MODE_FOR = {"1": "L", "La": "LA", "RGBa": "RGBA", "PA": "RGBA"}
# NumPy has no bfloat16. This type holds its two bytes and is not a number, so NumPy and PyTorch
# raise an error where they would otherwise compute with the bits.
BFLOAT16 = np.dtype([("bfloat16", "V2")])


class Bfloat16Array(np.ndarray[Any, np.dtype[np.void]]):
    """An array of bfloat16 values.

    ``torch.from_dlpack(array)`` gives a real bfloat16 tensor, and so does the collation of
    PyTorch's ``DataLoader``. ``array.view(np.uint16)`` gives the bits.
    """

    __array_priority__ = 1.0  # With this, np.stack and np.concatenate keep the class.

    def __array_finalize__(self, _original: Any, /) -> None:
        # PyTorch documents this table as the way to collate a new type.
        if collate := sys.modules.get("torch.utils.data._utils.collate"):
            collate.default_collate_fn_map.setdefault(Bfloat16Array, _collate_through_dlpack)

    def __dlpack__(self, /, **options: Any) -> Any:
        if self.dtype == BFLOAT16:
            return _core.bfloat16_tensor(bfloat16_as_bits(self)).__dlpack__(**options)
        return self.view(np.ndarray).__dlpack__(**options)


def _collate_through_dlpack(batch: list[Bfloat16Array], **_options: Any) -> Any:
    torch = sys.modules["torch"]
    return torch.utils.data.default_collate([torch.from_dlpack(array) for array in batch])


def bfloat16_as_bits(results: Any) -> Any:
    """Return an array, or a list of arrays, with any bfloat16 viewed as plain uint16."""
    if isinstance(results, list):
        return [bfloat16_as_bits(result) for result in results]
    return results.view(np.uint16, np.ndarray) if results.dtype == BFLOAT16 else results


@dataclass
class _KeyedImage:
    """A PIL image in which one colour is transparent, and which is to be read as RGBA."""

    image: Any


def key_as_alpha(source: Any) -> Any:
    """Return a source that has alpha wherever a PIL image has its transparent colour."""
    is_keyed = hasattr(source, "getbands") and source.info.get("transparency") is not None
    return _KeyedImage(source) if is_keyed else source


def through_profile(source: Any) -> Any:
    """Return a PIL image that has an ICC profile in sRGB, and any other source as it is."""
    profile = hasattr(source, "getbands") and source.info.get("icc_profile")
    if not profile:
        return source
    if source.mode != "CMYK":
        source = sys.modules["PIL.Image"].fromarray(array_and_alpha(key_as_alpha(source))[0])
    from ._operators import read  # That module imports this one.

    file = io.BytesIO()
    source.save(file, "TIFF", icc_profile=profile, compression="raw")
    pixels = read(file.getvalue(), "native", orient=False, colour="srgb")
    return sys.modules["PIL.Image"].fromarray(pixels)


def _without_copy(image: Any) -> Array | None:
    """Return an RGB image's own memory, if Pillow exports it. It has four bytes for each pixel."""
    image.load()
    # The export leaves out how rows are aligned, and is unsafe for memory that Pillow has borrowed.
    is_plain = not image.readonly and sys.modules["PIL.Image"].core.get_alignment() == 1
    if not (is_plain and hasattr(image, "__arrow_c_array__") and image.width and image.height):
        return None
    try:
        values = _core.arrow_bytes(image.__arrow_c_array__()[1])
    except ValueError:  # A large image lies in several blocks.
        return None
    is_whole = values.size == 4 * image.height * image.width
    return values.reshape(image.height, image.width, 4)[..., :3] if is_whole else None


def _from_pillow(image: Any) -> Array:
    """Return a PIL image's pixels. Palette indices and inks are not pixels, so those become RGB."""
    if image.mode == "I":
        values = np.asarray(image)
        if values.size and (values.min() < 0 or values.max() > 65535):
            raise InvalidArgument("the PIL image has mode I, with values that do not fit uint16")
        return values.astype(np.uint16)
    if image.mode == "P" and image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in _PLAIN_MODES:
        image = image.convert(_PLAIN_MODE_FOR.get(image.mode, "RGB"))
    shared = _without_copy(image) if image.mode == "RGB" else None
    return np.asarray(image) if shared is None else shared


def array_and_alpha(image: Any) -> tuple[Array, bool | None]:
    """Return a NumPy array for an image that is neither one nor a usable DLPack tensor.

    The second result says whether its last channel is alpha, which only a PIL image knows.
    """
    if is_keyed := isinstance(image, _KeyedImage):
        image = image.image
    if hasattr(image, "getbands"):
        try:
            array = _from_pillow(image.convert("RGBA") if is_keyed else image)
        except OSError as error:  # Pillow decodes only now.
            raise DecodeError(
                f"{getattr(image, 'filename', '') or '<PIL image>'}: {error}"
            ) from error
        # Every mode is now gray or RGB, with or without alpha.
        return array, array.ndim == 3 and array.shape[2] != 3
    if isinstance(image, (str, bytes, os.PathLike)):
        raise InvalidArgument("the image is a path or encoded bytes; decode it with pixlane.read")
    if hasattr(image, "detach"):  # A tensor that records gradients refuses DLPack.
        image = image.detach()
    if hasattr(image, "__array_interface__") or hasattr(image, "__array__"):
        return np.asarray(image), None
    raise InvalidArgument(
        f"the image is of type {type(image).__name__}; "
        "it must be a NumPy array, a PIL image or a DLPack tensor"
    )


def unwrap_bytes(source: Any) -> Any:
    """Return a buffer or an open file as an array of its bytes, and anything else as it is."""
    if hasattr(source, "read"):
        source = source.read()
        if isinstance(source, str):
            raise InvalidArgument("the file is open as text; open it with mode 'rb'")
    if isinstance(source, (bytes, bytearray)):
        return np.frombuffer(source, np.uint8)
    return np.asarray(source) if isinstance(source, memoryview) else source


def device_capsule(tensor: Any, stream: int | None, ordered: set[Any] | None) -> Any:
    """Return the DLPack capsule of a tensor on a device, with its work ordered before `stream`.

    `ordered` holds the PyTorch devices for which this call has already done that. PyTorch orders
    all of its current stream's work, so once is enough.
    """
    scope: Any = contextlib.nullcontext()
    torch, paddle = sys.modules.get("torch"), sys.modules.get("paddle")
    if paddle is not None and isinstance(tensor, paddle.Tensor):
        # Paddle orders the stream of its current GPU, whichever GPU the tensor is on.
        scope = paddle.device.device_guard(tensor.place)
    elif torch is not None and isinstance(tensor, torch.Tensor):
        if torch.cuda.is_current_stream_capturing():  # It would draw our stream into the graph.
            raise DeviceError(
                "Pixlane's work on a tensor cannot be part of a CUDA graph; "
                "call it before the capture, and copy its result into the graph's input"
            )
        if tensor.requires_grad:
            tensor = tensor.detach()
        if tensor.device.index != torch.cuda.current_device():  # It exports from no other.
            scope = torch.cuda.device(tensor.device)
        if ordered is not None:
            stream = -1 if tensor.device in ordered else stream
            ordered.add(tensor.device)
    # Only OpenCL has no stream's number. Its buffer is given to those who ask for it by name.
    options = {"dl_device": tensor.__dlpack_device__()} if stream is None else {}
    try:
        with scope:
            try:
                return tensor.__dlpack__(stream=stream, max_version=(1, 0), **options)
            except TypeError:  # It is from before DLPack 1.0.
                return tensor.__dlpack__(stream=stream)
    except BufferError as error:
        raise InvalidArgument(f"the tensor cannot be shared through DLPack: {error}") from error
