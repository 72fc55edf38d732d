"""What the importers share: a list of steps in the making, and the rules for refusing."""

import importlib
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, NoReturn, cast

from . import _operators as op
from ._errors import InvalidArgument
from ._step import Step, every_step

_BORDERS: dict[str, Any] = {
    "constant": "constant",
    "edge": "replicate",
    "symmetric": "reflect",
    "reflect": "reflect101",
}
_RESIZES = (
    op.Resize,
    op.RandomResizedCrop,
    op.RandomResize,
    op.RandomShortestSize,
    op.ScaleJitter,
    op.ResizeByRule,
    op.Tiles,
)
_HOLDERS = (op.RandomApply, op.RandomChoice, op.RandomOrder)
_AFTER_TENSOR = (
    op.RandomErasing,
    op.MaskOptions,
    op.SanitizeBoundingBoxes,
    op.MixUp,
    op.CutMix,
    *_HOLDERS,
)


def choice(name: str, value: Any, allowed: Sequence[str]) -> None:
    """Raise unless `value` is one of the words allowed."""
    if not isinstance(value, str) or value not in allowed:
        raise InvalidArgument(f"{name} is {value!r}; it must be {' or '.join(map(repr, allowed))}")


def is_older_than(release: tuple[int, ...], module: str, distribution: str) -> bool:
    """Return whether a library is installed in a release before this one, without importing it."""
    version = getattr(sys.modules.get(module), "__version__", None)
    if version is None:
        metadata = importlib.import_module("importlib.metadata")  # It is slow to import.
        try:
            version = metadata.version(distribution)
        except metadata.PackageNotFoundError:
            return False
    return tuple(map(int, re.findall(r"\d+", version))) < release


def varies(*ranges: Iterable[float] | None) -> bool:
    """Return whether any of these ranges holds more than one number."""
    return any(len(set(each)) > 1 for each in ranges if each is not None)


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Return a number, or the numbers of a list or a tensor, as a tuple."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(value) if isinstance(value, (list, tuple)) else (value,)


class Draft:
    """Steps so far, and what the stock code holds at this point.

    Tensors keep their channels last while steps are added, so that any step can follow.

    Attributes:
        framework: The module whose tensors the stock code uses.
        form: "pil", "array" or "tensor".
        layout: The axes of the result, or None if it is a plain image.
        is_float: Whether the bytes have become float32.
        is_in_range: Whether values still run from black to white, 0 to 1 for floats.
        is_in_random_branch: Whether the steps that are being added run only for some samples.
    """

    framework = "torch"

    def __init__(self, form: str, decode: op.Decode, approximate: bool) -> None:
        self.steps: list[Step] = [decode]
        self.form = form
        self.layout: Literal["chw", "hwc"] | None = "chw" if form == "tensor" else None
        self.is_float = False
        self.is_in_range = True
        self.is_in_random_branch = False
        self._approximate = approximate

    def import_each(
        self,
        transforms: Iterable[Any],
        rule_for: Callable[[Any], Callable[[Any, Any], None] | None],
    ) -> None:
        """Call each transform's rule with this draft and the transform. Errors name it."""
        for number, transform in enumerate(transforms, 1):
            try:
                rule = rule_for(transform)
                if rule is None:
                    module = getattr(transform, "__module__", type(transform).__module__)
                    self.refuse(
                        f"it has no counterpart in Pixlane (it is from {module}); "
                        + self.advice_for_unknown()
                    )
                rule(self, transform)
            except InvalidArgument as error:
                name = getattr(transform, "__name__", type(transform).__name__)
                raise InvalidArgument(f"transform {number}, {name}: {error}") from None

    def advice_for_unknown(self) -> str:
        """Return what to do about a transform that has no rule."""
        return (
            "import only the transforms before it, and let the stock code run it and "
            f"all later ones on each `{self._result_in_stock_form()}`"
        )

    @staticmethod
    def refuse(reason: str) -> NoReturn:
        """Raise, for the transform that is being imported."""
        raise InvalidArgument(reason)

    def inexact(self, difference: str, *, is_random: bool = False) -> None:
        """Refuse a step that cannot give the stock code's bytes, unless that has been allowed.

        A step that draws at random never gives the same tensors, so it may round differently.
        """
        if not (self._approximate or is_random or self.is_in_random_branch):
            self.refuse(
                f"Pixlane would not give the same tensors, because {difference}; "
                "pass approximate=True to accept the nearest step"
            )

    @staticmethod
    def for_installed_pillow(step: Step) -> Step:
        """Return a step that resizes as Pillow does with the release that is installed."""
        is_pillows = isinstance(step, _RESIZES) and step.compat == "pillow"
        if is_pillows and is_older_than((13,), "PIL", "pillow"):
            return replace(step, compat="pillow12")  # type: ignore[call-arg]
        return step

    def add(self, step: Step) -> None:
        """Add a step."""
        self._refuse_if_narrowed()
        self.steps.append(self.for_installed_pillow(step))

    def require_range(self) -> None:
        """Refuse a step that the stock code clamps, unless the values run from black to white."""
        if not self.is_in_range:
            self.refuse(
                "the values are not from 0 to 1 here, so the stock code would clamp them and "
                "Pixlane might not; put it before the normalising"
            )

    def jitter(self, *ranges: Any) -> None:
        """Add a jitter of brightness, contrast, saturation and hue."""
        if any(ranges):
            self.require_range()
        self.add(op.ColorJitter(*(each or 0 for each in ranges)))

    def pad(self, padding: Any, fill: Any, mode: str) -> None:
        """Add a border, given as torchvision and PaddlePaddle give it."""
        left, top, right, bottom = (as_tuple(padding) * 4)[:4]
        self.add(op.Pad(top, bottom, left, right, _BORDERS[mode], fill))

    def to_float(self, compat: Any, *, scale: bool = True) -> None:
        """Convert bytes to float32, unless they are that already."""
        self._refuse_if_narrowed()
        if not self.is_float:
            self.add(op.ToTensor(layout="hwc", compat=compat, scale=scale))
            self.is_in_range = scale
        self.is_float = True

    def normalise(self, mean: Any, std: Any) -> None:
        """Normalise floats, in the step that made them if that has done nothing else."""
        self.is_in_range = False
        # The frameworks spread gray over as many channels as there are means.
        grays = [i for i, step in enumerate(self.steps) if isinstance(step, op.Grayscale)]
        later = every_step(self.steps[grays[-1] :] if grays else [])
        is_still_gray = grays and not any(isinstance(step, op.Lambda) for step in later)
        if is_still_gray and max(len(as_tuple(mean)), len(as_tuple(std))) == 3:
            self.steps[grays[-1]] = replace(cast(op.Grayscale, self.steps[grays[-1]]), channels=3)
        last = self._last_tensor()
        if last is not None and (last.mean, last.std, last.dtype) == (0, 1, "float32"):
            self.steps[-1] = replace(last, mean=mean, std=std)
        else:
            self.add(op.ToTensor(mean, std, "hwc"))

    def narrow(self, dtype: Any) -> None:
        """Round floats to 16 bits."""
        last = self._last_tensor()
        if last is not None and last.dtype == "float32":
            self.steps[-1] = replace(last, dtype=dtype)
        else:
            self.add(op.ToTensor(layout="hwc", dtype=dtype))

    def finish(self) -> list[Step]:
        """Return the steps, with the last conversion arranging the axes."""
        if self.layout is None:
            return self.steps
        place = len(self.steps) - 1
        while all(isinstance(each, _AFTER_TENSOR) for each in every_step([self.steps[place]])):
            place -= 1
        step = self.steps[place]
        if isinstance(step, (op.ToTensor, op.Lambda)):
            self.steps[place] = replace(step, layout=self.layout)
        else:
            dtype: Any = "float32" if self.is_float else "uint8"
            self.steps.insert(place + 1, op.ToTensor(layout=self.layout, dtype=dtype))
        return self.steps

    def _result_in_stock_form(self) -> str:
        """Return the code that makes the steps' result into what the stock code holds here."""
        return {
            "pil": "PIL.Image.fromarray(result)",
            "array": "result",
            "tensor": f"{self.framework}.from_dlpack(result)",
        }[self.form]

    def _refuse_if_narrowed(self) -> None:
        last = self._last_tensor()
        if last is not None and last.dtype != "float32":
            self.refuse(f"it follows a conversion to {last.dtype}, which must come last")

    def _last_tensor(self) -> op.ToTensor | None:
        last = self.steps[-1] if self.steps else None
        return last if isinstance(last, op.ToTensor) else None
