"""Steps for torchvision's transforms, v1 and v2. It reads their attributes, and imports nothing."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from . import _from_timm
from . import _operators as op
from ._draft import choice, varies
from ._errors import InvalidArgument
from ._step import Step
from ._stock_call import StockResults, type_name
from ._torchvision_draft import Rule, TorchvisionDraft, filter_of, is_v2

INPUTS = ("pil", "tensor", "float")
_CONTAINERS = {"torchvision.Compose", "torch.Sequential", "torch.ModuleList"}
# The reference presets are in torchvision's repository, so they are in no package.
_PRESET = re.compile(r"(Classification|Segmentation|Detection)Preset(Train|Eval)")


def _is_preset(transform: Any) -> bool:
    """Return whether it has a preset's name, and a call of it only calls its transforms."""
    if not (_PRESET.fullmatch(type(transform).__name__) and callable(transform)):
        return False
    code = getattr(transform.__call__, "__code__", None)
    plain = (lambda self, a: self.transforms(a), lambda self, a, b: self.transforms(a, b))
    return code is not None and any(
        (code.co_code, code.co_names) == (each.__code__.co_code, each.__code__.co_names)
        for each in plain
    )


def _flattened(transform: Any) -> Iterator[Any]:
    kind = type(transform)
    if _is_preset(transform):
        if type_name(type(transform.transforms)) not in _CONTAINERS:
            raise InvalidArgument(f"{kind.__name__} has transforms of its own; give it use_v2=True")
        yield from _flattened(transform.transforms)
    elif isinstance(transform, (list, tuple)) or type_name(kind) in _CONTAINERS:
        for inner in getattr(transform, "transforms", transform):
            yield from _flattened(inner)
    else:
        yield transform


def _warping(d: TorchvisionDraft, t: Any, is_random: bool) -> dict[str, Any]:
    d.as_on_pil(is_random)
    return {"filter": filter_of(t.interpolation).removesuffix("-exact"), "fill": d.fill(t)}


def _gray_compat(d: TorchvisionDraft) -> Any:
    return "pillow" if d.form == "pil" else "torchvision_tensor"


def _resize(d: TorchvisionDraft, t: Any) -> None:
    size = t.max_size if t.size is None else t.size
    d.add(op.Resize(size, max_size=t.max_size, **d.resampling(t)))


def _random_resized_crop(d: TorchvisionDraft, t: Any) -> None:
    resampling = d.resampling(t, is_random=varies(t.scale, t.ratio))
    d.add(op.RandomResizedCrop(t.size, t.scale, t.ratio, **resampling))


def _center_crop(d: TorchvisionDraft, t: Any) -> None:
    d.fill_masks_with(0)
    d.add(op.CenterCrop(t.size))


def _random_crop(d: TorchvisionDraft, t: Any) -> None:
    padding = t.padding
    if is_v2(t) and padding is not None:  # It keeps left, right, top, bottom.
        padding = [padding[i] for i in (0, 2, 1, 3)]
    d.add(op.RandomCrop(t.size, padding, t.pad_if_needed, d.fill(t), t.padding_mode))


def _color_jitter(d: TorchvisionDraft, t: Any) -> None:
    ranges = (t.brightness, t.contrast, t.saturation, t.hue)
    if any(ranges):
        d.as_on_pil(varies(*ranges))
    d.jitter(*ranges)


def _random_rotation(d: TorchvisionDraft, t: Any) -> None:
    warping = _warping(d, t, varies(t.degrees))
    d.add(op.RandomRotation(t.degrees, expand=t.expand, center=t.center, **warping))


def _random_affine(d: TorchvisionDraft, t: Any) -> None:
    shear = t.shear or ()
    is_random = varies(t.degrees, t.scale, shear[:2], shear[2:]) or any(t.translate or ())
    warping = _warping(d, t, is_random)
    d.add(op.RandomAffine(t.degrees, t.translate, t.scale, t.shear, center=t.center, **warping))


def _random_erasing(d: TorchvisionDraft, t: Any) -> None:
    value = "random" if t.value is None or isinstance(t.value, str) else d.values(t.value)
    d.add(op.RandomErasing(t.p, t.scale, t.ratio, cast(Any, value)))


def _image_classification(d: TorchvisionDraft, t: Any) -> None:
    d.add(op.Resize(t.resize_size, **d.resampling(t)))
    d.add(op.CenterCrop(t.crop_size))
    d.pil_to_tensor(t)
    d.to_float("pillow")
    d.normalize(t)


def _perhaps(make: Callable[[Any], Step], *, is_alike_on_tensors: bool = False) -> Rule:
    """Return the rule for a function that runs with the probability `p`."""

    def rule(d: TorchvisionDraft, t: Any) -> None:
        if not is_alike_on_tensors:
            d.as_on_pil(0 < t.p < 1)
        step = make(t)
        if isinstance(step, (op.Equalize, op.Autocontrast)):
            d.on_bytes()
        if isinstance(step, (op.Posterize, op.AdjustSharpness)):
            d.require_range()
        d.add(op.RandomApply([step], t.p))

    return rule


def _policy(make: Callable[..., Step], *names: str) -> Rule:
    def rule(d: TorchvisionDraft, t: Any) -> None:
        d.on_bytes()
        values = [getattr(value, "value", value) for value in (getattr(t, n) for n in names)]
        d.add(make(*values, **_warping(d, t, True), v1=not is_v2(t)))

    return rule


def _photometric_distort(d: TorchvisionDraft, t: Any) -> None:
    d.require_range()
    d.add(op.RandomPhotometricDistort(t.brightness, t.contrast, t.saturation, t.hue, t.p))


def _random_iou_crop(d: TorchvisionDraft, t: Any) -> None:
    scales, ratios = (t.min_scale, t.max_scale), (t.min_aspect_ratio, t.max_aspect_ratio)
    d.add(op.RandomIoUCrop(*scales, *ratios, t.options, t.trials))


def _sanitize(d: TorchvisionDraft, t: Any) -> None:
    d.results.labels_getters.append(t.labels_getter)
    d.steps.append(op.SanitizeBoundingBoxes(t.min_size, getattr(t, "min_area", 1)))


def _convert_boxes(d: TorchvisionDraft, t: Any) -> None:
    format = getattr(t.format, "name", t.format).upper()
    choice("format", format, ("XYXY", "XYWH", "CXCYWH"))
    d.results.box_format = format


def _mixing(make: Callable[[float, int], Step]) -> Rule:
    def rule(d: TorchvisionDraft, t: Any) -> None:
        if t.num_classes is None:
            d.refuse("num_classes is None; Pixlane mixes labels that are class numbers")
        d.pil_to_tensor(t)
        d.steps.append(make(t.alpha, t.num_classes))

    return rule


def _pads_like(t: Any, step: Step) -> bool:
    """Return whether a transform pads a tiny PIL image as the step does."""
    from ._pipeline import Pipeline  # That module imports this one.

    probe = np.arange(1, 19, dtype=np.uint8).reshape(2, 3, 3)
    try:
        result = t(sys.modules["PIL.Image"].fromarray(probe))
    except Exception:  # It is the user's class, and may want anything.
        return False
    expected = Pipeline([step], seed=0)(probe)
    return np.array_equal(result[0] if isinstance(result, tuple) else result, expected)


def _extra_step(d: TorchvisionDraft, t: Any) -> Step:
    """Return the step for one of the two classes that the reference presets define."""
    if type(t).__name__ == "FixedSizeCrop":
        return op.FixedSizeCrop((t.crop_height, t.crop_width), d.fill(t))
    return op.PadIfSmaller(t.size, d.fill(t))


def _pads_like_the_reference(t: Any) -> bool:
    return _pads_like(t, _extra_step(TorchvisionDraft("pil", False), t))


def _reference_extra(d: TorchvisionDraft, t: Any) -> None:
    if not _pads_like_the_reference(t):
        d.refuse("it does not pad as the class of this name in torchvision's references does")
    d.fill_masks_with(0)
    d.add(_extra_step(d, t))


_RULES: dict[str, Rule] = {
    "Resize": _resize,
    "CenterCrop": _center_crop,
    "Pad": lambda d, t: d.pad(t.padding, d.fill(t), t.padding_mode),
    "Grayscale": lambda d, t: d.add(
        op.Grayscale(compat=_gray_compat(d), channels=t.num_output_channels)
    ),
    "RandomResizedCrop": _random_resized_crop,
    "RandomCrop": _random_crop,
    "RandomHorizontalFlip": lambda d, t: d.add(op.RandomHorizontalFlip(t.p)),
    "RandomVerticalFlip": lambda d, t: d.add(op.RandomVerticalFlip(t.p)),
    "ColorJitter": _color_jitter,
    "RandomGrayscale": lambda d, t: d.add(op.RandomGrayscale(t.p, compat=_gray_compat(d))),
    "RandomRotation": _random_rotation,
    "RandomAffine": _random_affine,
    "RandomPerspective": lambda d, t: d.add(
        op.RandomPerspective(t.distortion_scale, t.p, **_warping(d, t, True))
    ),
    "RandomErasing": _random_erasing,
    "RandomInvert": _perhaps(lambda t: op.Invert(), is_alike_on_tensors=True),
    "RandomPosterize": _perhaps(lambda t: op.Posterize(t.bits), is_alike_on_tensors=True),
    "RandomSolarize": _perhaps(lambda t: op.Solarize(t.threshold), is_alike_on_tensors=True),
    "RandomEqualize": _perhaps(lambda t: op.Equalize(compat="pillow"), is_alike_on_tensors=True),
    "RandomAutocontrast": _perhaps(lambda t: op.Autocontrast()),
    "RandomAdjustSharpness": _perhaps(lambda t: op.AdjustSharpness(t.sharpness_factor)),
    "GaussianBlur": lambda d, t: d.add(op.RandomGaussianBlur(t.kernel_size, t.sigma)),
    "RandAugment": _policy(op.RandAugment, "num_ops", "magnitude", "num_magnitude_bins"),
    "TrivialAugmentWide": _policy(op.TrivialAugmentWide, "num_magnitude_bins"),
    "AutoAugment": _policy(op.AutoAugment, "policy"),
    "RandomPhotometricDistort": _photometric_distort,
    "RandomResize": lambda d, t: d.add(
        op.RandomResize(t.min_size, t.max_size, **d.resampling(t, is_random=True))
    ),
    "RandomShortestSize": lambda d, t: d.add(
        op.RandomShortestSize(
            t.min_size, t.max_size, **d.resampling(t, is_random=varies(t.min_size))
        )
    ),
    "ScaleJitter": lambda d, t: d.add(
        op.ScaleJitter(
            t.target_size, t.scale_range, **d.resampling(t, is_random=varies(t.scale_range))
        )
    ),
    "RandomIoUCrop": _random_iou_crop,
    "RandomZoomOut": lambda d, t: d.add(op.RandomZoomOut(d.fill(t), t.side_range, t.p)),
    "SanitizeBoundingBoxes": _sanitize,
    "ClampBoundingBoxes": lambda d, t: d.pad(0, 0, "constant"),  # Every border clamps the boxes.
    "ConvertBoundingBoxFormat": _convert_boxes,
    "MixUp": _mixing(op.MixUp),
    "CutMix": _mixing(op.CutMix),
    "ToTensor": TorchvisionDraft.to_tensor,
    "PILToTensor": TorchvisionDraft.pil_to_tensor,
    "ToImage": TorchvisionDraft.to_image,
    "ToPILImage": TorchvisionDraft.to_pil_image,
    "ConvertImageDtype": TorchvisionDraft.to_dtype,
    "ToDtype": TorchvisionDraft.to_dtype,
    "Normalize": TorchvisionDraft.normalize,
    "RGB": TorchvisionDraft.rgb,
    "ToPureTensor": TorchvisionDraft.to_pure_tensor,
    "Identity": lambda d, t: None,
    "ImageClassification": _image_classification,
}
_BY_NAME = {f"torchvision.{name}": rule for name, rule in _RULES.items()} | _from_timm.RULES
_BY_NAME["torch.Identity"] = _RULES["Identity"]
_EXTRAS = {"PadIfSmaller": ("size", "fill"), "FixedSizeCrop": ("crop_height", "crop_width", "fill")}


class _Importer(TorchvisionDraft):
    """It finds each transform's rule, and goes into the transforms that hold others."""

    def __init__(self, input: str, approximate: bool, keep_unknown: bool) -> None:
        super().__init__(input, approximate)
        self._keep_unknown = keep_unknown

    def import_all(self, transforms: Any, *, is_whole: bool = False) -> None:
        is_kept = False

        def rule_for(transform: Any) -> Callable[[Any, Any], None] | None:
            nonlocal is_kept
            rule = self._rule_for(transform)
            self.follows_python_step, is_kept = is_kept, rule is _Importer.keep
            return rule

        self.import_each(_flattened(transforms), rule_for)
        if is_kept and is_whole:
            self.expect_of_python_step(None)

    def advice_for_unknown(self) -> str:
        return (
            f"pass keep_unknown=True to run it as a Python step; or {super().advice_for_unknown()}"
        )

    def _rule_for(self, transform: Any) -> Callable[[Any, Any], None] | None:
        kind = type(transform)
        if type_name(kind) in {f"torchvision.Random{how}" for how in ("Apply", "Choice", "Order")}:
            return _Importer._holder
        needed = _EXTRAS.get(kind.__name__)
        is_extra = needed and all(hasattr(transform, name) for name in needed)
        if is_extra and (not self._keep_unknown or _pads_like_the_reference(transform)):
            return _reference_extra
        return _BY_NAME.get(type_name(kind), _Importer.keep if self._keep_unknown else None)

    def _held(self, transforms: Any, is_random: bool) -> list[Step]:
        with self.branch(is_random=is_random) as steps:
            self.import_all(transforms)
        return steps or [op.RandomHorizontalFlip(0)]  # It stands for doing nothing.

    def _holder(self, t: Any) -> None:
        if type(t).__name__ == "RandomApply":
            self.steps.append(op.RandomApply(self._held(t.transforms, 0 < t.p < 1), t.p))
            return
        lists = [self._held(each, len(t.transforms) > 1) for each in t.transforms]
        steps = [held[0] if len(held) == 1 else held for held in lists]
        is_choice = type(t).__name__ == "RandomChoice"
        self.steps.append(op.RandomChoice(steps, t.p) if is_choice else op.RandomOrder(steps))


def steps_for(
    compose: Any, input: str, approximate: bool, keep_unknown: bool, views: bool
) -> tuple[list[Step], StockResults]:
    """Return the steps for a transform or a `Compose`, or with `views` for a list of those."""
    if not views:
        draft = _Importer(input, approximate, keep_unknown)
        draft.import_all(compose, is_whole=True)
        return draft.finish(), draft.results
    if not isinstance(compose, (list, tuple)) or not compose:
        raise InvalidArgument("with views, give a list that has a transform for each view")
    each = [steps_for(view, input, approximate, keep_unknown, False) for view in compose]
    if len({steps[0] for steps, _ in each}) > 1:
        raise InvalidArgument("some views start with RGB and some do not")
    return [each[0][0][0], op.Views([steps[1:] for steps, _ in each])], each[0][1]
