"""Arrow's tables: Parquet files, Hugging Face data sets, and tables in memory."""

import itertools
import json
import os
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._errors import DecodeError, Error, InvalidArgument, about
from .remote import RemoteFile, Store, is_url, placed, without_secrets
from .rows import Columns, HeldRows, Rows, Samples, fingerprint_of, mark_of, optional, some_of
from .stream import Stream
from .workers import Workers, abandon, result_of


def _views_of(column: Any) -> list[Any]:
    """Return each binary value as an array that shares its memory, or None."""
    types = optional("pyarrow", "parquet").types
    if types.is_binary(column.type) or types.is_large_binary(column.type):
        _, offsets, data = column.buffers()
        kind = np.int32 if types.is_binary(column.type) else np.int64
        ends = np.frombuffer(offsets, kind, column.offset + len(column) + 1)[
            column.offset :
        ].tolist()
        whole = np.frombuffer(data or b"", np.uint8)
        return [
            whole[start:end] if end > start else None for start, end in itertools.pairwise(ends)
        ]
    return column.to_pylist()  # type: ignore[no-any-return]


def _files_in(column: Any, place: Callable[[Any], Any]) -> list[Any]:
    """Return the images of a column: bytes, paths, or Hugging Face's pairs of those."""
    values: list[Any] = []
    for chunk in (chunk for chunk in column.chunks if len(chunk)):
        if optional("pyarrow", "parquet").types.is_struct(chunk.type):
            members = dict(zip((each.name for each in chunk.type), chunk.flatten(), strict=True))
            if not members.keys() & {"bytes", "path"}:
                raise InvalidArgument(f"a column of images is of type {chunk.type}")
            found = _views_of(members["bytes"]) if "bytes" in members else [None] * len(chunk)
            if "path" in members and any(each is None for each in found):
                pairs = zip(found, members["path"].to_pylist(), strict=True)
                found = [path if data is None else data for data, path in pairs]
        else:
            found = _views_of(chunk)
        values += found
    return list(map(place, values))


def _rows_of(
    table: Any, columns: Columns, asked: Columns, holder: str = "", keys: Any = None
) -> Rows:
    """Paths start from the root, or else from the folder of `holder`, which is the table's file."""
    place = partial(placed, folder=asked.root)
    if holder and not asked.root:
        path, mark, query = holder.partition("?") if is_url(holder) else (holder, "", "")
        place = partial(placed, folder=os.path.dirname(path) + mark + query, kind=str)
    files = (columns.image, columns.masks)
    values = {
        name: _files_in(table[name], place) if name in files else table[name].to_pylist()
        for name in columns.names()
    }
    rows = columns.rows(values, keys, asked)
    for own, name in zip(asked.fields, columns.fields, strict=True):
        if name in files:
            rows.fields[own] = table[name].to_pylist()
    return rows


def _example_of(kind: Any) -> Any:
    """Return a value of one of Arrow's types."""
    types = optional("pyarrow", "parquet").types
    if types.is_dictionary(kind):
        return _example_of(kind.value_type)
    if hasattr(kind, "value_type"):
        return [_example_of(kind.value_type)]
    if types.is_integer(kind) or types.is_boolean(kind):
        return 0
    if types.is_floating(kind):
        return 0.0
    return "" if "string" in str(kind) and not types.is_struct(kind) else {}


def _describe(samples: Samples, schema: Any, columns: Columns) -> None:
    """Say what the labels are. Hugging Face keeps the classes' names in the schema."""
    samples.has_boxes = columns.boxes is not None
    if isinstance(columns.label, tuple):
        samples.label_example = [0.0]
    elif columns.label is not None:
        samples.label_example = _example_of(schema.field(columns.label).type)
        features = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
        feature = features.get("info", {}).get("features", {}).get(columns.label, {})
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        samples.label_names = feature.get("names") or ()


def table_samples(table: Any, asked: Columns) -> Samples:
    """Return the samples of a table in memory."""
    columns = asked.among(table.column_names)
    samples = HeldRows(_rows_of(table, columns, asked))
    _describe(samples, table.schema, columns)
    return samples


class HuggingFaceSamples(Samples):
    """A ``datasets.Dataset``. Its rows are taken from its own memory, and not decoded by it."""

    def __init__(self, data: Any, asked: Columns) -> None:
        if data.format["type"] == "custom":
            raise InvalidArgument(
                "the Dataset has a transform, which would not be run; put its steps in the "
                "pipeline, and give dataset.with_format(None)"
            )
        self._asked, self._columns = asked, asked.among(data.column_names)
        self._data = data.with_format("arrow", columns=self._columns.names())
        self.size = len(data)
        _describe(self, data.features.arrow_schema, self._columns)
        some = self.take(some_of(self.size)) if self.size else Rows([])
        self.fingerprint = fingerprint_of([self.size], map(mark_of, some.images), some.labels or ())

    def every_label(self) -> Any:
        """Return all the labels."""
        label = self._columns.label
        if not isinstance(label, str):
            return None
        return self._data.select_columns([label]).with_format("arrow")[:][label].to_pylist()

    def take(self, positions: list[int]) -> Rows:
        """Return the samples at these positions."""
        return _rows_of(self._data[positions], self._columns, self._asked)


def _reading(url: str, store: Store, metadata: Any, read: Any) -> Any:
    """Return `read(file)` for a Parquet file that has not changed."""
    arrow = optional("pyarrow", "parquet")
    store.version(url)
    try:
        source = RemoteFile(store, url) if is_url(url) else url
        reader = optional("pyarrow.parquet", "parquet").ParquetFile
        with reader(
            source, metadata=metadata, pre_buffer=is_url(url), page_checksum_verification=True
        ) as file:
            result = read(file)
    except (arrow.ArrowException, OSError) as error:
        if isinstance(error, Error):
            raise
        store.check(url)
        raise about(
            without_secrets(url), f"it is no sound Parquet file: {error}", DecodeError
        ) from None
    if not is_url(url):
        store.check(url)
    return result


def _footer(url: str, store: Store) -> tuple[Any, Any, int]:
    """Return a file's metadata, its schema, and a checksum of its start."""
    metadata, schema = _reading(url, store, None, lambda file: (file.metadata, file.schema_arrow))
    with RemoteFile(store, url) if is_url(url) else open(url, "rb") as file:
        return metadata, schema, zlib.crc32(file.read(2**14))


def _footers(urls: Sequence[str], store: Store) -> list[Any]:
    workers = Workers(32)
    tasks = [workers.start(_footer, url, store) for url in urls]
    try:
        return list(map(result_of, tasks))
    finally:
        for task in tasks:
            abandon(task)


def _load(groups: list[Any], store: Store, columns: Columns, asked: Columns, part: int) -> Rows:
    url, metadata, group, first = groups[part]
    table = _reading(
        url,
        store,
        metadata,
        lambda file: file.read_row_group(group, columns.names(), use_threads=False),
    )
    name = without_secrets(url)
    keys = [f"{name}/{row}" for row in range(first, first + len(table))]
    return _rows_of(table, columns, asked, url, keys)


class ParquetSamples(Stream):
    """Parquet files. Only their footers are read at the start."""

    def __init__(self, urls: list[str], asked: Columns, store: Store, buffer: int) -> None:
        footers = _footers(urls, store)
        groups, names, sizes = [], [], []
        for number, (url, (metadata, schema, _)) in enumerate(zip(urls, footers, strict=True)):
            try:
                columns = asked.among(schema.names)
            except InvalidArgument as error:
                raise about(without_secrets(url), str(error)) from None
            own = Samples()
            _describe(own, schema, columns)
            facts = (columns, repr(own.label_example), own.label_names)
            if number == 0:
                first_facts = facts
                _describe(self, schema, columns)
            elif facts != first_facts:
                reason = f"its columns or classes are not those of {without_secrets(urls[0])}"
                raise about(without_secrets(url), reason)
            first = 0
            for group in range(metadata.num_row_groups):
                groups.append((url, metadata, group, first))
                names.append(without_secrets(url))
                sizes.append(metadata.row_group(group).num_rows)
                first += sizes[-1]
        super().__init__(names, sizes, partial(_load, groups, store, columns, asked), buffer)
        lengths = (metadata.row_group(group).total_byte_size for _, metadata, group, _ in groups)
        checksums = (checksum for *_, checksum in footers)
        self.fingerprint = fingerprint_of([self.fingerprint, columns.label], lengths, checksums)
        self._urls, self._store, self._label = urls, store, columns.label

    def every_label(self) -> Any:
        """Return all the labels, if the files are on this machine."""
        label = self._label
        if any(map(is_url, self._urls)) or not isinstance(label, str):
            return None
        tables = (
            _reading(url, self._store, None, lambda file: file.read([label])) for url in self._urls
        )
        return [value for table in tables for value in table[label].to_pylist()]
