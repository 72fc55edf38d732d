"""The fields of WebDataset samples, and shards that are remote or compressed."""

import bz2
import gzip
import io
import json
import lzma
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._errors import DecodeError, Error, InvalidArgument, about, whole_number
from .remote import REQUEST_BYTES, Store, spooled, without_secrets
from .rows import Columns, Rows, fingerprint_of, mark_of, optional, some_of
from .stream import Stream
from .workers import check_wanted

_WHOLE_NUMBERS = ("cls", "cls2", "index", "inx", "id")
# WebDataset's own, without those that can run code. Anything else stays bytes.
_DECODERS: dict[str, Callable[[bytes], Any]] = {
    **dict.fromkeys(("txt", "text", "transcript"), lambda data: data.decode("utf-8-sig")),
    **dict.fromkeys(_WHOLE_NUMBERS, int),
    **dict.fromkeys(("json", "jsn"), json.loads),
    "npy": lambda data: np.load(io.BytesIO(data), allow_pickle=False),
}
_OPENERS: dict[str, Callable[[Any], Any]] = {
    "gz": gzip.open,
    "tgz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zst": lambda file: optional("pyarrow", "parquet").CompressedInputStream(file, "zstd"),
}


def _ending(name: str) -> str:
    return name.rpartition(".")[2].lower()


def is_compressed(name: str) -> bool:
    """Return whether it is the name of a compressed shard."""
    return _core.kind_of_name(name) == "packed" and _ending(name) in _OPENERS


def _decoded(field: str, data: bytes) -> Any:
    if field.lower().endswith(".gz"):
        return _decoded(field[:-3], gzip.decompress(data))
    return _DECODERS.get(_ending(field), bytes)(data)


class ShardColumns:
    """A loader's columns, as the files of a sample.

    Attributes:
        native: What the native module takes: the image, the class, and the other files.
        label_field: The label's file, unless it has a class's number.
        has_text_labels: As for `Samples`.
    """

    def __init__(self, columns: Columns) -> None:
        label = None if columns.label == "label" else columns.label or ""
        if isinstance(label, tuple):
            raise InvalidArgument("the label of a shard's sample is one file, so give one name")
        is_class = not label or _ending(label) in _WHOLE_NUMBERS
        self.label_field = None if is_class else label
        self.has_text_labels = not is_class and _ending(str(label)) != "npy"
        self._columns = columns
        files = (self.label_field, columns.masks, columns.boxes, *columns.fields)
        self._files = list(dict.fromkeys(f for f in files if f and f not in ("__key__", "__url__")))
        image = "" if columns.image == "image" else columns.image
        self.native = (image, label if is_class else "", self._files)

    def rows(
        self, keys: list[str], images: list[Any], classes: list[Any], values: list[Any]
    ) -> Rows:
        """Return samples, given the bytes of each one's files, or None for those that it lacks."""
        table: dict[Any, list[Any]] = {name: [None] * len(keys) for name in self._files}
        for at, own in enumerate(values):
            for name, data in zip(self._files, own, strict=True):
                if isinstance(images[at], Error):
                    break
                if data is None:
                    images[at] = about(keys[at], f"it has no {name}")
                    break
                try:
                    table[name][at] = _decoded(name, data)
                except (ValueError, OSError, EOFError, zlib.error, RecursionError) as error:
                    images[at] = about(keys[at], f"its {name} is damaged: {error}", DecodeError)
        if {"__key__", "__url__"} & set(self._columns.fields):
            table["__url__"], table["__key__"] = map(list, zip(*map(_split_key, keys), strict=True))
        has_classes = any(each is not None for each in classes)
        labels = table.get(self.label_field, classes if has_classes else None)
        targets = (table.get(self._columns.masks), table.get(self._columns.boxes))
        return Rows(images, keys, labels, *targets, {n: table[n] for n in self._columns.fields})


def _split_key(key: str) -> tuple[str, str]:
    """Return the shard, and the sample's name in it as WebDataset gives that."""
    parts = key.split("/")
    last = next(
        i for i, part in enumerate(parts) if _core.kind_of_name(part) in ("shard", "packed")
    )
    return "/".join(parts[: last + 1]), "/".join([*parts[last + 1 : -1], parts[-1].split(".")[0]])


def _unpacked(name: str, data: Any) -> Iterator[bytes]:
    with _OPENERS[_ending(name)](io.BytesIO(data) if isinstance(data, bytes) else data) as file:
        while True:
            check_wanted()
            try:
                piece = file.read(REQUEST_BYTES)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise about(name, f"it cannot be unpacked: {error}", DecodeError) from None
            if not piece:
                return
            yield piece


def _load(
    urls: list[str], store: Store, columns: ShardColumns, first: dict[str, bool], part: int
) -> Rows:
    name = without_secrets(urls[part])
    data = store.read(urls[part])
    if is_compressed(name):
        data = spooled(_unpacked(name, data))
    shard = np.frombuffer(data, np.uint8)
    try:
        samples = _core.index_shard(shard, *columns.native)
    except Error as error:
        raise about(name, error.reason, type(error)) from None
    if not samples:
        return Rows([])
    keys, images, values = [], [], []
    for member, _, (start, length, *others) in samples:
        keys.append(f"{name}/{member}")
        images.append(
            shard[start : start + length] if start else about(keys[-1], "it is a symbolic link")
        )
        extents = zip(others[::2], others[1::2], strict=True)
        values.append([data[at : at + size] if at else None for at, size in extents])
    rows = columns.rows(keys, images, [label for _, label, _ in samples], values)
    if first.setdefault("has_labels", rows.labels is not None) != (rows.labels is not None):
        raise about(
            name, "some shards have labels and some have none; to ignore them, pass label=None"
        )
    return rows


def _sizes_of(names: list[str], given: Any) -> list[int] | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        sizes = [given.get(name, given.get(os.path.basename(name))) for name in names]
        if None in sizes:
            raise InvalidArgument(f"shard_sizes has no entry for {names[sizes.index(None)]}")
    else:
        sizes = list(given) if hasattr(given, "__len__") else [given] * len(names)
    if len(sizes) != len(names):
        raise InvalidArgument(
            f"shard_sizes has {len(sizes)} values, but there are {len(names)} shards"
        )
    return [whole_number("a shard's size", size, 0, 2**32 - 1) for size in sizes]


def shard_stream(
    urls: list[str], columns: Columns, store: Store, buffer: int, sizes: Any
) -> Stream:
    """Return the samples of shards. Only the first is read now, to see what its labels are."""
    names = list(map(without_secrets, urls))
    files = ShardColumns(columns)
    stream = Stream(names, _sizes_of(names, sizes), partial(_load, urls, store, files, {}), buffer)
    stream.has_text_labels = files.has_text_labels
    stream.has_boxes = columns.boxes is not None
    first = next((rows for rows in map(stream.part, range(len(urls))) if rows.images), None)
    if first is None:
        raise InvalidArgument("the source has no images")
    if all(isinstance(image, Error) for image in first.images) and len(first.images) > 1:
        raise first.images[0]
    some = first.take(some_of(len(first.images)))
    stream.fingerprint = fingerprint_of(
        [stream.fingerprint, columns.label], map(mark_of, some.images)
    )
    stream.label_example = next((each for each in first.labels or () if each is not None), None)
    return stream
