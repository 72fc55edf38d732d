"""From a processor, or its configuration, to steps."""

from dataclasses import dataclass, replace
from typing import Any

from .. import _from_torchvision
from .. import _operators as op
from .._draft import choice
from .._errors import InvalidArgument
from .._step import Step
from . import settings as found
from .draft import ProcessorDraft
from .processors import PROCESSORS, Build

TIMM = "TimmWrapper"
# Their code is from before the back ends, and uses Pillow.
_ALWAYS_PIL = (TIMM, "Emu3", "VideoLlava", "Vivit")
_DTYPES = ("float32", "float16", "bfloat16", "uint8")


@dataclass(frozen=True)
class Recipe:
    """A processor's steps, and whether they give its own bytes in float32."""

    steps: list[Step]
    outputs: op.Outputs
    is_exact: bool = True

    def for_pipeline(self) -> list[Step]:
        """Return the steps, with `outputs` unless one plain image is all that is made."""
        is_cut = any(isinstance(step, (op.Tiles, op.Patches)) for step in self.steps)
        is_plain = self.outputs == op.Outputs() and not is_cut
        return self.steps if is_plain else [*self.steps, self.outputs]


def dtype_name(dtype: Any) -> str:
    """Return the name of one of the results' types, which may be given as NumPy's or PyTorch's."""
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    choice("dtype", name, _DTYPES)
    return name


def check_known(kind: str) -> None:
    if kind not in PROCESSORS and kind != TIMM:
        raise InvalidArgument(
            f"it is for {kind}ImageProcessor, which has no counterpart in Pixlane"
        )


def backend_of(stock: Any, kind: str, asked: str | None) -> str:
    """Return a processor's back end, which must be the one that was asked for, if any was."""
    own = "pil" if kind in _ALWAYS_PIL else getattr(stock, "backend", asked or "torchvision")
    if asked is not None and asked != own and kind not in _ALWAYS_PIL:
        raise InvalidArgument(f"backend is {asked!r}, but the processor's own is {own!r}")
    return own


def recipe_of(
    kind: str,
    settings: dict[str, Any],
    backend: str,
    approximate: bool,
    dtype: str,
    build: Build | None = None,
) -> Recipe:
    """Return the recipe for all of a class's settings."""
    check_known(kind)
    draft = ProcessorDraft(settings, backend, approximate, dtype)
    try:
        (build or PROCESSORS[kind].build)(draft)
    except (TypeError, AttributeError) as error:
        raise InvalidArgument(f"a setting is of the wrong kind: {error}") from None
    steps = draft.finished(PROCESSORS[kind].inert.split())
    return Recipe(steps, op.Outputs(**draft.outputs), draft.is_exact)


def timm_recipe(stock: Any, approximate: bool, dtype: Any) -> Recipe:
    """Return the recipe of timm's wrapper, whose settings are torchvision's transforms."""
    steps, _ = _from_torchvision.steps_for(stock.val_transforms, "pil", approximate, False, False)
    *between, last = steps[1:]
    if not isinstance(last, op.ToTensor):
        raise InvalidArgument("its transforms do not end in a tensor")
    last = op.ToTensor(dtype="uint8") if dtype == "uint8" else replace(last, dtype=dtype)
    return Recipe([op.Decode("rgb"), *between, last], op.Outputs())


def stock_and_name(source: Any, backend: str | None) -> tuple[Any, str]:
    """Return the processor of Transformers that a user means, and what errors call it."""
    if hasattr(source, "to_dict"):
        stock = getattr(source, "image_processor", source)
        return stock, type(stock).__name__
    config, path = found.config_of(source)
    name = str(path or "the configuration")
    try:
        check_known(kind := found.class_in(config, path))
        own = "torchvision" if kind in _ALWAYS_PIL else backend or "torchvision"
        return found.stock_from(kind, config, own), name
    except InvalidArgument as error:
        raise InvalidArgument(f"{name}: {error}") from None


def recipe_without_transformers(
    source: Any, backend: str | None, approximate: bool, dtype: str
) -> Recipe | None:
    """Return the recipe if the class is one whose defaults are known."""
    is_object = hasattr(source, "to_dict")
    stock = getattr(source, "image_processor", source)
    config, path = (stock.to_dict(), None) if is_object else found.config_of(source)
    try:
        kind = found.class_of(stock) if is_object else found.class_in(config, path)
        if kind not in found.DEFAULTS:
            return None
        own = backend_of(stock, kind, backend)
        return recipe_of(kind, found.settings_in(kind, config), own, approximate, dtype)
    except InvalidArgument as error:
        raise InvalidArgument(f"{path or 'the configuration'}: {error}") from None
