"""Contact sheets that show what a pipeline does."""

import colorsys
import pathlib
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _operators as op
from ._batch import Batch
from ._devices import to_numpy
from ._errors import InvalidArgument, whole_number
from ._files import write
from ._step import Step
from ._stock_call import channels_last, tensor_kind
from ._types import ONE_SOURCE, Array

if TYPE_CHECKING:
    from ._pipeline import Pipeline

_GAP = 4
_PAPER = 255
# Steps of the golden angle keep neighbouring numbers' colours far apart.
_COLOURS = 255 * np.array([colorsys.hsv_to_rgb(0.381966 * i % 1, 0.9, 1) for i in range(256)])


class Picture(np.ndarray[Any, np.dtype[np.uint8]]):
    """An RGB image that notebooks show as a picture."""

    def _repr_png_(self) -> bytes | None:
        if self.ndim != 3 or self.shape[2] != 3 or self.dtype != np.uint8 or self.size == 0:
            return None  # Arithmetic and indexing keep the class.
        with tempfile.TemporaryDirectory() as folder:
            file = pathlib.Path(folder, "picture.png")
            write(file, np.asarray(self))
            return file.read_bytes()


def test_card() -> Array:
    """Return a picture on which changes of geometry, colour and sharpness all show."""
    y, x = np.mgrid[0:1:375j, 0:1:500j]
    card = np.dstack([40 + 190 * x, 40 + 170 * y, 220 - 150 * x])
    card[(np.floor(x * 20) + np.floor(y * 15)) % 2 == 0] *= 0.85
    card[np.hypot((x - 0.72) * 4 / 3, y - 0.3) < 0.16] = (250, 215, 60)
    stem = (abs(x - 0.25) < 0.04) & (abs(y - 0.55) < 0.3)
    arms = (x > 0.25) & (x < 0.75 - y / 2) & (abs(abs(y - 0.42) - 0.12) < 0.05)
    card[stem | arms] = 245
    return card.astype(np.uint8)


def _lines(steps: Sequence[Step]) -> list[list[Step]]:
    """Return the steps that each view goes through."""
    for place, step in enumerate(steps):
        if isinstance(step, op.Views):
            return [[*steps[:place], *view, *steps[place + 1 :]] for view in step.views]
    return [list(steps)]


def _as_picture(result: Any, steps: Sequence[Step]) -> Array:
    """Undo the steps' normalising, and return RGB floats from 0 to 255."""
    pixels = to_numpy(result)
    if pixels.dtype.kind == "V":  # bfloat16 is the upper half of a float32.
        pixels = (pixels.view(np.uint16, np.ndarray).astype(np.uint32) << 16).view(np.float32)
    if pixels.ndim < 2 or pixels.dtype.itemsize > 4:
        raise InvalidArgument("the pipeline's results are measures, which have no picture")
    if any(getattr(step, "layout", None) == "chw" for step in steps):
        pixels = pixels.transpose(1, 2, 0)
    values: Array = np.atleast_3d(pixels).astype(np.float32)
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "ui" else 1
    tensors = [step for step in steps if isinstance(step, op.ToTensor) and step.dtype != "uint8"]
    for step in reversed(tensors):
        values = values * np.array(step.std, np.float32) + np.array(step.mean, np.float32)
        white = 1 if step.scale else 255
    colours = values[..., :3] if values.shape[2] >= 3 else values[..., :1].repeat(3, axis=2)
    return np.asarray(np.nan_to_num(colours * (255 / white)).clip(0, 255))


def _tint(picture: Array, masks: Array, numbers: Any) -> None:
    """Colour a mask by its values, or each of several masks by its number."""
    for mask, number in zip(masks, numbers, strict=False) if masks.ndim == 3 else [(masks, None)]:
        inside = mask != 0
        index = mask[inside].astype(np.int64) if number is None else number + 1
        picture[inside] = (picture[inside] + _COLOURS[index % 256]) / 2


def _cell(picture: Array, size: int, masks: Any, boxes: Any, kept: Any, points: Any) -> Array:
    if masks is not None:
        masks = to_numpy(masks)
        _tint(picture, masks, kept if kept is not None and len(kept) == len(masks) else range(4096))
    scale = size / max(picture.shape[:2])
    height, width = (max(round(side * scale), 1) for side in picture.shape[:2])
    cell: Array = op.resize(picture.round().astype(np.uint8), (height, width))
    for box, number in zip(boxes, kept, strict=True) if boxes is not None else ():
        left, top, right, bottom = (box * scale).round().astype(int)
        inside = cell[top + 2 : max(bottom - 2, 0), left + 2 : max(right - 2, 0)]
        original = inside.copy()
        cell[top:bottom, left:right] = _COLOURS[(number + 1) % 256]
        inside[...] = original
    for x, y in (points * scale).round().astype(int) if points is not None else ():
        for reach, gray in ((3, 0), (2, 255)):
            cell[max(y - reach, 0) : max(y + reach, 0), max(x - reach, 0) : max(x + reach, 0)] = (
                gray
            )
    return cell


def _columns(batch: Batch, steps: Sequence[Step], size: int) -> list[list[Array]]:
    """Return a column of pictures for each view, with the targets drawn."""
    has_views = any(isinstance(step, op.Views) for step in steps)
    columns = []
    for view, line in enumerate(_lines(steps)):
        column = []
        for row in range(len(batch)):
            image, masks, boxes, kept, points, visible = (
                None if values is None else (values[view] if has_views else values)[row]
                for values in (
                    batch.images,
                    batch.masks,
                    batch.boxes,
                    batch.kept,
                    batch.keypoints,
                    batch.visible,
                )
            )
            shown = None if points is None else points[visible][:, :2]
            column.append(_cell(_as_picture(image, line), size, masks, boxes, kept, shown))
        columns.append(column)
    return columns


def _sheet(columns: list[list[Array]], size: int) -> Picture:
    """Return the pictures in a grid, each in the middle of a square."""
    pitch = size + _GAP
    sheet = np.full(
        (len(columns[0]) * pitch + _GAP, len(columns) * pitch + _GAP, 3), _PAPER, np.uint8
    )
    for across, column in enumerate(columns):
        for down, cell in enumerate(column):
            height, width = cell.shape[:2]
            top = down * pitch + _GAP + (size - height) // 2
            left = across * pitch + _GAP + (size - width) // 2
            sheet[top : top + height, left : left + width] = cell
    return sheet.view(Picture)


def contact_sheet(
    pipeline: "Pipeline", sources: Any, draws: int, size: int, targets: dict[str, Any]
) -> Picture:
    """Do what `Pipeline.preview` does."""
    draws, size = whole_number("draws", draws, 1, 256), whole_number("size", size, 8, 4096)
    is_one = isinstance(sources, ONE_SOURCE) or hasattr(sources, "getbands")
    if is_one or getattr(sources, "ndim", 0) in (2, 3):
        sources, targets = [sources], {name: [each] for name, each in targets.items()}
    sources = [each.read() if hasattr(each, "read") else each for each in sources]
    if not sources:
        raise InvalidArgument("there are no sources to show")
    if any(isinstance(step, op.Outputs) for step in pipeline.steps):
        raise InvalidArgument(
            "Outputs makes no pictures; preview the steps before it, or before Tiles or Patches"
        )
    plain = [channels_last(s) if pipeline._import and tensor_kind(s) else s for s in sources]
    reader = type(pipeline)([s for s in pipeline.steps if isinstance(s, op.Decode)], seed=0)
    columns = _columns(reader.batch(plain, **targets), (), size)
    if pipeline._native.works_on_batches() and "boxes" not in targets:
        targets.setdefault("labels", [0] * len(sources))
    for epoch in range(draws):
        batch = pipeline.batch(sources, indices=range(len(sources)), epoch=epoch, **targets)
        columns += _columns(batch, pipeline.steps, size)
    return _sheet(columns, size)
