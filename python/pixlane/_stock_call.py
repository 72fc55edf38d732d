"""Calling an import as its stock code was called: on channels-first tensors, and on tv_tensors."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from ._devices import to_numpy
from ._errors import InvalidArgument
from ._targets import Sample

# A wrapped one is a tv_tensors.Image, for which v2's dictionaries have an entry of its own.
TENSOR_KINDS = ("tensor", "float", "wrapped tensor", "wrapped float")
_TARGETS = {f"torchvision.{name}" for name in ("Mask", "BoundingBoxes", "KeyPoints")}


def type_name(kind: Any) -> str:
    """Return a class's package and name. A subclass may do anything, so it is not its parent."""
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"


@dataclass
class StockResults:
    """What the stock code's results are like, beyond their values. It pickles without PyTorch.

    Attributes:
        image: "pil", "tensor", or "wrapped" for a ``tv_tensors.Image``; None for the input's kind.
        is_pure: Whether tv_tensors become plain tensors.
        dtypes: For a tv_tensor's class, the type that it is converted to.
        box_format: The format that boxes are converted to.
        labels_getters: Those of the transforms that drop boxes.
    """

    image: str | None = None
    is_pure: bool = False
    dtypes: dict[str, str] = field(default_factory=dict)
    box_format: str | None = None
    labels_getters: list[Any] = field(default_factory=list)


def _is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def tensor_kind(source: Any, axes: int = 3) -> str | None:
    """Return one of `TENSOR_KINDS` for a PyTorch image with its channels first, or else None."""
    if not _is_tensor(source):
        return None
    name = type_name(type(source))
    if name in _TARGETS:
        raise InvalidArgument(f"the image is a {type(source).__name__}; give that after its image")
    is_wrapped = name == "torchvision.Image"
    if source.ndim != axes or (source.shape[-1] <= 4 < source.shape[-3] and not is_wrapped):
        return None
    return ("wrapped " if is_wrapped else "") + (
        "float" if source.is_floating_point() else "tensor"
    )


def channels_last(tensor: Any) -> Any:
    """Return a view of an image, or of a stack of them."""
    return tensor.as_subclass(sys.modules["torch"].Tensor).movedim(-3, -1)


def to_torch(array: Any) -> Any:
    """Return a result as a tensor. PyTorch has no OpenCL, so from there it is copied."""
    is_on_opencl = str(array.device).startswith("opencl")
    return sys.modules["torch"].from_dlpack(to_numpy(array) if is_on_opencl else array)


@dataclass(frozen=True)
class StockFunction:
    """Transforms in a row that are kept as one Python step.

    Attributes:
        transforms: Each is given the result of the one before.
        form: As for `StockResults.image`.
        dtype: The type of tensor that the later transforms were imported for, if there are any.
    """

    transforms: tuple[Callable[[Any], Any], ...]
    form: str
    dtype: str | None

    def __call__(self, pixels: Any) -> Any:
        """Run the transforms on an image with its channels last."""
        if self.form == "pil":
            is_gray = pixels.ndim == 3 and pixels.shape[2] == 1
            image = sys.modules["PIL.Image"].fromarray(pixels[..., 0] if is_gray else pixels)
        else:
            image = to_torch(np.atleast_3d(pixels)).permute(2, 0, 1).contiguous()
        if self.form == "wrapped":
            image = sys.modules["torchvision.tv_tensors"].Image(image)
        for transform in self.transforms:
            image = transform(image)
        return self._from_pil(image) if self.form == "pil" else self._from_tensor(image)

    def _from_pil(self, result: Any) -> Any:
        wanted = "a PIL image of mode L, LA, RGB or RGBA, or an array of uint8"
        if isinstance(result, np.ndarray):
            if result.dtype != np.uint8:
                self._refuse(f"an array of {result.dtype}", wanted)
        elif not hasattr(result, "getbands"):
            self._refuse(f"a {type(result).__name__}", wanted)
        elif result.mode not in ("L", "LA", "RGB", "RGBA"):
            self._refuse(f"an image of mode {result.mode}", wanted)
        return result

    def _from_tensor(self, result: Any) -> Any:
        if not _is_tensor(result) or result.ndim != 3:
            self._refuse(f"a {type(result).__name__}", "a tensor of three axes")
        if self.dtype is not None and str(result.dtype) != f"torch.{self.dtype}":
            wanted = f"torch.{self.dtype}, for which the transforms after it were imported"
            self._refuse(str(result.dtype), wanted)
        return channels_last(result.detach())

    def _refuse(self, found: str, wanted: str) -> NoReturn:
        raise InvalidArgument(f"{self.transforms[-1]!r} returned {found}; it must return {wanted}")


class StockSample:
    """The arguments of a call to torchvision's v2: any nesting of an image and its targets."""

    def __init__(self, inputs: Any) -> None:
        if "torchvision.transforms.v2" not in sys.modules:
            raise InvalidArgument("only torchvision's tv_tensors can be given after the image")
        self._inputs = inputs
        self._leaves, self._structure = sys.modules["torch.utils._pytree"].tree_flatten(inputs)
        self._tv = sys.modules["torchvision.tv_tensors"]
        pictures = (self._tv.Image, self._tv.Video, sys.modules["PIL.Image"].Image)
        self._places = {
            "masks": self._only("Mask", self._tv.Mask),
            "boxes": self._only("BoundingBoxes", self._tv.BoundingBoxes),
            "keypoints": self._only("KeyPoints", getattr(self._tv, "KeyPoints", ())),
        }
        image = self._only("image (wrap a mask in tv_tensors.Mask)", pictures)
        self._image = self._plain_image() if image is None else image

    def _only(self, name: str, kinds: Any) -> int | None:
        places = [i for i, leaf in enumerate(self._leaves) if isinstance(leaf, kinds)]
        if len(places) > 1:
            raise InvalidArgument(f"the sample has more than one {name}; it may have only one")
        return places[0] if places else None

    def _plain_image(self) -> int:
        """Return the place of a leading path, bytes or array, or else of the first plain tensor."""
        for place, leaf in enumerate(self._leaves):
            if place not in self._places.values() and (
                _is_tensor(leaf) or (place == 0 and not isinstance(self._inputs, dict))
            ):
                return place
        raise InvalidArgument("the sample has no image")

    @property
    def source(self) -> Any:
        """The image."""
        return self._leaves[self._image]

    def targets(self) -> dict[str, Any]:
        """Return the masks, boxes and keypoints by name."""
        given = {
            name: None if at is None else self._leaves[at] for name, at in self._places.items()
        }
        if given["boxes"] is not None and getattr(given["boxes"], "clamping_mode", "") is None:
            raise InvalidArgument("the boxes' clamping_mode is None, but Pixlane always clamps")
        return given

    def check_canvas(self, size: tuple[int, int]) -> None:
        """Raise unless the boxes and keypoints are meant for an image of this size."""
        for name, target in self.targets().items():
            canvas = tuple(getattr(target, "canvas_size", size))
            if canvas != size:
                raise InvalidArgument(
                    f"the canvas_size of the {name} is {canvas}, but their image's is {size}"
                )

    def with_results(self, sample: Sample, stock: StockResults) -> Any:
        """Return the arguments' structure, with what the stock code would have made of each."""
        leaves = list(self._leaves)
        leaves[self._image], size = self._image_from(sample.image, stock)
        for name, place in self._places.items():
            if place is not None:
                leaves[place] = self._target_from(getattr(sample, name), place, size, stock)
        if sample.kept is not None:
            kept = sys.modules["torch"].from_numpy(sample.kept)
            for place in self._label_places(stock):
                leaves[place] = leaves[place][kept]
        if stock.is_pure:
            plain = sys.modules["torch"].Tensor
            leaves = [leaf.as_subclass(plain) if _is_tensor(leaf) else leaf for leaf in leaves]
        return sys.modules["torch.utils._pytree"].tree_unflatten(leaves, self._structure)

    def _image_from(self, image: Any, stock: StockResults) -> tuple[Any, tuple[int, int]]:
        if stock.image == "pil":
            return sys.modules["PIL.Image"].fromarray(to_numpy(image)), image.shape[:2]
        tensor = to_torch(image)
        is_wrapped = stock.image == "wrapped" or (
            stock.image is None and isinstance(self.source, self._tv.Image)
        )
        return self._tv.Image(tensor) if is_wrapped else tensor, image.shape[-2:]

    def _target_from(self, values: Any, place: int, size: Any, stock: StockResults) -> Any:
        given = self._leaves[place]
        name = stock.dtypes.get(type(given).__name__, stock.dtypes.get("others"))
        dtype = given.dtype if name in (None, "None") else getattr(sys.modules["torch"], str(name))
        tensor = to_torch(values)
        if isinstance(given, self._tv.Mask):
            return self._tv.Mask(tensor.to(dtype))
        options: dict[str, Any] = {"canvas_size": tuple(size)}
        if isinstance(given, self._tv.BoundingBoxes):
            options["format"] = stock.box_format or given.format.name
            if hasattr(given, "clamping_mode"):
                options["clamping_mode"] = given.clamping_mode
            functional = sys.modules["torchvision.transforms.v2.functional"]
            tensor = functional.convert_bounding_box_format(tensor, "XYXY", options["format"])
        if not dtype.is_floating_point:
            tensor = tensor.round()
        return type(given)(tensor.to(given.device, dtype), **options)

    def _label_places(self, stock: StockResults) -> set[int]:
        parse = sys.modules["torchvision.transforms.v2._utils"]._parse_labels_getter
        count = len(self.targets()["boxes"])
        places = set()
        for getter in stock.labels_getters:
            labels = parse(getter)(self._inputs)
            for each in labels if isinstance(labels, (list, tuple)) else [labels]:
                if each is None:
                    continue
                if not _is_tensor(each) or each.shape[:1] != (count,):
                    raise InvalidArgument(
                        f"the labels must be a tensor, one for each of {count} boxes"
                    )
                places |= {i for i, leaf in enumerate(self._leaves) if leaf is each}
        return places - {self._image, *self._places.values()}
