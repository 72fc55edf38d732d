"""A source as a dataset of places, which say where each sample's bytes are.

Files are listed by the driver. Shards are indexed by the workers, so that the driver's work grows
with the number of shards, not of samples.
"""

import contextlib
import itertools
import math
import os
import re
from typing import Any

import pyarrow as pa
import ray
import ray.data

from . import _core
from ._data.files import class_names, split_source
from ._errors import Error, FileError, InvalidArgument

# `path` is absolute, since workers start in other folders. `member` is an offset, a length and a
# stamp, or null for a file of its own. `reason` says why a sample cannot be read, if that is known.
PLACES = pa.schema(
    {
        "key": pa.string(),
        "label": pa.int64(),
        "index": pa.int64(),
        "path": pa.binary(),
        "member": pa.list_(pa.int64()),
        "reason": pa.string(),
    }
)

_TASKS_FOR_A_CPU = 4  # So that a small job's last task does not leave the others idle for long.
_LEAST_ROWS = 32


def as_text(name: bytes | str) -> str:
    """Return it as valid UTF-8, which Arrow needs. Other bytes are written as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _table(places: list[Any], first: int, folder: bytes) -> pa.Table:
    """Return the native module's places as rows, with indices from `first`."""
    rows = [
        (as_text(key), label, index, os.path.join(folder, path), member, reason and as_text(reason))
        for index, (key, label, path, member, reason) in enumerate(places, first)
    ]
    return pa.table(list(zip(*rows, strict=True)), schema=PLACES) if rows else PLACES.empty_table()


def _places_in(name: bytes, folder: bytes) -> list[Any]:
    """Return the places in a shard, with keys that start with `name`."""
    path = os.path.join(folder, name)
    try:
        index = _core.SampleIndex([path], None, [], requires_labels=False, opens_shards=True)
    except FileError as error:  # This node does not see it.
        return [(name, None, path, None, error.reason)]
    return [(name + key[len(path) :], *rest) for key, *rest in index.places(0, index.size())]


def _count(name: bytes, folder: bytes) -> int:
    return len(_places_in(name, folder))


def _index_shards(block: pa.Table, folder: bytes) -> pa.Table:
    tables = [
        _table(_places_in(shard["name"], folder), shard["first"], folder)
        for shard in block.to_pylist()
    ]
    return pa.concat_tables([PLACES.empty_table(), *tables])


def _rows_in_task(count: int, most: int) -> int:
    cpus = max(ray.cluster_resources().get("CPU", 1), 1)
    return min(max(math.ceil(count / (_TASKS_FOR_A_CPU * cpus)), _LEAST_ROWS), most)


class Listing:
    """What a source holds. A bad source is refused before Ray is started."""

    def __init__(self, source: Any, classes: Any) -> None:
        paths, labels = split_source(source)
        for path in paths:
            if re.match(r"[a-z][a-z0-9+]+://", os.fsdecode(path)):
                raise InvalidArgument(
                    f"{path} is a URL; read its bytes with ray.data, and give that dataset to "
                    "pixlane.ray.transform"
                )
        self._folder = os.getcwdb()
        arguments = paths, labels, class_names(classes)
        self._index = _core.SampleIndex(*arguments, requires_labels=False, opens_shards=False)
        self._shards = self._index.unopened_shards()
        if self._index.size() == 0:
            name = f"{os.fsdecode(paths[0])}: it" if len(paths) == 1 else "the source"
            raise InvalidArgument(f"{name} holds no images")
        if 0 < len(self._shards) < self._index.size():
            # Samples have the loader's positions, unless a loader would refuse the source.
            with contextlib.suppress(Error):
                self._index = _core.SampleIndex(*arguments, requires_labels=True, opens_shards=True)
                self._shards = []

    def places(self, most_rows: int, numbered: bool) -> ray.data.Dataset:
        """Return them, a block for each task. Shards' indices are right only if `numbered`."""
        if not ray.is_initialized():
            ray.init()
        files = self._index.size() - len(self._shards)
        parts = [self._file_places(_rows_in_task(files, most_rows))] if files else []
        if self._shards:
            parts.append(self._shard_places(most_rows, numbered, files))
        return parts[0].union(parts[1]) if len(parts) > 1 else parts[0]

    def _file_places(self, rows: int) -> ray.data.Dataset:
        blocks, count = [], 0
        for first in range(0, self._index.size(), rows):
            if places := self._index.places(first, first + rows):
                blocks.append(ray.put(_table(places, count, self._folder)))
                count += len(places)
        return ray.data.from_arrow_refs(blocks)

    def _shard_places(self, most_rows: int, numbered: bool, start: int) -> ray.data.Dataset:
        if numbered:
            count = ray.remote(max_retries=-1)(_count)
            counts = ray.get([count.remote(name, self._folder) for name in self._shards])
        else:  # An estimate will do.
            counts = [_count(self._shards[0], self._folder)] * len(self._shards)
        firsts = itertools.accumulate(counts[:-1], initial=start)
        shards = ray.data.from_arrow(
            [
                pa.table({"name": [name], "first": [first]})
                for name, first in zip(self._shards, firsts, strict=True)
            ]
        )
        # Indexing mostly waits, so it takes half a CPU. That also stops Ray from fusing it with the
        # next step, which would make each shard one task, however large its results.
        places = shards.map_batches(
            _index_shards,
            fn_args=(self._folder,),
            batch_size=None,
            batch_format="pyarrow",
            num_cpus=0.5,
        )
        return places.repartition(target_num_rows_per_block=_rows_in_task(sum(counts), most_rows))
