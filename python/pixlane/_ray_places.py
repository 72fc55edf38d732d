"""A source as a dataset of places, which say where each sample's bytes are.

Files are listed by the driver. Shards are indexed by the workers, so that the driver's work grows
with the number of shards, not of samples.
"""

import itertools
import math
import os
import re
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import ray
import ray.data

from . import _core
from ._errors import Error, InvalidArgument
from ._loader import split_source

# `path` is whole, as workers start in other folders. `offset` and `length` are null for a file of
# its own. `error` is set in the row that stands for what cannot be read of a shard.
PLACES = pa.schema(
    {
        "key": pa.string(),
        "label": pa.int64(),
        "index": pa.int64(),
        "path": pa.binary(),
        "offset": pa.int64(),
        "length": pa.int64(),
        "error": pa.string(),
    }
)

_TASKS_FOR_A_CPU = 4  # So that a small job's last task does not leave the others idle for long.
_LEAST_ROWS = 32


def as_text(name: bytes | str) -> str:
    """Return it as valid UTF-8, which Arrow needs. Other bytes are written as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _table(rows: Iterable[tuple[Any, ...]]) -> pa.Table:
    columns = list(zip(*rows, strict=True))
    return pa.table(columns, schema=PLACES) if columns else PLACES.empty_table()


def _count(shard: bytes) -> int:
    members, fault = _core.members_of(shard)
    return len(members) + (fault is not None)


def _index_shard(block: pa.Table) -> pa.Table:
    """Return the places in the shards of a block."""
    rows: list[tuple[Any, ...]] = []
    for shard in block.to_pylist():
        name, path = shard["name"], shard["path"]
        members, fault = _core.members_of(path)
        rows += [
            (as_text(name + b"/" + member), label, index, path, offset, length, None)
            for index, (member, label, offset, length) in enumerate(members, shard["first"])
        ]
        if fault is not None:
            rows.append((as_text(name), None, 0, path, None, None, as_text(str(fault))))
    return _table(rows)


def _rows_in_task(count: int, most: int) -> int:
    cpus = max(ray.cluster_resources().get("CPU", 1), 1)
    return min(max(math.ceil(count / (_TASKS_FOR_A_CPU * cpus)), _LEAST_ROWS), most)


class Listing:
    """What a source holds. A source that is refused is so before Ray is started."""

    def __init__(self, source: Any) -> None:
        paths, labels, _ = split_source(source)
        for path in paths:
            if re.match(r"[a-z][a-z0-9+]+://", os.fsdecode(path)):
                raise InvalidArgument(
                    f"{path} is a URL; read its bytes with ray.data, and give that dataset to "
                    "pixlane.ray.transform"
                )
        self._folder = os.getcwdb()
        self._shards = _core.shards_of(paths) if labels is None else []
        try:
            self._files = None if self._shards else _core.DataSet(paths, labels)
        except Error:
            # A loader refuses shards that the command reads, so leave the shards to the workers.
            found = [_core.shards_of([path]) for path in paths] if labels is None else []
            if not any(found):
                raise
            self._shards = list(itertools.chain.from_iterable(found))
            others = [path for path, shards in zip(paths, found, strict=True) if not shards]
            self._files = _core.DataSet(others, None)

    def places(self, most_rows: int, numbered: bool) -> ray.data.Dataset:
        """Return them, a block for each task. Shards' indices are right only if `numbered`."""
        if not ray.is_initialized():
            ray.init()
        if self._files is None:
            return self._shard_places(most_rows, numbered, 0)
        places = self._file_places(self._files, most_rows)
        if self._shards:
            return places.union(self._shard_places(most_rows, numbered, self._files.size()))
        return places

    def _file_places(self, files: _core.DataSet, most_rows: int) -> ray.data.Dataset:
        rows = _rows_in_task(files.size(), most_rows)
        blocks = []
        for first in range(0, files.size(), rows):
            block = []
            for index, (key, label, member) in enumerate(files.samples(first, first + rows), first):
                path, offset, length = member or (key, None, None)
                whole = os.path.join(self._folder, path)
                block.append((as_text(key), label, index, whole, offset, length, None))
            blocks.append(ray.put(_table(block)))
        return ray.data.from_arrow_refs(blocks)

    def _shard_places(self, most_rows: int, numbered: bool, start: int) -> ray.data.Dataset:
        paths = [os.path.join(self._folder, name) for name in self._shards]
        if numbered:
            count = ray.remote(max_retries=-1)(_count)
            counts = ray.get([count.remote(path) for path in paths])
        else:  # An estimate will do.
            counts = [_count(paths[0])] * len(paths)
        firsts = itertools.accumulate(counts[:-1], initial=start)
        shards = ray.data.from_arrow(
            [
                pa.table({"name": [name], "path": [path], "first": [first]})
                for name, path, first in zip(self._shards, paths, firsts, strict=True)
            ]
        )
        # It mostly waits. A share unlike the next step's also stops Ray from fusing the two, which
        # would make each shard one task, however large its results.
        places = shards.map_batches(
            _index_shard, batch_size=None, batch_format="pyarrow", num_cpus=0.5
        )
        return places.repartition(target_num_rows_per_block=_rows_in_task(sum(counts), most_rows))
