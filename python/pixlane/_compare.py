"""Checking a pipeline against the stock code that it replaces, on a user's own pictures."""

import base64
import copy
import importlib
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _core
from . import _operators as op
from ._arrays import BFLOAT16, bfloat16_as_bits
from ._devices import to_numpy
from ._errors import Error, InvalidArgument
from ._pipeline import Pipeline
from ._step import Step
from ._types import ONE_SOURCE, Array

# The methods of Transformers' processors whose images are watched.
_WATCHED = ("resize", "center_crop", "rescale", "normalize", "rescale_and_normalize")


@dataclass(frozen=True)
class Difference:
    """How the results for one source differ.

    Attributes:
        key: The source's path, or else its position.
        step: The first step whose result the stock code never has, if that can be told.
        reason: What differs, at that step if possible, and by how much.
        largest: The largest difference between the final values, if they can be compared.
    """

    __module__ = "pixlane"

    key: str | int
    step: Step | None
    reason: str
    largest: float | None = None

    def __str__(self) -> str:
        """Return the source, the step and the reason."""
        name = self.key if isinstance(self.key, str) else f"source {self.key}"
        where = "" if self.step is None else f"{self.step!r} is the first step that differs: "
        return f"{name}: {where}{self.reason}"


@dataclass(frozen=True)
class Comparison:
    """What `compare` found.

    Attributes:
        compared: How many sources either side could read.
        differences: One for each of those whose results differ, or that only one side takes.
        refused: The keys of the sources that both sides refuse.
    """

    __module__ = "pixlane"

    compared: int
    differences: list[Difference]
    refused: list[str | int]

    @property
    def equal(self) -> bool:
        """Whether something was compared, and every shape, type and value was the same."""
        return self.compared > 0 and not self.differences

    def __bool__(self) -> bool:
        """Return `equal`."""
        return self.equal

    def __str__(self) -> str:
        """Return the counts, and the first few differences."""
        lines = [f"{self.compared - len(self.differences)} of {self.compared} results are equal."]
        if self.refused:
            lines[0] += f" Both sides refuse {len(self.refused)} more."
        lines += map(str, self.differences[:5])
        if sizes := [each.largest for each in self.differences if each.largest is not None]:
            lines.append(f"The final values differ by up to {max(sizes):.3g}.")
        return "\n".join(lines)


def _as_array(value: Any) -> Array:
    """NumPy has no bfloat16, so that becomes float32."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if str(value.dtype).endswith("bfloat16") else value
    array = to_numpy(value) if isinstance(value, _core.DeviceArray) else np.asarray(value)
    if array.dtype == BFLOAT16:
        return (bfloat16_as_bits(array).astype(np.uint32) << 16).view(np.float32)  # type: ignore[no-any-return]
    return array


def _how(ours: Array, theirs: Array) -> tuple[str, float | None] | None:
    """Return how two arrays differ, if they do, and by how much at most."""
    if ours.shape != theirs.shape:
        return f"its shape is {ours.shape}, and the stock code's is {theirs.shape}", None
    if ours.dtype != theirs.dtype:
        return f"its type is {ours.dtype}, and the stock code's is {theirs.dtype}", None
    differs = (ours != theirs) & ((ours == ours) | (theirs == theirs))  # NaN equals NaN.
    if not differs.any():
        return None
    largest = float(np.abs(ours[differs].astype(np.float64) - theirs[differs]).max())
    return f"{100 * differs.mean():.3g}% of its values differ, by up to {largest:.3g}", largest


def _final_difference(ours: Any, theirs: Any) -> tuple[str, float | None] | None:
    if isinstance(theirs, Mapping) and not isinstance(ours, Mapping):
        ours = {"pixel_values": _as_array(ours)[None]}
    if not isinstance(ours, Mapping):
        return _how(_as_array(ours), _as_array(theirs))
    theirs = theirs if isinstance(theirs, Mapping) else {next(iter(ours)): theirs}
    if set(ours) != set(theirs):
        return f"its outputs are {list(ours)}, and the stock code's are {list(theirs)}", None
    for name in ours:
        if how := _how(_as_array(ours[name]), _as_array(theirs[name])):
            return f"in {name}, {how[0]}", how[1]
    return None


def _images_in(value: Any) -> list[Array]:
    """Return each image of a result, with its channels last."""
    array = _as_array(value)
    if array.ndim > 3:
        return [image for each in array for image in _images_in(each)]
    if array.ndim < 3:
        return [array[..., None]] if array.ndim == 2 else []
    is_planar = array.shape[0] <= 4 < array.shape[2]
    return [(array.transpose(1, 2, 0) if is_planar else array).copy()]


def _stock_images(stock: Any, given: Any) -> list[Array]:
    """Return every image that the stock code is seen to have, in order."""
    seen: list[Array] = []
    if not hasattr(stock, "preprocess"):
        seen += _images_in(given)
        for transform in getattr(stock, "transforms", ()):
            seen += _images_in(given := transform(given))
        return seen

    def watched(method: Any) -> Any:
        def call(*arguments: Any, **named: Any) -> Any:
            seen.extend(_images_in(next(iter([*arguments, *named.values()]))))
            seen.extend(_images_in(result := method(*arguments, **named)))
            return result

        return call

    stock = copy.copy(stock)
    for name in filter(lambda name: hasattr(stock, name), _WATCHED):
        setattr(stock, name, watched(getattr(stock, name)))
    stock(given)
    return seen


def _own_images(pipe: Pipeline, source: Any) -> Iterator[tuple[Step, list[Array] | None]]:
    """Yield each step with the images so far. Patches only move values, so they are left out."""
    steps = [each for each in pipe.steps if not isinstance(each, (op.Patches, op.Outputs))]
    if not (steps and isinstance(steps[0], op.Decode)):
        steps.insert(0, op.Decode("auto"))
    for count, step in enumerate(steps, 1):
        so_far = steps[:count]
        if any(isinstance(each, op.Tiles) for each in so_far):
            so_far.append(op.Outputs(concatenate=True))
        try:
            result = Pipeline(so_far, device=pipe.device)(source)
        except InvalidArgument:  # The tiles are of several sizes until a later step.
            yield step, None
            continue
        yield step, _images_in(result["pixel_values"] if isinstance(result, dict) else result)


def _first_step(pipe: Pipeline, source: Any, seen: list[Array]) -> tuple[Step | None, str | None]:
    """Return the step after the last one whose result was seen, and how its own result differs."""
    suspect: Step | None = None
    unseen: Array | None = None
    matched = -1
    for step, images in _own_images(pipe, source):
        places = [
            next((i for i, s in enumerate(seen) if not _how(own, s)), -1) for own in images or ()
        ]
        if places and -1 not in places:
            suspect, unseen, matched = None, None, min(places)
        elif suspect is None:
            suspect, unseen = step, images[places.index(-1)] if images else None
    if suspect is None:
        later = (each for each in pipe.steps if isinstance(each, (op.Patches, op.Outputs)))
        return next(later, None), None
    hows = [] if unseen is None else [_how(unseen, each) for each in seen[matched + 1 :]]
    nearest = min(filter(None, hows), key=lambda how: how[1] or np.inf, default=None)
    return suspect, nearest and nearest[0]


def _for_stock(stock: Any, source: Any) -> Any:
    is_path, is_bytes = isinstance(source, (str, os.PathLike)), isinstance(source, bytes)
    if not (is_path or is_bytes):
        return source
    if hasattr(stock, "preprocess") and not hasattr(stock, "val_transforms"):
        return os.fspath(source) if is_path else base64.b64encode(source).decode()
    with importlib.import_module("PIL.Image").open(
        source if is_path else io.BytesIO(source)
    ) as file:
        return file.convert("RGB")


def _listed(sources: Any) -> list[Any]:
    if isinstance(sources, (str, os.PathLike)) and os.path.isdir(sources):
        index = _core.SampleIndex([sources], None, [], False, True)
        return [os.fsdecode(place[0]) for place in index.places(0, index.size())]
    is_one = isinstance(sources, ONE_SOURCE) or getattr(sources, "ndim", 4) < 4
    return [sources] if is_one or not isinstance(sources, Iterable) else list(sources)


def _attempt(work: Callable[[], Any]) -> tuple[Any, Exception | None]:
    try:
        return work(), None
    except Exception as error:
        return None, error


def compare(
    pipe: Any, stock: Any, sources: Any, *, read: Callable[[Any], Any] | None = None
) -> Comparison:
    """Run a pipeline and the stock code on each source, and report where they differ.

    Args:
        pipe: A `Pipeline` with no random steps, or a `pixlane.huggingface.ImageProcessor`.
        stock: A ``Compose``, an image processor of Transformers, or any function of an image. Only
            the first two show their own steps.
        sources: Paths, encoded bytes or images; or a folder.
        read: Makes of a source what the stock code takes. By default a file goes to a processor as
            it is, and to anything else as an RGB image of Pillow's, as in ``ImageFolder``.
    """
    pipeline = getattr(pipe, "pipeline", pipe)
    if not isinstance(pipeline, Pipeline) or not callable(
        stock := getattr(stock, "image_processor", stock)
    ):
        raise InvalidArgument("compare takes a pipeline, then the stock code, then the sources")
    stock = getattr(stock, "_stock", stock)  # It may have been replaced already.
    if pipeline._native.is_random():
        raise InvalidArgument(
            "the pipeline has random steps or functions, and the stock code draws other numbers; "
            "compare the steps for evaluation instead"
        )
    if not (listed := _listed(sources)):
        raise InvalidArgument("there are no sources to compare on")
    as_tensors = {"return_tensors": "pt"} if hasattr(stock, "preprocess") else {}
    as_own = {} if pipe is pipeline else {"return_tensors": "pt"}

    def given(source: Any) -> Any:
        return read(source) if read else _for_stock(stock, source)

    def difference(key: str | int, source: Any) -> Difference | Exception | None:
        ours, own_error = _attempt(lambda: pipe(source, **as_own))
        theirs, error = _attempt(lambda: stock(given(source), **as_tensors))
        if own_error and error:
            return error
        if own_error or error:
            return Difference(
                key,
                None,
                f"only {'the stock code' if error else 'Pixlane'} fails: {error or own_error}",
            )
        if (how := _final_difference(ours, theirs)) is None:
            return None
        found = Difference(key, None, *how)
        if not (as_tensors or hasattr(stock, "transforms")):
            return found
        try:
            step, reason = _first_step(pipeline, source, _stock_images(stock, given(source)))
        except Error:
            return found
        return replace(found, step=step, reason=reason or found.reason)

    keys: list[str | int] = [
        os.fspath(s) if isinstance(s, (str, os.PathLike)) else i for i, s in enumerate(listed)
    ]
    found = list(map(difference, keys, listed))
    refused = [key for key, each in zip(keys, found, strict=True) if isinstance(each, Exception)]
    return Comparison(
        len(keys) - len(refused), [each for each in found if isinstance(each, Difference)], refused
    )
