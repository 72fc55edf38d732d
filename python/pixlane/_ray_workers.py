"""What a Ray worker does with a block: it runs the pipeline, and makes failures into rows."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import _core
from ._arrays import bfloat16_as_bits
from ._devices import to_numpy
from ._errors import Error, InvalidArgument
from ._pipeline import Pipeline
from ._ray_column import ResultColumn
from ._ray_places import as_text
from ._step import Step

# A path, encoded bytes, or why a sample has neither.
_Input = str | bytes | Error


@dataclass(frozen=True)
class Job:
    """What the workers need to make the pipeline, and its results' column."""

    steps: tuple[Step, ...]
    device: str
    threads: int
    seed: int
    epoch: int
    column: ResultColumn


@dataclass(frozen=True)
class ColumnNames:
    """The names of the columns in the user's dataset."""

    files: str
    key: str
    index: str | None


def _with_results(
    table: pa.Table, job: Job, inputs: Sequence[_Input], indices: Sequence[int]
) -> pa.Table:
    """Return the table, which has the keys, with the results and the errors after its columns."""
    pipeline = Pipeline(job.steps, device=job.device, threads=job.threads, seed=job.seed)
    failures: dict[int, str] = {}
    sources: dict[int, str | bytes] = {}
    for row, source in enumerate(inputs):
        if isinstance(source, Error):
            failures[row] = source.reason
        else:
            sources[row] = source
    rows = list(sources)
    batch = pipeline.batch(sources.values(), "skip", [indices[row] for row in rows], job.epoch)
    failures |= {rows[position]: error.reason for position, _, error in batch.errors}

    results = bfloat16_as_bits(to_numpy(batch.images))
    made = [row for row in rows if row not in failures]
    refusals = [job.column.refusal(result) for result in results]
    if any(refusals):
        failures |= {row: why for row, why in zip(made, refusals, strict=True) if why}
        results = [result for result, why in zip(results, refusals, strict=True) if not why]

    ok = np.ones(len(inputs), np.bool_)
    messages: list[str | None] = [None] * len(inputs)
    for row, reason in failures.items():
        ok[row] = False
        messages[row] = as_text(f"{table['key'][row].as_py()}: {reason}")
    table = table.append_column("result", job.column.array(results, ok))
    return table.append_column("error", pa.array(messages, pa.string()))


def _slices(block: pa.Table, job: Job) -> Iterator[pa.Table]:
    for first in range(0, len(block), job.column.rows_in_call):
        yield block.slice(first, job.column.rows_in_call)


def _input_at(path: bytes, member: list[int] | None, reason: str | None) -> _Input:
    if reason is not None:
        return Error(reason)
    try:
        return _as_path(os.fsdecode(path)) if member is None else _core.read_member(path, *member)
    except Error as error:
        return error


def _as_path(path: str) -> _Input:
    return InvalidArgument("a path cannot hold a zero byte") if "\0" in path else path


def run_places(block: pa.Table, job: Job) -> Iterator[pa.Table]:
    """Yield the rows for a block of places."""
    for places in _slices(block, job):
        kept = places.select(["key", "label"])
        columns = (places[name].to_pylist() for name in ("path", "member", "reason"))
        inputs = list(map(_input_at, *columns))
        yield _with_results(kept, job, inputs, places["index"].to_pylist())


def _holds_files(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    pattern = r"null|(large_|fixed_size_)?(binary|string)(_view|\[\d+\])?"
    return re.fullmatch(pattern, str(kind)) is not None


def _is_bytes_and_path(kind: pa.DataType) -> bool:
    """Return whether it is the struct in which Hugging Face's data sets keep an image."""
    return (
        pa.types.is_struct(kind)
        and sorted(field.name for field in kind) == ["bytes", "path"]
        and all(_holds_files(field.type) for field in kind)
    )


def check_columns(schema: pa.Schema, names: ColumnNames) -> None:
    """Raise unless the dataset has the columns, and none that the results would replace."""
    wanted = {"column": names.files, "key": names.key}
    for parameter, name in (
        wanted | ({} if names.index is None else {"index": names.index})
    ).items():
        if name not in schema.names:
            raise InvalidArgument(
                f"{parameter} is {name!r}, but the dataset's columns are {', '.join(schema.names)}"
            )
    for name in ("key", "result", "error"):
        if name in schema.names and name not in wanted.values():
            raise InvalidArgument(f"the dataset has a column {name!r} already; rename or drop it")
    kind = schema.field(names.files).type
    if not _holds_files(kind) and not _is_bytes_and_path(kind):
        raise InvalidArgument(
            f"the column {names.files!r} holds {kind}; it must hold encoded bytes, paths, "
            "or structs of bytes and path"
        )
    if names.index is not None and not pa.types.is_integer(kind := schema.field(names.index).type):
        raise InvalidArgument(f"the column {names.index!r} holds {kind}; indices are whole numbers")


def _input_of(value: Any, index: int | None, names: ColumnNames) -> _Input:
    if isinstance(value, dict):
        value = value["path"] if value["bytes"] is None else value["bytes"]
    if value is None or index is None:
        return InvalidArgument(f"its {names.files if value is None else names.index!r} is null")
    if index < 0:
        return InvalidArgument(f"its {names.index!r} is {index}; an index must be 0 or more")
    return _as_path(value) if isinstance(value, str) else value


def run_column(block: pa.Table, job: Job, names: ColumnNames) -> Iterator[pa.Table]:
    """Yield the rows for a block of the user's dataset."""
    check_columns(block.schema, names)
    others = [name for name in block.column_names if name not in (names.files, names.key)]
    for rows in _slices(block, job):
        indices = [0] * len(rows) if names.index is None else rows[names.index].to_pylist()
        inputs = [
            _input_of(value, index, names)
            for value, index in zip(rows[names.files].to_pylist(), indices, strict=True)
        ]
        keys = rows[names.key]
        if _is_bytes_and_path(keys.type):
            keys = pc.struct_field(keys, "path")
        kept = pa.table({"key": keys, **{name: rows[name] for name in others}})
        yield _with_results(kept, job, inputs, indices)
