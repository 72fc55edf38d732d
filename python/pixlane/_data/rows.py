"""Samples as columns, which is the form that every source gives them in."""

import hashlib
import importlib
import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._errors import InvalidArgument
from .._targets import on_host

USUAL_IMAGES = (
    "image",
    "img",
    "image_path",
    "path",
    "file",
    "filename",
    "file_name",
    "jpg",
    "png",
)
_USUAL_LABELS = ("label", "labels", "class", "class_id", "target", "category", "cls")


def optional(module: str, extra: str) -> Any:
    """Return a module that one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"this source needs {module}; pip install 'pixlane[{extra}]'") from error


def fingerprint_of(*parts: Iterable[Any]) -> int:
    """Return a hash of names and numbers. Saved states hold it, so it must not change."""
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        digest.update("\0".join(map(str, part)).encode("utf-8", "surrogatepass") + b"\1")
    return int.from_bytes(digest.digest(), "little")


def some_of(count: int) -> list[int]:
    """Return the positions of a few samples, which stand for all in a fingerprint."""
    return list(range(0, count, count // 64 + 1))


def mark_of(image: Any) -> Any:
    """Return what tells an image from others: its name, or a checksum if that is at hand."""
    if isinstance(image, (str, os.PathLike)):
        return os.path.basename(os.fspath(image).partition("?")[0])
    if isinstance(image, (bytes, bytearray, memoryview)):
        return zlib.crc32(bytes(image))
    if isinstance(image, np.ndarray) or str(getattr(image, "device", "")) == "cpu":
        return zlib.crc32(np.ascontiguousarray(on_host(image)).tobytes())
    return None


@dataclass(frozen=True)
class Columns:
    """The loader's parameters of these names. "image" and "label" stand for the usual ones."""

    image: str = "image"
    label: str | tuple[str, ...] | None = "label"
    label_kind: str | None = None
    fields: tuple[str, ...] = ()
    masks: str | None = None
    boxes: str | None = None
    root: str | None = None

    @staticmethod
    def of(
        image: Any, label: Any, label_kind: Any, fields: Any, masks: Any, boxes: Any, root: Any
    ) -> "Columns":
        """Return them, checked."""

        def names(parameter: str, value: Any) -> tuple[str, ...]:
            each = value if isinstance(value, (list, tuple)) else [value]
            if not all(isinstance(name, (str, os.PathLike)) and name for name in each):
                raise InvalidArgument(f"{parameter} is {value!r}; it must be a name")
            return tuple(map(os.fspath, each))

        def name(parameter: str, value: Any) -> str | None:
            return None if value is None else names(parameter, [value])[0]

        if label_kind not in (None, "class", "float", "multi", "text"):
            raise InvalidArgument(
                f"label_kind is {label_kind!r}; it must be class, float, multi or text"
            )
        label = names("label", label) if isinstance(label, (list, tuple)) else name("label", label)
        rest = (name("masks", masks), name("boxes", boxes), name("root", root))
        return Columns(
            names("image", [image])[0], label, label_kind, names("fields", fields), *rest
        )

    def among(self, present: Sequence[str]) -> "Columns":
        """Return them as a table with these columns names them, or raise."""

        def find(name: str, usual: Sequence[str] = ()) -> str | None:
            spellings = {str(each).lower(): each for each in reversed(present)}
            if name in present:
                return name
            return next((spellings[n] for n in (name.lower(), *usual) if n in spellings), None)

        def need(name: str, usual: Sequence[str] = (), parameter: str = "") -> str:
            if (found := find(name, usual)) is None:
                advice = f"; say which has the images with {parameter}=" if usual else ""
                raise InvalidArgument(
                    f"there is no column {name!r}, only {', '.join(map(repr, present))}{advice}"
                )
            return found

        label = self.label
        if label == "label" and self.label_kind is None:
            taken = {str(name).lower() for name in (self.image, self.masks, *self.fields)}
            label = (
                None
                if (self.masks or "").lower() in _USUAL_LABELS
                else find("label", _USUAL_LABELS)
            )
            likely = [
                n for n in map(str, present) if "label" in n.lower() and n.lower() not in taken
            ]
            if label is None and likely:
                raise InvalidArgument(
                    f"the labels may be in {' or '.join(map(repr, likely))}; name their column "
                    "with label, or pass label=None"
                )
        elif isinstance(label, str):
            label = need(find(label, _USUAL_LABELS if label == "label" else ()) or label)
        elif label is not None:
            label = tuple(map(need, label))
        image = need(self.image, USUAL_IMAGES if self.image == "image" else (), "image")
        fields = tuple(map(need, self.fields))
        targets = (self.masks and need(self.masks), self.boxes and need(self.boxes))
        return Columns(image, label, self.label_kind, fields, *targets, self.root)

    def names(self) -> list[str]:
        """Return every column that is read."""
        labels = self.label if isinstance(self.label, tuple) else [self.label]
        every = (self.image, *labels, *self.fields, self.masks, self.boxes)
        return list(dict.fromkeys(name for name in every if name is not None))

    def rows(self, table: dict[str, Any], keys: Any, asked: "Columns") -> "Rows":
        """Return the columns of a table as rows. Fields get the names that they were `asked` by."""
        if isinstance(self.label, tuple):
            labels: Any = list(map(list, zip(*(table[name] for name in self.label), strict=True)))
        else:
            labels = None if self.label is None else table[self.label]
        masks, boxes = (None if name is None else table[name] for name in (self.masks, self.boxes))
        fields = {own: table[name] for own, name in zip(asked.fields, self.fields, strict=True)}
        return Rows(table[self.image], keys, labels, masks, boxes, fields)


def picked(column: Any, positions: list[int]) -> Any:
    """Return some values of a list or an array."""
    if column is None or isinstance(column, np.ndarray):
        return None if column is None else column[positions]
    return [column[position] for position in positions]


@dataclass
class Rows:
    """Each column is a list or an array, or None. A sample that has failed has its error for image.

    With no `keys`, samples go by their positions. `sizes` are those that boxes were drawn on.
    """

    images: Any
    keys: Any = None
    labels: Any = None
    masks: Any = None
    boxes: Any = None
    fields: dict[str, Any] = field(default_factory=dict)
    sizes: Any = None

    def _columns(self) -> tuple[Any, ...]:
        return (self.images, self.keys, self.labels, self.masks, self.boxes, self.sizes)

    def take(self, positions: list[int]) -> "Rows":
        """Return the samples at these positions."""
        fields = {name: picked(column, positions) for name, column in self.fields.items()}
        images, keys, labels, masks, boxes, sizes = (
            picked(column, positions) for column in self._columns()
        )
        return Rows(images, keys, labels, masks, boxes, fields, sizes)

    @staticmethod
    def gathered(places: list[tuple["Rows", int]]) -> "Rows":
        """Return one sample from each of several sets that have the same columns."""
        first = places[0][0]
        own = [(rows._columns(), at) for rows, at in places]
        images, keys, labels, masks, boxes, sizes = (
            None if column is None else [columns[which][at] for columns, at in own]
            for which, column in enumerate(first._columns())
        )
        fields = {name: [rows.fields[name][at] for rows, at in places] for name in first.fields}
        return Rows(images, keys, labels, masks, boxes, fields, sizes)


class Samples:
    """A data set.

    Attributes:
        size: None if it is unknown.
        label_example: A value of the labels' type, or None if there are no labels.
        label_names: The classes' names, if the labels are their numbers.
        has_text_labels: Whether labels are taken as they are, unless the loader is told otherwise.
        is_stream: Whether it is read part by part, in an order of its own.
        has_urls: Whether the images are URLs that the user gave.
        has_boxes: Whether the samples have boxes. The labels are then theirs.
    """

    size: int | None
    fingerprint: int
    label_example: Any = None
    label_names: Sequence[str] = ()
    is_stream = False
    has_urls = False
    has_boxes = False
    has_text_labels = False

    def take(self, positions: list[int]) -> Rows:
        """Return the samples at these positions."""
        raise NotImplementedError

    def every_label(self) -> Any:
        """Return all the labels, or None if that would mean reading the data set."""
        return None

    def fetch(
        self, seed: int, epoch: int, places: list[int], stretch: range
    ) -> tuple[list[int], Rows]:
        """Return the positions and the samples of a batch. This rank's all lie in `stretch`."""
        return places, self.take(places)

    def count_up_to(self, seed: int, epoch: int, limit: int) -> int:
        """Return the number of samples, or `limit` if that is less."""
        return min(limit, self.size or 0)

    def bookmark(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return what a loader's state needs besides, to go on without reading the epoch again."""
        return {}

    def resume(self, state: dict[str, Any]) -> None:
        """Take note of a state that has been loaded."""


def label_words(labels: Any) -> Iterable[Any]:
    """Return labels in a form whose text no release of NumPy changes."""
    if labels is None:
        return ()
    plain = (each.tolist() if hasattr(each, "tolist") else each for each in labels)
    # The text of any other object may have its address.
    return (each if isinstance(each, (int, float, str, list, tuple)) else None for each in plain)


def _with_gaps(labels: Any) -> Any:
    """Return whole numbers as such, where pandas has made floats of them to mark a gap."""
    if not (isinstance(labels, np.ndarray) and labels.dtype.kind == "f" and labels.ndim == 1):
        return labels
    gaps = np.isnan(labels)
    if not gaps.any() or not np.isfinite(labels[~gaps]).all() or (labels[~gaps] % 1).any():
        return labels
    return [None if is_gap else int(label) for label, is_gap in zip(labels, gaps, strict=True)]


class HeldRows(Samples):
    """Samples whose columns are all in memory."""

    def __init__(self, rows: Rows, *, has_urls: bool = False) -> None:
        self._rows = rows
        self.size = len(rows.images)
        self.has_urls = has_urls
        self.has_boxes = rows.boxes is not None
        if rows.keys is None:
            names = (mark_of(rows.images[at]) for at in some_of(self.size))
        else:
            names = (os.path.basename(key) for key in rows.keys)
        rows.labels = _with_gaps(rows.labels)
        self.fingerprint = fingerprint_of([self.size], names, label_words(rows.labels))
        if rows.labels is not None:
            self.label_example = next((each for each in rows.labels if each is not None), None)

    def every_label(self) -> Any:
        """Return all the labels."""
        return self._rows.labels

    def take(self, positions: list[int]) -> Rows:
        """Return the samples at these positions."""
        return self._rows.take(positions)
