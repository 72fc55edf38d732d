"""Files, folders, lists and shards on this machine, which the native index lists."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import _core
from .._errors import Error, InvalidArgument, whole_number
from .rows import Columns, Rows, Samples
from .shards import ShardColumns

LARGEST = 2**63 - 1


def is_path(source: Any) -> bool:
    return isinstance(source, (str, os.PathLike))


def as_int_if_whole(value: Any) -> Any:
    """People write 8e9, and pandas gives a label as 3.0."""
    return int(value) if isinstance(value, (float, np.floating)) and value % 1 == 0 else value


def _label_text(label: Any) -> str:
    if isinstance(label, str):
        return label
    return str(whole_number("a label", as_int_if_whole(label), -LARGEST, LARGEST))


def class_names(classes: Any) -> list[str]:
    """Return the native module's form of the parameter `classes`."""
    if classes is None:
        return []
    names: list[Any] = list(classes) if isinstance(classes, Iterable) else [None]
    if isinstance(classes, (str, set)) or not all(isinstance(name, str) for name in names):
        raise InvalidArgument("classes must be a list of names, in the order of their numbers")
    return names


def split_source(source: Any) -> tuple[list[Any], list[str] | None]:
    """Return the paths, and the labels as text if the source is a list of pairs."""
    if is_path(source):
        return [source], None
    if not isinstance(source, Iterable) or isinstance(source, (bytes, Mapping, set)):
        raise InvalidArgument(
            f"source is of type {type(source).__name__}; it must be a path, a list of paths, "
            "or a list of (path, label) pairs, such as an ImageFolder's samples"
        )
    items = list(source)
    if all(map(is_path, items)):
        return items, None
    for position, item in enumerate(items):
        if not (isinstance(item, (tuple, list)) and len(item) == 2 and is_path(item[0])):
            raise InvalidArgument(
                f"item {position} of source is of type {type(item).__name__}; "
                "the items must all be paths, or all be (path, label) pairs"
            )
    return [path for path, _ in items], [_label_text(label) for _, label in items]


class IndexedSamples(Samples):
    """The native index, for a loader that wants more of it than images and their classes."""

    def __init__(self, source: Any, columns: Columns, *, are_shards: bool) -> None:
        paths, labels = split_source(source)
        self._columns = ShardColumns(columns) if are_shards else None
        wanted = self._columns.native if self._columns else ()
        self._index = _core.SampleIndex(paths, labels, [], True, True, *wanted)
        self.size = self._index.size()
        self.fingerprint = self._index.fingerprint()
        self._has_labels = columns.label is not None
        self._masks: list[str] | None = None
        self.has_boxes = columns.boxes is not None
        if self._columns and self._columns.label_field:
            self.has_text_labels = self._columns.has_text_labels
            labels = self.take(list(range(min(self.size, 100)))).labels if self.size else []
            self.label_example = next((each for each in labels if each is not None), "")
        elif self._has_labels and self.size and self._index.take([0], 0)[0][1] is not None:
            self.label_names = self._index.classes()
            self.label_example = 0
        if not are_shards and columns.masks is not None:
            keys = [place[0] for place in self._index.places(0, self.size)]
            self._masks = _core.find_masks(columns.masks, keys)

    def every_label(self) -> Any:
        """Return the classes, unless the labels are a field."""
        if self._columns and self._columns.label_field:
            return None
        return [place[1] for place in self._index.places(0, self.size or 0)]

    def take(self, positions: list[int]) -> Rows:
        """Return the samples at these positions."""
        count = len(self._columns.native[2]) if self._columns else 0
        keys, classes, images, values = map(
            list, zip(*self._index.take(positions, count), strict=True)
        )
        if self._columns:
            pairs = zip(images, values, strict=True)
            values = [[None] * count if isinstance(each, Error) else own for each, own in pairs]
            return self._columns.rows(keys, images, classes, values)
        labels = classes if self.label_example is not None else None
        return Rows(images, keys, labels, self._masks and [self._masks[at] for at in positions])
