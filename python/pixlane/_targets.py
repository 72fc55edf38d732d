"""Masks, boxes, labels and keypoints, on their way to the native module and back."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ._errors import Error, InvalidArgument
from ._operators import Decode, read
from ._types import Array, Result

_FILES = (str, bytes, os.PathLike)


@dataclass(frozen=True, eq=False)
class Sample:
    """An image and the targets that moved with it. Those that were not given are None.

    Attributes:
        image: The pipeline's result.
        masks: Of the type and the number of axes that were given, on the pipeline's device.
        boxes: (N, 4) float32: left, top, right and bottom. Boxes that left the picture are gone.
        labels: Those of the boxes that remain.
        keypoints: float32, with the axes that were given.
        visible: For each keypoint, whether it stayed in the picture through every step.
        kept: For each box that remains, its position among those that were given.
    """

    __module__ = "pixlane"

    image: Result
    masks: Result | None = None
    boxes: npt.NDArray[np.float32] | None = None
    labels: Any = None
    keypoints: npt.NDArray[np.float32] | None = None
    visible: npt.NDArray[np.bool_] | None = None
    kept: npt.NDArray[np.int64] | None = None


def on_host(values: Any) -> Any:
    """Return a PyTorch tensor as one that NumPy can read, and anything else as it is."""
    return values.detach().cpu() if hasattr(values, "detach") else values


def _numbers(name: str, values: Any) -> npt.NDArray[np.float32]:
    try:
        array = np.asarray(on_host(values))
    except ValueError:
        raise InvalidArgument(f"the rows of {name} differ in length") from None
    if array.dtype.kind not in "uif":
        raise InvalidArgument(f"{name} are of type {array.dtype}; they must be numbers")
    return array.astype(np.float32)


def _boxes(given: Any) -> npt.NDArray[np.float32]:
    if format := getattr(getattr(given, "format", None), "name", None):  # It is torchvision's.
        if format not in ("XYXY", "XYWH", "CXCYWH"):
            raise InvalidArgument(f"the boxes are {format}; rotated boxes cannot be moved")
        functional = sys.modules["torchvision.transforms.v2.functional"]
        plain = given.as_subclass(sys.modules["torch"].Tensor).float()
        given = functional.convert_bounding_box_format(plain, format, "XYXY")
    boxes = _numbers("the boxes", given)
    if boxes.shape == (0,):
        return boxes.reshape(0, 4)
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise InvalidArgument(f"the boxes have shape {boxes.shape}; it must be (N, 4)")
    return boxes


def _keypoints(given: Any) -> npt.NDArray[np.float32]:
    points = _numbers("the keypoints", given)
    if points.shape == (0,):
        return points.reshape(0, 2)
    if points.ndim == 0 or points.shape[-1] not in (2, 3):
        raise InvalidArgument(
            f"the keypoints have shape {points.shape}; the last axis must be x and y, and perhaps "
            "a visibility"
        )
    return points


def _masks(given: Any, decode: Decode) -> Any:
    if isinstance(given, (list, tuple)):
        each = [
            read(one, "index", orient=decode.orient, max_pixels=decode.max_pixels)
            if isinstance(one, _FILES)
            else one
            for one in (_masks(one, decode) for one in given)
        ]
        if len({np.shape(one) for one in each}) != 1:
            raise InvalidArgument(
                "a list of masks must have one size; for none, give an array of shape (0, H, W)"
            )
        return np.stack(each)
    if hasattr(given, "getbands"):  # A palette's indices are the mask, and not its colours.
        if len(given.getbands()) > 1:
            raise InvalidArgument(f"the mask has mode {given.mode}; it must have one band")
        given = np.asarray(given)
    if isinstance(given, np.ndarray) and not given.dtype.isnative:
        return given.astype(given.dtype.newbyteorder("="))
    return given.read() if hasattr(given, "read") else given


class Targets:
    """One sample's targets, with their shapes checked. `name` is the sample's, for errors.

    Attributes:
        error: Why the sample must fail, if its targets could not be taken.
        size: The height and width of the picture on which they were drawn, if that is known.
    """

    error: Error | None = None
    size: tuple[int, int] | None = None

    def __init__(
        self,
        name: str,
        masks: Any,
        boxes: Any,
        labels: Any,
        keypoints: Any,
        *,
        decode: Decode,
        as_stock: bool = False,
    ) -> None:
        try:
            self._masks = None if masks is None else _masks(masks, decode)
            self._boxes = None if boxes is None else _boxes(boxes)
            self._keypoints = None if keypoints is None else _keypoints(keypoints)
            self._labels = labels
            if labels is not None and boxes is not None:
                self._labels = np.asarray(on_host(labels))
                if isinstance(labels, (list, tuple)) and not labels:  # NumPy takes it for floats.
                    self._labels = self._labels.astype(np.int64)
                if self._labels.ndim == 0:
                    raise InvalidArgument("labels is one value; it must have one for each box")
        except InvalidArgument as error:
            raise InvalidArgument(f"{name}: {error}") from None
        self._name = name
        self._as_stock = as_stock
        points = self._keypoints
        self._has_points_by_box = (
            not as_stock
            and self._boxes is not None
            and points is not None
            and points.ndim > 2
            and len(points) == len(self._boxes) > 0
        )

    @classmethod
    def or_failed(cls, name: str, given: list[Any], decode: Decode, on_error: str) -> "Targets":
        """Return the targets, or unless `on_error` is "raise", empty ones that have an `error`."""
        try:
            return cls(name, *given, decode=decode)
        except Error as error:
            if on_error == "raise":
                raise
            nothing = [np.zeros((1, 1), np.uint8), [], [], []]
            empty = [None if own is None else e for own, e in zip(given, nothing, strict=True)]
            failed = cls(name, *empty, decode=decode)
            failed.error = error
            return failed

    def native(self) -> tuple[Any, ...]:
        """Return what `BorrowedTargets` takes."""
        rows, points = None, self._keypoints
        if points is not None:
            rows = np.ones((points.size // points.shape[-1], 3), np.float32)
            rows[:, : points.shape[-1]] = points.reshape(-1, points.shape[-1])
        counts_labels = self._boxes is not None and self._labels is not None
        return (
            os.fsencode(self._name),
            self._masks,
            self._boxes,
            len(self._labels) if counts_labels else None,
            rows,
            len(rows) // len(points) if self._has_points_by_box else 0,  # type: ignore[arg-type]
            not self._as_stock,
            self.size,
        )

    def moved(self, image: Result, masks: Result, native: Sequence[bytearray], ok: bool) -> Sample:
        """Return the sample that the native module describes. A marked one has no targets left."""
        boxes = np.frombuffer(native[0], np.float32).reshape(-1, 4)
        rows = np.frombuffer(native[1], np.float32).reshape(-1, 3)
        kept = np.frombuffer(native[2], np.int64)
        points, visible = self._keypoints, None
        if points is not None:
            if self._has_points_by_box or not ok:
                points = np.atleast_2d(points)[kept]
            points = points.copy()
            rows = rows.reshape(*points.shape[:-1], 3)
            visible = rows[..., 2] > 0
            points[..., :2] = rows[..., :2]
            points[..., 2:] *= rows[..., 2:]
        has_boxes = self._boxes is not None
        return Sample(
            image,
            None if self._masks is None else masks,
            boxes if has_boxes else None,
            self._labels[kept] if has_boxes and self._labels is not None else self._labels,
            points,
            visible,
            kept if has_boxes else None,
        )


def for_each_source(name: str, values: Any, count: int) -> list[Any]:
    """Return a batch's argument as a list with an entry for each source."""
    if values is None:
        return [None] * count
    if isinstance(values, _FILES) or not hasattr(values, "__len__"):
        raise InvalidArgument(f"{name} must be a list, with an entry for each source")
    if len(values) != count:
        raise InvalidArgument(f"{name} has {len(values)} values, but there are {count} sources")
    return list(values)


def class_labels(labels: Any) -> Array | None:
    """Return a batch's labels as whole numbers, or None if they are anything else."""
    try:
        array = np.asarray(on_host(labels))
    except ValueError:
        return None
    is_whole = array.ndim == 1 and array.dtype.kind in "ui"
    return array if is_whole and int(array.max(initial=0)) < 2**63 else None
