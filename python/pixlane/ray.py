"""Pipelines on a Ray cluster, as Ray Data datasets.

>>> pipe = pxl.Pipeline([pxl.LbpHistogram()])
>>> pixlane.ray.read("photos-{0000..9999}.tar", pipe).write_parquet("features", mode="error")
"""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

try:
    import pyarrow
    import ray.data
except ImportError as missing:
    raise ModuleNotFoundError(
        f"pixlane.ray needs Ray Data: pip install 'pixlane[ray]' ({missing})", name=missing.name
    ) from missing

from ._errors import InvalidArgument, whole_number
from ._pipeline import Pipeline
from ._ray_column import ResultColumn
from ._ray_places import Listing
from ._ray_workers import ColumnNames, Job, check_columns, run_column, run_places
from ._step import random_steps
from ._types import Path

__all__ = ["read", "transform"]


def read(
    source: Path | Iterable[Path] | Iterable[tuple[Path, int | str]],
    pipeline: Pipeline,
    *,
    epoch: int = 0,
    classes: Sequence[str] | None = None,
) -> ray.data.Dataset:
    """Return the dataset of a pipeline's results for files that every node can open.

    It has a row for each sample, in no set order, with the columns ``key``, ``label``, ``result``
    and ``error``. A sample that fails has a null result and a message; the others a null error.
    A shard gives the keys that the command does, and null labels where they cannot be read.

    Args:
        source: As for `Loader`: folders, images, lists, tar shards or (path, label) pairs.
        pipeline: Each task reserves its `threads` as CPUs; one if that is None.
        epoch: For random steps. A sample's index is its position in the source.
        classes: The names that labels count in, as for `Loader`.
    """
    job = _job(pipeline, epoch)
    listing = Listing(source, classes)
    places = listing.places(job.column.rows_in_block, numbered=bool(random_steps(job.steps)))
    return _map(places, job, run_places)


def transform(
    dataset: ray.data.Dataset,
    pipeline: Pipeline,
    *,
    column: str = "bytes",
    key: str = "path",
    index: str | None = None,
    epoch: int = 0,
) -> ray.data.Dataset:
    """Return a dataset in which a column of files is replaced by ``result`` and ``error``.

    The defaults suit ``ray.data.read_binary_files(..., include_paths=True)``.

    Args:
        dataset: Its other columns are kept.
        pipeline: As for `read`.
        column: Holds encoded bytes, paths as strings, or Hugging Face's structs of both.
        key: The column that identifies a row. It is renamed ``key``. A struct gives its path.
        index: A column with each sample's index, which random steps need.
        epoch: For random steps.
    """
    if not isinstance(dataset, ray.data.Dataset):
        raise InvalidArgument(
            f"dataset is of type {type(dataset).__name__}; it must be a ray.data.Dataset "
            "(pixlane.ray.read takes paths)"
        )
    job = _job(pipeline, epoch)
    if index is None and (random := random_steps(job.steps)):
        raise InvalidArgument(
            f"{random[0]} is random, so index must name a column of whole numbers: "
            "the draws cannot depend on how Ray divides the rows"
        )
    names = ColumnNames(column, key, index)
    known = getattr(dataset.schema(fetch_if_missing=False), "base_schema", None)
    if isinstance(known, pyarrow.Schema):
        check_columns(known, names)
    return _map(dataset, job, run_column, names)


def _job(pipeline: Any, epoch: Any) -> Job:
    if not isinstance(pipeline, Pipeline):
        raise InvalidArgument(
            f"pipeline is of type {type(pipeline).__name__}; it must be a pixlane.Pipeline"
        )
    return Job(
        pipeline.steps,
        # Ray shows a worker only the GPU that it has reserved.
        "cuda" if pipeline.device.startswith("cuda") else pipeline.device,
        pipeline.threads or 1,
        pipeline.seed,
        whole_number("epoch", epoch),
        ResultColumn.of(pipeline),
    )


def _map(dataset: ray.data.Dataset, job: Job, run: Any, *arguments: Any) -> ray.data.Dataset:
    """Return the dataset of `run(block, job, *arguments)`, with the CPUs that it uses reserved."""
    # A task that asked for more than any node has would wait for ever.
    largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    if 1 <= largest < job.threads:
        job = dataclasses.replace(job, threads=int(largest))
    options = {"fn_args": (job, *arguments), "batch_format": "pyarrow", "num_cpus": job.threads}
    if job.device != "cuda":
        return dataset.map_batches(run, batch_size=None, **options)
    # Actors, because Ray starts a new process, and so a new context, for each task on a GPU.
    return dataset.map_batches(
        _OnGpu,
        fn_constructor_args=(run,),
        batch_size=job.column.rows_in_call,
        compute=ray.data.ActorPoolStrategy(min_size=1),
        num_gpus=1,
        **options,
    )


class _OnGpu:
    def __init__(self, run: Any) -> None:
        self._run = run

    def __call__(self, *arguments: Any) -> Iterator[pyarrow.Table]:
        yield from self._run(*arguments)
