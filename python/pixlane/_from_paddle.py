"""Steps for paddle.vision.transforms. It reads their attributes, and imports nothing.

The input's type picks PaddlePaddle's back end: Pillow for PIL images and OpenCV for arrays.
"""

from collections.abc import Callable, Iterator
from typing import Any

from . import _operators as op
from ._draft import Draft, as_tuple, choice, varies
from ._step import Step


def _name(transform: Any) -> str | None:
    """Return its class, if that is PaddlePaddle's own. A subclass may do anything."""
    kind = type(transform)
    return kind.__name__ if kind.__module__.startswith("paddle.vision.") else None


def _flattened(transform: Any) -> Iterator[Any]:
    if isinstance(transform, (list, tuple)) or _name(transform) == "Compose":
        for inner in getattr(transform, "transforms", transform):
            yield from _flattened(inner)
    else:
        yield transform


class _Importer(Draft):
    framework = "paddle"
    is_gray = False

    def add(self, step: Step) -> None:
        if self.form == "array" and self.layout == "chw" and not isinstance(step, op.ToTensor):
            self.refuse("it follows Transpose, so PaddlePaddle would take the channels for rows")
        if self.form == "tensor" and self.layout == "hwc" and not isinstance(step, op.ToTensor):
            self.refuse("it follows ToTensor('HWC'), so PaddlePaddle would take rows for channels")
        super().add(step)

    def resampling(self, t: Any, *, is_random: bool = False) -> dict[str, Any]:
        if self.form == "pil":
            return {"filter": t.interpolation}
        if self.form == "tensor" or self.is_float:
            self.inexact("floats are resized with other rounding", is_random=is_random)
        elif t.interpolation == "bicubic":
            self.inexact("OpenCV's builds differ by a level in bicubic", is_random=is_random)
        return {"filter": t.interpolation, "compat": "opencv"}

    def border_fill(self, fill: Any) -> Any:
        """Return what a border really holds, which for one number is not gray."""
        if isinstance(fill, str):
            self.refuse(f"fill is {fill!r}; give it as numbers")
        if self.form == "tensor" or self.is_gray or len(as_tuple(fill)) > 1 or fill == 0:
            return fill
        if self.form == "pil" and isinstance(fill, int):  # Pillow takes it for a packed colour.
            return (fill & 255, fill >> 8 & 255, fill >> 16 & 255)
        return (*as_tuple(fill), 0, 0)

    def warp_fill(self, fill: Any) -> Any:
        """Return what lies outside an affine or perspective warp: on PIL images, always black."""
        return 0 if self.form == "pil" else fill

    def random_resized_crop(self, t: Any) -> None:
        resampling = self.resampling(t, is_random=varies(t.scale, t.ratio))
        self.add(op.RandomResizedCrop(t.size, t.scale, t.ratio, **resampling))

    def random_crop(self, t: Any) -> None:
        fill = self.border_fill(t.fill)
        self.add(op.RandomCrop(t.size, t.padding, t.pad_if_needed, fill, t.padding_mode))

    def grayscale(self, t: Any) -> None:
        if self.form == "tensor" or self.is_float:
            self.inexact("floats become gray with other rounding")
        compat: Any = "pillow" if self.form == "pil" else "opencv"
        self.add(op.Grayscale(compat=compat, channels=t.num_output_channels))
        self.is_gray = t.num_output_channels == 1
        if self.is_gray and self.form == "array":
            self.layout = "hwc"

    def adjust(
        self, brightness: Any = 0, contrast: Any = 0, saturation: Any = 0, hue: Any = 0
    ) -> None:
        if self.form != "pil" and (contrast or saturation or hue):
            self.inexact(f"PaddlePaddle has other contrast, saturation and hue for {self.form}s")
        elif self.form != "pil" and brightness:
            is_random = not isinstance(brightness, (list, tuple)) or varies(brightness)
            self.inexact("brightness is rounded differently", is_random=is_random)
        self.jitter(brightness, contrast, saturation, hue)

    def random_rotation(self, t: Any) -> None:
        if self.form != "pil":
            self.inexact(
                f"{self.form}s are turned about another centre", is_random=varies(t.degrees)
            )
        self.add(op.RandomRotation(t.degrees, t.interpolation, t.expand, t.center, t.fill))

    def random_affine(self, t: Any) -> None:
        if self.form != "pil":
            self.inexact(f"PaddlePaddle has another affine warp for {self.form}s")
        fill = self.warp_fill(t.fill)
        self.add(
            op.RandomAffine(
                t.degrees, t.translate, t.scale, t.shear, t.interpolation, fill, t.center
            )
        )

    def random_perspective(self, t: Any) -> None:
        fill = self.warp_fill(t.fill)
        self.add(op.RandomPerspective(t.distortion_scale, t.prob, t.interpolation, fill))

    def random_erasing(self, t: Any) -> None:
        value = t.value
        if isinstance(value, str) and self.form != "tensor":
            self.refuse("value is 'random', which has a counterpart only after ToTensor")
        if not isinstance(value, str) and not self.is_float:
            value = tuple(map(int, as_tuple(value)))
        self.add(op.RandomErasing(t.prob, t.scale, t.ratio, value))

    def to_tensor(self, t: Any) -> None:
        if self.layout == "chw" or self.form == "tensor":
            self.refuse("the axes have been arranged already")
        self.to_float("pillow")
        self.form, self.layout = "tensor", t.data_format.lower()

    def transpose(self, t: Any) -> None:
        order = tuple(t.order)
        if self.layout == "chw" or order not in ((2, 0, 1), (1, 0, 2), (0, 1, 2)):
            self.refuse(f"order is {order}; only (2, 0, 1) and (1, 0, 2) of an HWC image import")
        if order == (1, 0, 2):
            self.add(op.Transpose())
        self.form = "array" if self.form == "pil" else self.form
        self.layout = "chw" if order == (2, 0, 1) else "hwc"

    def normalize(self, t: Any) -> None:
        if t.to_rgb and self.form != "tensor":
            self.refuse("to_rgb has no counterpart; Pixlane reads files as RGB already")
        # With one mean, "CHW" gives a gray image its channel axis.
        is_for_gray = t.data_format == "CHW" and len(as_tuple(t.mean)) == 1
        self.layout = self.layout or ("chw" if is_for_gray else "hwc")
        if t.data_format.lower() != self.layout:
            self.refuse(
                f"data_format is {t.data_format!r}, but here the image is {self.layout.upper()}"
            )
        self.form = "array" if self.form == "pil" else self.form
        self.to_float("pillow", scale=False)
        self.normalise(as_tuple(t.mean), as_tuple(t.std))


_RULES: dict[str, Callable[[_Importer, Any], None]] = {
    "Resize": lambda d, t: d.add(op.Resize(t.size, **d.resampling(t))),
    "CenterCrop": lambda d, t: d.add(op.CenterCrop(t.size, "even_always")),
    "Pad": lambda d, t: d.pad(t.padding, d.border_fill(t.fill), t.padding_mode),
    "Grayscale": _Importer.grayscale,
    "RandomResizedCrop": _Importer.random_resized_crop,
    "RandomCrop": _Importer.random_crop,
    "RandomHorizontalFlip": lambda d, t: d.add(op.RandomHorizontalFlip(t.prob)),
    "RandomVerticalFlip": lambda d, t: d.add(op.RandomVerticalFlip(t.prob)),
    "BrightnessTransform": lambda d, t: d.adjust(brightness=t.value),
    "ContrastTransform": lambda d, t: d.adjust(contrast=t.value),
    "SaturationTransform": lambda d, t: d.adjust(saturation=t.value),
    "HueTransform": lambda d, t: d.adjust(hue=t.value),
    "ColorJitter": lambda d, t: d.adjust(t.brightness, t.contrast, t.saturation, t.hue),
    "RandomRotation": _Importer.random_rotation,
    "RandomAffine": _Importer.random_affine,
    "RandomPerspective": _Importer.random_perspective,
    "RandomErasing": _Importer.random_erasing,
    "ToTensor": _Importer.to_tensor,
    "Transpose": _Importer.transpose,
    "Normalize": _Importer.normalize,
}


def _rule_for(transform: Any) -> Callable[[_Importer, Any], None] | None:
    rule = _RULES.get(_name(transform) or "")
    if rule is not None and tuple(transform.keys) != ("image",):
        Draft.refuse(f"keys is {transform.keys!r}; only ('image',) imports")
    return rule


def steps_for(compose: Any, input: str, approximate: bool) -> list[Step]:
    """Return the steps for a transform, or for several in a `Compose`."""
    choice("input", input, ("pil", "array"))
    # cv2.imread applies EXIF orientation, and Image.open does not.
    decode = op.Decode("rgb", orient=input == "array", files_only=True)
    draft = _Importer(input, decode, approximate)
    draft.import_each(_flattened(compose), _rule_for)
    return draft.finish()
