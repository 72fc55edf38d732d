"""The steps that most processors share, and the rule that no setting is ignored."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from .. import _operators as op
from .._draft import Draft, as_tuple, is_older_than
from .._step import Step

_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
# These change no value, or only say how a step works that another setting switches on.
_INERT = {
    *("image_processor_type", "feature_extractor_type", "processor_class", "transformers_version"),
    *("do_convert_rgb", "return_tensors", "disable_grouping", "device", "input_data_format"),
    *("size", "default_to_square", "resample", "crop_size", "pad_size", "rescale_factor"),
    *("image_mean", "image_std", "image_seq_length"),
}


class ProcessorDraft(Draft):
    """Reading a setting through ``draft[name]`` marks it as honoured.

    Attributes:
        outputs: The parameters of the `Outputs` step.
        is_exact: Whether the steps give the stock code's bytes.
    """

    def __init__(
        self, settings: dict[str, Any], backend: str, approximate: bool, dtype: str
    ) -> None:
        # Transformers turns a file upright and drops its alpha. It never turns an image in memory,
        # and since 5.21 it lays a transparent one on white.
        on_white = not is_older_than((5, 21), "transformers", "transformers")
        super().__init__("tensor", op.Decode("rgb", orient=True, on_white=on_white), approximate)
        self.is_pil = backend == "pil"
        self.outputs: dict[str, Any] = {}
        self.is_exact = True
        self._settings = settings
        self._dtype = dtype
        self._honoured = set(_INERT)
        self._forms_tried: dict[str, list[str]] = {}

    def __getitem__(self, name: str) -> Any:
        self._honoured.add(name)
        return self._settings.get(name)

    def inexact(self, difference: str, *, is_random: bool = False) -> None:
        super().inexact(difference, is_random=is_random)
        self.is_exact = False

    def number(self, name: str) -> Any:
        """Return a setting that must be a positive number."""
        if not isinstance(value := self[name], (int, float)) or not value > 1e-9:
            self.refuse(f"{name} is {value!r}; it must be a positive number")
        return value

    def sides(self, *keys: str, of: str = "size") -> Any:
        """Return the values of a size's keys, or the value of its one key. It has no other keys."""
        if not self.has_sides(*keys, of=of):
            forms = "; or ".join(dict.fromkeys(self._forms_tried[of]))
            self.refuse(f"{of} is {self[of]!r}; it must have only {forms}")
        values = tuple(self[of][key] for key in keys)
        return values if len(keys) > 1 else values[0]

    def has_sides(self, *keys: str, of: str = "size") -> bool:
        self._forms_tried.setdefault(of, []).append(" and ".join(keys))
        return isinstance(self[of], dict) and self[of].keys() == set(keys)

    def box(self, of: str = "size") -> Any:
        return self.sides("height", "width", of=of)

    def sampling(self, resample: Any = None) -> dict[str, Any]:
        """Return a resize's filter and compat."""
        resample = self["resample"] if resample is None else resample
        resample = 2 if resample is None else resample
        if resample not in range(len(_FILTERS)):
            self.refuse(f"resample is {resample!r}; it must be a whole number from 0 to 5")
        filter = _FILTERS[int(resample)]
        if filter == "nearest" and not self.is_pil:
            self.inexact("resample is 0, and torchvision's nearest-exact breaks ties its own way")
        is_pillows = self.is_pil or filter == "nearest"
        return {"filter": filter, "compat": "pillow" if is_pillows else "torchvision_tensor"}

    def add(self, step: Step) -> None:
        if self.is_float and isinstance(step, (op.Resize, op.ResizeByRule)):
            self.inexact("it resizes floats, which PyTorch sums in an order of the processor's own")
        super().add(step)

    def resize_to(self, size: Any, **more: Any) -> None:
        self.add(op.Resize(size, **self.sampling(), **more))

    def resize_by(self, rule: Any, size: Any = None, **more: Any) -> None:
        self.add(
            op.ResizeByRule(rule, size, **(more if "filter" in more else self.sampling() | more))
        )

    def resize(self, multiple: int = 1, **more: Any) -> None:
        """Add the resize that a back end makes of `size`, if `do_resize` is on."""
        if not self["do_resize"]:
            return
        if self.has_sides("shortest_edge", "longest_edge"):
            side, longest = self.sides("shortest_edge", "longest_edge")
            self.resize_by("detr", side, max_size=longest, multiple=multiple, **more)
        elif self.has_sides("max_height", "max_width"):
            box = self.sides("max_height", "max_width")
            self.resize_by("within", box, multiple=multiple, **more)
        elif not self.has_sides("shortest_edge"):
            self.resize_to([-(-side // multiple) * multiple for side in self.box()], **more)
        elif multiple == 1:
            self.resize_to(self.sides("shortest_edge"), **more)
        else:
            self.resize_by("detr", self.sides("shortest_edge"), multiple=multiple, **more)

    def crop_to(self, size: Any) -> None:
        self.add(op.CenterCrop(size, "floor" if self.is_pil else "truncate"))

    def crop(self) -> None:
        """Add the centre crop, if `do_center_crop` is on."""
        if self["do_center_crop"]:
            self.crop_to(self.box("crop_size"))

    def pad_to_square(self, colour: Any) -> None:
        self.add(op.PadToMultiple(square=True, center=True, fill=colour))

    def mean_colour(self) -> tuple[int, ...]:
        return tuple(int(each * 255) for each in as_tuple(self["image_mean"]))

    def pad_batch(self, mask: str = "") -> None:
        """Have the outputs padded to `pad_size`, or else to the batch's largest."""
        size = None if self["pad_size"] is None else self.box("pad_size")
        self.outputs |= {"pad": size is None, "pad_size": size, "mask": mask}

    def rescale(self) -> None:
        """Multiply by `rescale_factor`, if `do_rescale` is on."""
        if not self["do_rescale"] or self._dtype == "uint8":
            return
        factor = self.number("rescale_factor")
        if factor == 1 / 255:
            self.to_float("pillow" if self.is_pil else "torchvision_tensor")
            return
        if self.is_pil:  # It multiplies in float64. One division of whole numbers rounds alike.
            top, bottom = Fraction(factor).limit_denominator(1 << 16).as_integer_ratio()
            levels = np.arange(256)
            ours = (levels * top).astype(np.float32) / np.float32(bottom)
            if not np.array_equal(ours, (levels * factor).astype(np.float32)):
                self.inexact(f"rescale_factor is {factor!r}, which is used in float64")
                top, bottom = factor, 1
            self.add(op.ToTensor(0, bottom, "hwc", factor=top))
        else:
            self.add(op.ToTensor(layout="hwc", factor=factor))
        self.is_float = True

    def shift_and_divide(self, mean: Any, std: Any) -> None:
        if self._dtype != "uint8":
            self.to_float("pillow" if self.is_pil else "huggingface", scale=False)
            self.normalise(mean, std)

    def as_floats(self) -> None:
        """Convert bytes that were neither rescaled nor normalised."""
        if self._dtype != "uint8":
            self.to_float("pillow", scale=False)

    def normalize(self) -> None:
        """Normalise, if `do_normalize` is on."""
        if self["do_normalize"]:
            self.shift_and_divide(self["image_mean"], self["image_std"])

    def values(self) -> None:
        """Rescale and normalise. The torchvision back end scales the mean and the std instead."""
        is_fused = all([self["do_rescale"], self["do_normalize"]]) and not self.is_pil
        if not is_fused or self._dtype == "uint8":
            self.rescale()
            self.normalize()
        elif (factor := self.number("rescale_factor")) == 1 / 255:
            self.to_float("huggingface")
            self.normalise(self["image_mean"], self["image_std"])
        else:
            mean, std = (np.array(self[name], np.float32) for name in ("image_mean", "image_std"))
            unit = np.float32(1 / factor)
            self.shift_and_divide((mean * unit).tolist(), (std * unit).tolist())

    def finished(self, inert: Iterable[str]) -> list[Step]:
        """Return the steps before `Outputs`, or refuse a setting that is on and was not read."""
        self._honoured.update(inert)
        for name, value in self._settings.items():
            is_off = value is None or value is False or (type(value) is int and value == 0)
            is_usual = value in (None, "channels_first") if name == "data_format" else is_off
            is_other = name.startswith("_") or name.endswith(("_token", "_token_id"))
            if not (name in self._honoured or is_other or is_usual):
                self.refuse(
                    f"{name} is {value!r}, which has no counterpart in Pixlane; "
                    "if the pictures do not depend on it, set it to None"
                )
        if self._dtype not in ("uint8", "float32"):
            self.as_floats()
            self.narrow(self._dtype)
        return self.finish()
