"""Data sets that are Python's own objects: arrays, columns and sequences. Lists become columns."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from .._errors import InvalidArgument, about
from .._pipeline import check_stack
from .._targets import on_host
from .files import is_path
from .remote import is_url, placed, without_secrets
from .rows import USUAL_IMAGES, Columns, HeldRows, Rows, Samples, fingerprint_of


def is_stack(value: Any) -> bool:
    """Return whether it is an array of numbers that may hold images."""
    kind = getattr(getattr(value, "dtype", None), "kind", "u")
    return hasattr(value, "__dlpack__") and getattr(value, "ndim", 0) >= 3 and kind in "buif"


def _keys_of(images: Any) -> list[str] | None:
    if is_stack(images) or not all(map(is_path, images)):
        return None
    return [without_secrets(os.fspath(image)) for image in images]


def _file_in(value: Any, folder: str | None) -> Any:
    if isinstance(value, Mapping) and value.keys() & {"bytes", "path"}:  # Hugging Face's pair.
        value = value.get("bytes") or value.get("path")
    return placed(value, folder)


def _place_files(rows: Rows, root: str | None) -> None:
    if not is_stack(rows.images):
        rows.images = [_file_in(image, root) for image in rows.images]
    if rows.masks is not None and not is_stack(rows.masks):
        rows.masks = [_file_in(mask, root) for mask in rows.masks]
    rows.keys = _keys_of(rows.images)


def _held(rows: Rows, asked: Columns, mask_folder: str | None, *, are_own: bool) -> Samples:
    """URLs count as asked for if they `are_own`, and no table's."""
    if is_stack(rows.images):
        check_stack(rows.images)
    _place_files(rows, asked.root)
    if mask_folder is not None:
        if rows.keys is None:
            raise InvalidArgument("a folder of masks needs images that are files")
        rows.masks = _core.find_masks(mask_folder, rows.keys)
    return HeldRows(rows, has_urls=are_own and any(map(is_url, rows.images)))


def _without_folder(asked: Columns, present: Any) -> tuple[Columns, str | None]:
    if asked.masks is not None and asked.masks not in present and os.path.isdir(asked.masks):
        return replace(asked, masks=None), asked.masks
    return asked, None


def _column(name: str, values: Any, *, has_images: bool) -> Any:
    if not hasattr(values, "__len__") or isinstance(values, (str, bytes)):
        raise InvalidArgument(f"the column {name!r} must have a value for each sample")
    if has_images and is_stack(values):
        return values
    values = np.asarray(on_host(values)) if hasattr(values, "__array__") else list(values)
    is_objects = isinstance(values, np.ndarray) and values.dtype.kind not in "buif"
    # pandas marks a missing text with NaN.
    return (
        [None if isinstance(v, float) and v != v else v for v in values.tolist()]
        if is_objects
        else values
    )


def column_samples(table: Any, asked: Columns) -> Samples:
    """Return the samples of a dictionary of columns, or of a data frame."""
    present = list(getattr(table, "columns", table))
    asked, mask_folder = _without_folder(asked, present)
    columns = asked.among(present)
    files = (columns.image, columns.masks)
    values = {n: _column(n, table[n], has_images=n in files) for n in columns.names()}
    for name, column in values.items():
        if len(column) != len(values[columns.image]):
            raise InvalidArgument(
                f"there are {len(values[columns.image])} images, "
                f"but {len(column)} values of {name!r}"
            )
    return _held(columns.rows(values, None, asked), asked, mask_folder, are_own=False)


def _columns_in(path: str, asked: Columns) -> dict[str, list[Any]]:
    table = _core.HeadedList(path, [*asked.names(), *USUAL_IMAGES])
    headings = table.headings()
    try:
        columns = _without_folder(asked, headings)[0].among(headings)
    except InvalidArgument as error:
        raise about(path, str(error)) from None
    if asked.label == "label" and (len(headings), len(columns.names())) == (2, 1):
        raise about(path, "its other column may have labels; name it with label, or pass None")
    base = asked.root or table.base_of(columns.image)

    def values_of(name: str) -> list[Any]:
        if name in (columns.image, columns.masks):
            if is_url(base):
                return [placed(cell, base) if cell else None for cell in table.texts(name)]
            return [cell or None for cell in table.files(name, base)]
        may_be_empty = name != columns.label or asked.label_kind in ("multi", "text")
        return [cell if cell or may_be_empty else None for cell in table.texts(name)]

    return {name: values_of(name) for name in columns.names()}


def list_samples(paths: list[str], asked: Columns) -> Samples:
    """Return the samples of lists whose first line has headings."""
    table: dict[str, list[Any]] = {}
    for path in paths:
        own = _columns_in(path, asked)
        if table and table.keys() != own.keys():
            raise about(path, f"its headings are not those of {paths[0]}")
        table = {name: table.get(name, []) + values for name, values in own.items()}
    samples = column_samples(table, replace(asked, root=asked.root if is_url(asked.root) else None))
    if isinstance(asked.label, tuple):
        samples.label_example = [0.0] * len(asked.label)
    return samples


def _rows_of(items: list[Any], positions: Any, asked: Columns, first: Any) -> Rows:
    """Every item must be of the kind that `first` is."""

    def kind(item: Any) -> str:
        if isinstance(item, (tuple, list)):
            return "an (image, label) pair" if len(item) == 2 else f"a list of {len(item)}"
        return "a dictionary" if isinstance(item, Mapping) else "an image"

    for position, item in zip(positions, items, strict=True):
        if kind(item) != kind(first) or kind(item).startswith("a list"):
            raise InvalidArgument(
                f"item {position} of source is {kind(item)}; the items must all be images, "
                "all be (image, label) pairs, or all be dictionaries"
            )
    if isinstance(first, Mapping):
        columns = asked.among(list(first))
        return columns.rows(
            {n: [item.get(n) for item in items] for n in columns.names()}, None, asked
        )
    if asked.names() not in (["image", "label"], ["image"]):
        raise InvalidArgument(
            "the source has no columns to choose, since its items are no dictionaries"
        )
    if not isinstance(first, (tuple, list)):
        return Rows(items)
    images, seconds = [item[0] for item in items], [item[1] for item in items]
    if hasattr(first[1], "getbands"):  # torchvision's data sets for segmentation are like this.
        return Rows(images, masks=seconds)
    return Rows(images, labels=asked.label and seconds)


def item_samples(items: list[Any], asked: Columns) -> Samples:
    """Return the samples of a list that is in memory."""
    is_plain = not isinstance(items[0], Mapping)
    asked, mask_folder = _without_folder(asked, () if is_plain else items[0])
    rows = _rows_of(items, range(len(items)), asked, items[0])
    return _held(rows, asked, mask_folder, are_own=is_plain)


class SequenceSamples(Samples):
    """Anything with a length and items, such as a PyTorch ``Dataset``. It is read as needed."""

    def __init__(self, sequence: Any, asked: Columns) -> None:
        self._sequence, self._asked = sequence, asked
        self.size = len(sequence)
        self.fingerprint = fingerprint_of([self.size])
        if self.size:
            self._first = sequence[0]
            rows = _rows_of([self._first], [0], asked, self._first)
            if rows.labels is not None:
                labels = (self.take([at]).labels[0] for at in range(min(self.size, 100)))
                self.label_example = next((each for each in labels if each is not None), 0)
            self.has_boxes = rows.boxes is not None

    def take(self, positions: list[int]) -> Rows:
        """Return the samples at these positions."""
        items = [self._sequence[position] for position in positions]
        rows = _rows_of(items, positions, self._asked, self._first)
        _place_files(rows, self._asked.root)
        return rows
