"""Steps for torchvision's transforms, v1 and v2. It reads their attributes, and imports nothing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, cast

from . import _operators as op
from ._draft import Draft, as_tuple, choice, varies
from ._step import Step

_CONTAINERS = {"torchvision.Compose", "torch.Sequential"}


def _name(transform: Any) -> str:
    """Return its package and class. A subclass may do anything, so it is not its parent."""
    kind = type(transform)
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"


def _is_v2(transform: Any) -> bool:
    return ".v2" in type(transform).__module__


def _flattened(transform: Any) -> Iterator[Any]:
    if isinstance(transform, (list, tuple)) or _name(transform) in _CONTAINERS:
        for inner in getattr(transform, "transforms", transform):
            yield from _flattened(inner)
    else:
        yield transform


def _filter(transform: Any) -> Any:
    mode = transform.interpolation
    if isinstance(mode, int):  # One of Pillow's constants.
        return ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")[mode]
    return getattr(mode, "value", mode)


class _Importer(Draft):
    def resampling(self, transform: Any, *, is_random: bool = False) -> dict[str, Any]:
        """Return the filter and compat that resize as `transform` does."""
        filter = _filter(transform)
        if self.form == "pil":
            return {"filter": filter.removesuffix("-exact")}
        if filter == "nearest-exact":
            self.inexact("nearest-exact breaks ties its own way on tensors", is_random=is_random)
            return {"filter": "nearest"}
        if filter != "nearest" and not transform.antialias:
            self.inexact(f"antialias is {transform.antialias}")
            return {"filter": filter, "compat": "opencv"}
        if filter != "nearest" and self.is_float:
            self.inexact("floats are resized with other rounding", is_random=is_random)
        elif filter != "nearest" and not _is_v2(transform):
            self.inexact("v1 resizes tensors through floats, unlike v2", is_random=is_random)
        return {"filter": filter, "compat": "torchvision_tensor"}

    def fill(self, value: Any) -> Any:
        if isinstance(value, dict):
            self.refuse("fill is a dictionary; give the image's fill alone")
        values = as_tuple(0 if value is None else value)
        return values if self.is_float else tuple(map(int, values))

    def as_on_pil(self, is_random: bool) -> None:
        if self.form != "pil":
            self.inexact("torchvision has other arithmetic for tensors", is_random=is_random)

    def warping(self, transform: Any, is_random: bool) -> dict[str, Any]:
        self.as_on_pil(is_random)
        return {
            "filter": _filter(transform).removesuffix("-exact"),
            "fill": self.fill(transform.fill),
        }

    def gray_compat(self) -> Any:
        return "pillow" if self.form == "pil" else "torchvision_tensor"

    def resize(self, t: Any) -> None:
        if t.max_size is not None:
            self.refuse("max_size has no counterpart")
        self.add(op.Resize(t.size, **self.resampling(t)))

    def random_resized_crop(self, t: Any) -> None:
        resampling = self.resampling(t, is_random=varies(t.scale, t.ratio))
        self.add(op.RandomResizedCrop(t.size, t.scale, t.ratio, **resampling))

    def timms_random_resized_crop(self, t: Any) -> None:
        if isinstance(t.interpolation, (tuple, list)) or self.form != "pil":
            self.refuse("it has a counterpart only with one interpolation, and on PIL images")
        self.random_resized_crop(t)

    def random_crop(self, t: Any) -> None:
        padding = t.padding
        if _is_v2(t) and padding is not None:  # It keeps left, right, top, bottom.
            padding = [padding[i] for i in (0, 2, 1, 3)]
        self.add(op.RandomCrop(t.size, padding, t.pad_if_needed, self.fill(t.fill), t.padding_mode))

    def color_jitter(self, t: Any) -> None:
        ranges = (t.brightness, t.contrast, t.saturation, t.hue)
        if any(ranges):
            self.as_on_pil(varies(*ranges))
        self.jitter(*ranges)

    def random_rotation(self, t: Any) -> None:
        warping = self.warping(t, varies(t.degrees))
        self.add(op.RandomRotation(t.degrees, expand=t.expand, center=t.center, **warping))

    def random_affine(self, t: Any) -> None:
        shear = t.shear or ()
        is_random = varies(t.degrees, t.scale, shear[:2], shear[2:]) or any(t.translate or ())
        warping = self.warping(t, is_random)
        self.add(
            op.RandomAffine(t.degrees, t.translate, t.scale, t.shear, center=t.center, **warping)
        )

    def random_perspective(self, t: Any) -> None:
        self.add(op.RandomPerspective(t.distortion_scale, t.p, **self.warping(t, True)))

    def random_erasing(self, t: Any) -> None:
        value = "random" if t.value is None or isinstance(t.value, str) else self.fill(t.value)
        self.add(op.RandomErasing(t.p, t.scale, t.ratio, cast(Any, value)))

    def to_image(self, _: Any) -> None:
        self.form, self.layout = "tensor", "chw"

    def to_tensor(self, t: Any) -> None:
        if self.form == "pil":
            self.to_float("pillow")
        elif _name(t) == "torchvision.ToTensor" and not _is_v2(t):
            self.refuse("it takes a PIL image, but here the image is a tensor")
        self.to_image(t)

    def to_pil_image(self, t: Any) -> None:
        if self.is_float or t.mode is not None:
            self.refuse("it has a counterpart only for uint8 images, and with no mode")
        self.form, self.layout = "pil", None

    def to_dtype(self, t: Any) -> None:
        dtype = str(t.dtype).removeprefix("torch.")
        if self.form == "pil":
            self.refuse("it converts only tensors, but here the image is a PIL image")
        if dtype == "float32":
            compat = "torchvision_tensor" if _is_v2(t) else "pillow"
            self.to_float(compat, scale=getattr(t, "scale", True))
        elif dtype in ("float16", "bfloat16") and self.is_float:
            self.narrow(dtype)
        elif dtype != "uint8" or self.is_float:
            self.refuse(
                f"dtype is {t.dtype}; bytes can become float32, and that float16 or bfloat16"
            )

    def normalize(self, t: Any) -> None:
        if not self.is_float:
            self.refuse("it needs floats, so ToTensor or ToDtype must come before it")
        self.normalise(as_tuple(t.mean), as_tuple(t.std))

    def rgb(self, _: Any) -> None:
        if len(self.steps) > 1:
            self.refuse("it must come first")
        self.steps[0] = replace(cast(op.Decode, self.steps[0]), files_only=False)

    def image_classification(self, t: Any) -> None:
        self.add(op.Resize(t.resize_size, **self.resampling(t)))
        self.add(op.CenterCrop(t.crop_size))
        self.to_image(t)
        self.to_float("pillow")
        self.normalize(t)


_RULES: dict[str, Callable[[_Importer, Any], None]] = {
    "Resize": _Importer.resize,
    "CenterCrop": lambda d, t: d.add(op.CenterCrop(t.size)),
    "Pad": lambda d, t: d.pad(t.padding, d.fill(t.fill), t.padding_mode),
    "Grayscale": lambda d, t: d.add(
        op.Grayscale(compat=d.gray_compat(), channels=t.num_output_channels)
    ),
    "RandomResizedCrop": _Importer.random_resized_crop,
    "RandomCrop": _Importer.random_crop,
    "RandomHorizontalFlip": lambda d, t: d.add(op.RandomHorizontalFlip(t.p)),
    "RandomVerticalFlip": lambda d, t: d.add(op.RandomVerticalFlip(t.p)),
    "ColorJitter": _Importer.color_jitter,
    "RandomGrayscale": lambda d, t: d.add(op.RandomGrayscale(t.p, compat=d.gray_compat())),
    "RandomRotation": _Importer.random_rotation,
    "RandomAffine": _Importer.random_affine,
    "RandomPerspective": _Importer.random_perspective,
    "RandomErasing": _Importer.random_erasing,
    "ToTensor": _Importer.to_tensor,
    "PILToTensor": _Importer.to_image,
    "ToImage": _Importer.to_image,
    "ToPILImage": _Importer.to_pil_image,
    "ConvertImageDtype": _Importer.to_dtype,
    "ToDtype": _Importer.to_dtype,
    "Normalize": _Importer.normalize,
    "RGB": _Importer.rgb,
    "ToPureTensor": lambda d, t: None,
    "Identity": lambda d, t: None,
    "ImageClassification": _Importer.image_classification,
}
_BY_NAME = {f"torchvision.{name}": rule for name, rule in _RULES.items()} | {
    "timm.RandomResizedCropAndInterpolation": _Importer.timms_random_resized_crop,
    "timm.MaybeToTensor": _Importer.to_tensor,
    "timm.MaybePILToTensor": _Importer.to_image,
}


def steps_for(compose: Any, input: str, approximate: bool) -> list[Step]:
    """Return the steps for a transform, or for several in a `Compose`."""
    choice("input", input, ("pil", "tensor"))
    # Neither Image.open nor decode_image applies EXIF orientation.
    draft = _Importer(input, op.Decode("rgb", orient=False, files_only=True), approximate)
    draft.import_each(_flattened(compose), lambda transform: _BY_NAME.get(_name(transform)))
    return draft.finish()
