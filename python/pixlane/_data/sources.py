"""Telling what kind of data set a loader has been given."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .. import _core
from .._errors import InvalidArgument, LimitError, about
from .._stock_call import type_name
from . import sequences, tables
from .coco import coco_samples
from .files import IndexedSamples, is_path
from .remote import Store, is_url, without_secrets
from .rows import Columns, HeldRows, Rows, Samples
from .shards import is_compressed, shard_stream

_MOST_NAMES = 1_000_000
_SPLIT = re.compile(r"(?:^|/)(train|test|validation|val)(?=[-_./])")
_DATA_ENDINGS = (".parquet", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")
_SHARDS = {"shard", "compressed"}


@dataclass(frozen=True)
class Reading:
    """The loader's parameters that say how to read. `buffer` is 0 unless it shuffles."""

    store: Store
    fetch_urls: bool
    buffer: int
    shard_sizes: Any
    root: str | None


def _kind_of(name: str) -> str:
    name = without_secrets(name)
    ending = os.path.splitext(name)[1].lower()
    if ending in (".parquet", ".json"):
        return ending[1:]
    return "compressed" if is_compressed(name) else _core.kind_of_name(name)


def _data_files(folder: str, names: list[str]) -> list[str]:
    """Return a folder's shards, or else its Parquet files."""
    found = [name for name in names if _kind_of(name) in _SHARDS]
    found = found or [name for name in names if _kind_of(name) == "parquet"]
    start = len(folder.rstrip("/"))
    splits = sorted({split[1] for name in found if (split := _SPLIT.search(name[start:]))})
    if len(splits) > 1:
        raise about(
            without_secrets(folder),
            f"it has the splits {' and '.join(splits)}; give a pattern such as '{splits[-1]}-*'",
        )
    return found


def _outweighed(folder: str, data: list[str]) -> bool:
    """Return whether a folder's images are so slight beside its data that they are previews."""
    left = sum(map(os.path.getsize, data)) // 4
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (os.path.join(parent, name) for name in names):
            left -= (
                os.path.getsize(path) if _kind_of(path) == "image" and os.path.exists(path) else 0
            )
            if left <= 0:
                return False
    return left > 0


def _in_local_folder(folder: str) -> list[str]:
    """Return the files to stream, or none if the folder is for the native index."""

    def visible(parent: str, endings: tuple[str, ...] = ("",)) -> list[str]:
        names = (n for n in os.listdir(parent) if n.lower().endswith(endings) and n[0] != ".")
        return sorted(os.path.join(parent, name) for name in names)

    hubs = os.path.join(folder, "data")  # Hugging Face keeps a data set's files there.
    below = visible(hubs, (".parquet",)) if os.path.isdir(hubs) else []
    data = [n for n in visible(folder, _DATA_ENDINGS) if _kind_of(n) and os.path.isfile(n)] + below
    plain = {name[:-4] for name in data if _kind_of(name) == "shard"}
    # A shard may lie beside the archive that it was unpacked from, or beside its table.
    others = [name for name in data if re.sub(r"(\.tar)?\.\w+$", "", name) not in plain]
    if not others or (plain and not any(map(is_compressed, others))):
        return []
    has_images = any(
        (os.path.isdir(name) and not (name == hubs and below)) or _kind_of(name) == "image"
        for name in visible(folder)
    )
    if not has_images:
        return _data_files(folder, [name for name in data if name in others or name[:-4] in plain])
    if _outweighed(folder, others):
        pattern = os.path.join(os.path.dirname(others[0]), "*" + os.path.splitext(others[0])[1])
        raise about(folder, f"it has data files and other things; give a pattern such as {pattern}")
    return []


def _expanded(name: str, store: Store) -> list[str]:
    """Return what a pattern or a folder of data files stands for, or else the name alone."""
    if not is_url(name) and os.path.lexists(name):
        is_listed = os.path.isdir(name) and os.access(name, os.R_OK)
        return (_in_local_folder(name) if is_listed else []) or [name]
    joined = name.split("::")
    if len(joined) > 1 and all(_kind_of(part) in _SHARDS for part in joined):
        names = joined
    else:
        names = _core.expand_braces(name)
    if names:
        every: list[str] = []
        for each in names:
            every += _expanded(each, store)
            if len(every) > _MOST_NAMES:
                raise about(
                    without_secrets(name), f"it names more than {_MOST_NAMES} files", LimitError
                )
        return every
    if "*" not in without_secrets(name):
        return [name]
    if not (found := store.find(name) if is_url(name) else sorted(glob.glob(name, recursive=True))):
        raise about(without_secrets(name), "no file matches it")
    return found


def _remote_folder(url: str, columns: Columns, reading: Reading) -> Samples:
    names = reading.store.find(url)
    start = len(url.rstrip("/")) + 1
    images = [n for n in names if _kind_of(n) == "image" and "/." not in n[start - 1 :]]
    if len(images) <= len(files := _data_files(url, names)) > 0:  # Any images are previews.
        return _named(files, columns, reading)  # type: ignore[return-value]
    if images and files:
        raise about(
            without_secrets(url), "it has both images and data files; give a pattern or a list"
        )
    if not images:
        raise about(without_secrets(url), "it holds no images, shards or Parquet files")
    classes = [name[start:].partition("/")[0] for name in images if "/" in name[start:]]
    if 0 < len(classes) < len(images):
        raise about(without_secrets(url), "it has class folders, and images that are in none")
    if replace(columns, label="label") != Columns():
        raise InvalidArgument("a folder of images has no columns to choose")
    names = sorted(set(classes))
    numbers = {name: number for number, name in enumerate(names)}
    labels = [numbers[name] for name in classes] if classes and columns.label else None
    samples = HeldRows(Rows(images, list(map(without_secrets, images)), labels), has_urls=True)
    samples.label_names = names
    return samples


def _named(given: list[Any], columns: Columns, reading: Reading) -> Samples | list[Any]:
    """Return the samples of paths and URLs."""
    names: list[str] = []
    kinds: set[str] = set()
    for name in map(os.fspath, given):
        if name.startswith("pipe:") and not os.path.lexists(name):  # It may hold a password.
            raise InvalidArgument("no command is run for a source; give the shards' URL instead")
        is_image = _kind_of(name) == "image" and not {"{", "*"} & set(name)
        found = [name] if is_image else _expanded(name, reading.store)
        names += found
        kinds.update(["image"] if is_image else map(_kind_of, found))
    is_remote = any(map(is_url, names))
    if kinds == {"parquet"}:
        return tables.ParquetSamples(names, columns, reading.store, reading.buffer)
    if kinds <= _SHARDS and (is_remote or "compressed" in kinds):
        return shard_stream(names, columns, reading.store, reading.buffer, reading.shard_sizes)
    if kinds & {"parquet", "compressed"} or (is_remote and "shard" in kinds):
        raise InvalidArgument("the source mixes shards, Parquet and other files; give one kind")
    if is_remote and kinds & {"list", "json"}:
        raise InvalidArgument("a list must be on this machine; give its images' URL as root")
    if kinds == {"json"} and len(names) == 1:
        return coco_samples(names[0], columns)
    if is_remote and kinds == {""} and len(names) == 1 and "?" not in names[0]:
        return _remote_folder(names[0], columns, reading)
    if is_remote or (columns.root and kinds == {"image"}):
        return sequences.item_samples(names, columns)
    if columns == Columns() and not (reading.fetch_urls and kinds == {"list"}):
        return names
    has_mask_folder = columns.masks is not None and os.path.isdir(columns.masks)
    plain = replace(columns, label="label" if columns.label is None else columns.label)
    is_plain = replace(plain, masks=None if has_mask_folder else plain.masks) == Columns()
    if columns.masks and not has_mask_folder and "/" in columns.masks:
        raise about(columns.masks, "there is no such folder of masks")
    if kinds == {"list"} and (reading.fetch_urls or not is_plain):
        return sequences.list_samples(names, columns)
    return IndexedSamples(
        names, columns, are_shards=not is_plain or (kinds == {"shard"} and not has_mask_folder)
    )


def _is_one_class(label: Any) -> bool:
    """Return whether it is a PyTorch tensor of one whole number."""
    return hasattr(label, "numel") and label.numel() == 1 and not label.is_floating_point()


def _is_file(item: Any) -> bool:
    """Return whether it is a path, or a pair that starts with one."""
    return is_path(item[0] if isinstance(item, (tuple, list)) and item else item)


def _listed(items: list[Any], columns: Columns, reading: Reading) -> Samples | list[Any]:
    if not items:
        return items
    if all(map(is_path, items)):
        return _named(items, columns, reading)
    are_files = all(
        isinstance(item, (tuple, list))
        and len(item) == 2
        and is_path(item[0])
        and not is_url(item[0])
        and not hasattr(item[1], "keys")
        and (getattr(item[1], "ndim", 0) == 0 or _is_one_class(item[1]))
        and not isinstance(item[1], (list, tuple))
        for item in items
    )
    return items if are_files and columns == Columns() else sequences.item_samples(items, columns)


def _is_image(value: Any) -> bool:
    is_plain = is_path(value) or isinstance(value, bytes) or hasattr(value, "getbands")
    return is_plain or sequences.is_stack(value)


def samples_of(source: Any, columns: Columns, reading: Reading) -> Samples | list[Any]:
    """Return the data set, or the paths or pairs if the native index does all that is wanted."""
    kind = type_name(type(source))
    if is_path(source):
        return _named([source], columns, reading)
    if kind in ("datasets.DatasetDict", "datasets.IterableDatasetDict"):
        raise InvalidArgument(f"source has the splits {', '.join(source)}; give one of them")
    if kind == "datasets.Dataset":
        return tables.HuggingFaceSamples(source, columns)
    if kind == "pyarrow.Table":
        return tables.table_samples(source, columns)
    if isinstance(source, Mapping) or kind.endswith(".DataFrame"):
        return sequences.column_samples(source, columns)
    if sequences.is_stack(source):
        return sequences.column_samples({"image": source}, columns)
    is_pair = (
        isinstance(source, (tuple, list)) and len(source) == 2 and sequences.is_stack(source[0])
    )
    if is_pair and (source[0].ndim == 4 or not _is_image(source[1])):
        return sequences.column_samples({"image": source[0], "label": source[1]}, columns)
    has_items = hasattr(source, "__len__") and hasattr(source, "__getitem__")
    is_endless = any(each.__name__ == "IterableDataset" for each in type(source).__mro__)
    if is_endless:
        items = iter(source)
        if _is_file(first := next(items, None)):
            return _listed([first, *items], columns, reading)
    if (
        is_endless
        or isinstance(source, (bytes, set))
        or not (has_items or isinstance(source, Iterable))
    ):
        raise InvalidArgument(
            f"source is of type {type(source).__name__}; it must be a path, a URL, a table, an "
            "array, or a sequence that has a length and can be read in any order"
        )
    if has_items and not isinstance(source, (list, tuple)) and not hasattr(source, "dtype"):
        first = source[0] if len(source) else ""
        if not (_is_file(first) and isinstance(source, Iterable)):
            return sequences.SequenceSamples(source, columns)
    return _listed(list(source), columns, reading)
