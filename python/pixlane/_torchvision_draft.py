"""What the stock code holds at each point of an import from torchvision or timm."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias, cast

from . import _operators as op
from ._draft import Draft, as_tuple
from ._step import Step
from ._stock_call import StockFunction, StockResults, type_name


def is_v2(transform: Any) -> bool:
    """Return whether it is one of torchvision's second set of transforms, or derives from one."""
    return any(".transforms.v2" in kind.__module__ for kind in type(transform).__mro__)


def filter_of(mode: Any) -> Any:
    """Return the name of one of torchvision's or Pillow's interpolations."""
    if isinstance(mode, int):
        return ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")[mode]
    return getattr(mode, "value", mode)


def _entry(table: dict[Any, Any], names: list[str]) -> Any:
    """Return what a v2 dictionary, whose keys are classes, has for the first of these."""
    by_name = {key if isinstance(key, str) else type_name(key): table[key] for key in table}
    return next((by_name[name] for name in [*names, "others"] if name in by_name), None)


class TorchvisionDraft(Draft):
    """A draft that knows torchvision's two arithmetics, and what its v2 does to targets.

    `input` is "pil", or one of `TENSOR_KINDS`.
    """

    def __init__(self, input: str, approximate: bool) -> None:
        # Neither Image.open nor decode_image applies EXIF orientation.
        decode = op.Decode("rgb", orient=False, files_only=True)
        super().__init__("pil" if input == "pil" else "tensor", decode, approximate)
        self.is_float = input.endswith("float")
        self._input_form = "wrapped" if input.startswith("wrapped") else "tensor"
        self.results = StockResults("pil" if input == "pil" else None)
        self._mask_options = op.MaskOptions()
        self.follows_python_step = False  # The importer sets it for each transform.

    @contextlib.contextmanager
    def branch(self, *, is_random: bool) -> Iterator[list[Step]]:
        """Collect the steps that are added meanwhile, for a step that holds them."""
        outer, before = self.steps, (self.form, self.is_float, self.is_in_range)
        options, was_random = self._mask_options, self.is_in_random_branch
        held: list[Step] = []
        self.steps = held
        self.is_in_random_branch |= is_random
        try:
            yield held
            self._set_mask_options(options)
        finally:
            self.steps, self.is_in_random_branch = outer, was_random
        if (self.form, self.is_float, self.is_in_range) != before:
            self.refuse("a transform that it holds converts or normalises the image")

    def _set_mask_options(self, options: op.MaskOptions) -> None:
        if options != self._mask_options:
            self.steps.append(options)
        self._mask_options = options

    def for_image(self, table: dict[Any, Any]) -> Any:
        """Return the image's entry in a dictionary of fills or types."""
        names = {
            "pil": ["PIL.Image"],
            "tensor": ["torch.Tensor"],
            "wrapped": ["torchvision.Image"],
        }
        return _entry(table, names[self.results.image or self._input_form])

    def values(self, value: Any) -> Any:
        """Return a fill as the image's type holds it."""
        values = as_tuple(0 if value is None else value)
        return values if self.is_float else tuple(map(int, values))

    def fill(self, transform: Any) -> Any:
        """Return a transform's fill for the image, and give masks theirs."""
        fill = for_masks = transform.fill
        if isinstance(fill, dict):
            fill, for_masks = self.for_image(fill), _entry(fill, ["torchvision.Mask"])
        if is_v2(transform):
            self.fill_masks_with(int(for_masks) if isinstance(for_masks, (int, float)) else 0)
        return self.values(fill)

    def fill_masks_with(self, value: int) -> None:
        """Set what masks get where the next step fills."""
        self._set_mask_options(replace(self._mask_options, fill=value))

    def resampling(self, transform: Any, *, is_random: bool = False) -> dict[str, Any]:
        """Return the filter and compat that resize as `transform` does."""
        filter = filter_of(transform.interpolation)
        if is_v2(transform):  # Its masks are tensors, even beside a PIL image.
            is_other = filter == "nearest" and self.form == "pil"
            compat: Any = "torchvision_tensor" if is_other else None
            self._set_mask_options(replace(self._mask_options, compat=compat))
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
        elif filter != "nearest" and not is_v2(transform):
            self.inexact("v1 resizes tensors through floats, unlike v2", is_random=is_random)
        return {"filter": filter, "compat": "torchvision_tensor"}

    def as_on_pil(self, is_random: bool) -> None:
        """Allow a step that has the arithmetic of PIL images."""
        if self.form != "pil":
            self.inexact("torchvision has other arithmetic for tensors", is_random=is_random)

    def on_bytes(self) -> None:
        """Refuse a step that works only on uint8."""
        if self.is_float:
            self.refuse(
                "it has a counterpart only for uint8; put it before the conversion to floats"
            )

    def keep(self, transform: Any) -> None:
        """Add a transform as a Python step."""
        if not callable(transform):
            self.refuse("it is not a function")
        before = self._take_python_step().transforms if self.follows_python_step else ()
        form = self.results.image or self._input_form
        dtype = "float32" if self.is_float else "uint8"
        self.add(op.Lambda(StockFunction((*before, transform), form, dtype)))

    def expect_of_python_step(self, dtype: str | None) -> None:
        """Say what type the last step, a Python step, must return."""
        self.add(op.Lambda(replace(self._take_python_step(), dtype=dtype)))

    def _take_python_step(self) -> StockFunction:
        return cast(StockFunction, cast(op.Lambda, self.steps.pop()).function)

    def pil_to_tensor(self, _: Any) -> None:
        """Follow the stock code from a PIL image to a tensor."""
        if self.form == "pil":
            self.results.image = "tensor"
        self.form, self.layout = "tensor", "chw"

    def to_image(self, t: Any) -> None:
        """Import ``ToImage``."""
        self.pil_to_tensor(t)
        self.results.image = "wrapped"

    def to_pure_tensor(self, _: Any) -> None:
        """Import ``ToPureTensor``."""
        self.results.is_pure = True
        if self.form != "pil":
            self.results.image = "tensor"

    def to_tensor(self, t: Any) -> None:
        """Import ``ToTensor``."""
        if self.form == "pil":
            self.to_float("pillow")
        elif type_name(type(t)) == "torchvision.ToTensor" and not is_v2(t):
            self.refuse("it takes a PIL image, but here the image is a tensor")
        self.pil_to_tensor(t)

    def to_pil_image(self, t: Any) -> None:
        """Import ``ToPILImage``."""
        if self.is_float or t.mode is not None:
            self.refuse("it has a counterpart only for uint8 images, and with no mode")
        self.form, self.layout, self.results.image = "pil", None, "pil"

    def to_dtype(self, t: Any) -> None:
        """Import ``ToDtype`` or ``ConvertImageDtype``."""
        wanted = t.dtype
        if isinstance(wanted, dict):
            for key, each in wanted.items():
                name = str(getattr(key, "__name__", key))
                if each is not None or name not in self.results.dtypes:
                    self.results.dtypes[name] = str(each).removeprefix("torch.")
            if (wanted := self.for_image(wanted)) is None:
                return
        dtype = str(wanted).removeprefix("torch.")
        if self.form == "pil":
            self.refuse(
                "it converts only tensors, but here the image is a PIL image; "
                "if the stock code was fed tensors, pass input='tensor'"
            )
        if dtype == "float32":
            compat = "torchvision_tensor" if is_v2(t) else "pillow"
            self.to_float(compat, scale=getattr(t, "scale", True))
        elif dtype in ("float16", "bfloat16") and self.is_float:
            self.narrow(dtype)
        elif dtype != "uint8" or self.is_float:
            self.refuse(
                f"dtype is {wanted}; bytes can become float32, and that float16 or bfloat16"
            )

    def normalize(self, t: Any) -> None:
        """Import ``Normalize``. A Python step before it must have made floats."""
        if self.follows_python_step and self.form != "pil":
            self.expect_of_python_step("float32")
        elif not self.is_float:
            self.refuse("it needs floats, so ToTensor or ToDtype must come before it")
        self.is_float = True
        self.normalise(as_tuple(t.mean), as_tuple(t.std))

    def rgb(self, _: Any) -> None:
        """Import ``RGB``."""
        if len(self.steps) != 1 or not isinstance(self.steps[0], op.Decode):
            self.refuse("it must come first")
        self.steps[0] = replace(self.steps[0], files_only=False)


Rule: TypeAlias = Callable[[TorchvisionDraft, Any], None]
