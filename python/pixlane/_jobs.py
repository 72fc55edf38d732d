"""Jobs over many files: what ``pixlane run`` and ``pixlane check`` do."""

import contextlib
import os
import re
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

from . import _core
from ._errors import Error, InvalidArgument, whole_number
from ._files import Compression, Subsampling
from ._operators import Decode
from ._pipeline import OnError, Pipeline, on_error_number
from ._runtime import thread_count
from ._types import Path

_MOST = 2**63 - 1
_Progress: TypeAlias = bool | Callable[[int, int], object]
_Shard: TypeAlias = tuple[int, int] | str | None


@dataclass(frozen=True)
class Report:
    """What `run` did.

    Attributes:
        done: How many inputs have a result. It includes those of earlier tries.
        failed: How many were skipped or marked, likewise.
        errors: For each input that failed in this try: its position, its key and the exception.
        resumed: How many inputs earlier tries had taken.
        seconds: How long this try worked.
        ranking: For a run without an output: each key and its score, the highest first.
        shape: The array's shape, if the output is an array.
        existing: How many results `skip_existing` left. They count as done.
        decoded_on_device: How many of this try's results the pipeline's device decoded.
        decoded_on_cpu: How many the CPU decoded.
    """

    done: int
    failed: int
    errors: list[tuple[int, str, Error]]
    resumed: int
    seconds: float
    ranking: list[tuple[str, float]]
    shape: tuple[int, ...] | None = None
    existing: int = 0
    decoded_on_device: int = 0
    decoded_on_cpu: int = 0


@dataclass(frozen=True)
class Finding:
    """Something that `check` has found wrong or unusual about a file.

    Attributes:
        key: The file's path, or its shard's path and its name there.
        kind: "damaged" or "unreadable", which are failures; or "irregular", "misnamed", "cmyk",
            "16-bit", "float" or "rotated", which are read correctly.
        detail: The cause, in words.
    """

    key: str
    kind: str
    detail: str


def _paths(inputs: Any) -> list[Any]:
    if isinstance(inputs, (str, os.PathLike)):
        return [inputs]
    if not isinstance(inputs, Iterable) or isinstance(inputs, (bytes, Mapping, set, frozenset)):
        raise InvalidArgument(
            f"inputs is of type {type(inputs).__name__}; it must be a path or a list of paths"
        )
    return list(inputs)


def _shard(shard: Any) -> tuple[int, int] | None:
    if shard is None:
        return None
    if isinstance(shard, str) and (match := re.fullmatch(r" *(\d+) */ *(\d+) *", shard)):
        shard = tuple(map(int, match.groups()))
    if not isinstance(shard, (tuple, list)) or len(shard) != 2:
        raise InvalidArgument(
            f"shard is {shard!r}; it must be a part and the number of parts, such as (0, 4)"
        )
    count = whole_number("the number of parts in shard", shard[1], 1, _MOST)
    return whole_number("the part in shard", shard[0], 0, count - 1), count


def _memory(memory: Any) -> int:
    if memory is None:
        return 0
    size = _core.parse_size(memory) if isinstance(memory, str) else memory
    if size is None:
        raise InvalidArgument(
            f"memory is {memory!r}; it must be a number of bytes, or a size such as '512M'"
        )
    is_whole_float = isinstance(size, float) and size.is_integer()
    return whole_number("memory", int(size) if is_whole_float else size, 1, _MOST)


@contextlib.contextmanager
def _job_options(shard: Any, progress: _Progress) -> Iterator[dict[str, Any]]:
    """Yield the options that both jobs take. A progress bar is erased afterwards."""
    columns = shutil.get_terminal_size().columns - 1
    is_drawn = False

    def show(taken: int, total: int, bar: str) -> None:
        nonlocal is_drawn
        if callable(progress):
            progress(taken, total)
        elif total > 1:
            print(f"\r{bar:{columns}}", end="", file=sys.stderr, flush=True)
            is_drawn = True

    def warn(message: str) -> None:
        warnings.warn(message, stacklevel=3)

    # A notebook's stderr is no terminal, but it too can redraw a line.
    is_watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    shows = callable(progress) or (progress and is_watched)
    try:
        yield {
            "shard": _shard(shard),
            "warn": warn,
            "show": show if shows else None,
            "columns": columns,
        }
    finally:
        if is_drawn:
            print(f"\r{'':{columns}}\r", end="", file=sys.stderr, flush=True)


def run(
    pipe: Pipeline,
    inputs: Path | Iterable[Path],
    output: Path | None,
    on_error: OnError = "raise",
    resume: bool = False,
    shard: _Shard = None,
    memory: float | str | None = None,
    overwrite: bool = False,
    format: str | None = None,
    *,
    epoch: int = 0,
    quality: int | None = None,
    dpi: float | None = None,
    polarity: Literal["black_is_one", "white_is_one"] | None = None,
    bit_order: Literal["msb_first", "lsb_first"] | None = None,
    compression: Compression | None = None,
    tile: int | None = None,
    level: int | None = None,
    subsampling: Subsampling | None = None,
    progressive: bool = False,
    metadata: Literal["none", "colour", "all"] = "colour",
    skip_existing: bool = False,
    trace: Path | None = None,
    progress: _Progress = True,
) -> Report:
    """Run a pipeline from files to files. When this returns, the results are on the disk.

    Args:
        pipe: It gives the steps, the device, the threads and the seed.
        inputs: Image files, folders, .tar shards, ranges of shards, and lists such as "@list.txt".
        output: "x.npy" for one array and its index "x.jsonl"; an image file; or a folder, for a
            file for each input. With None, sharpness scores go to `Report.ranking`.
        on_error: For a bad input: "raise", "skip" it, or "mark" it by a row of zeros.
        resume: Go on from where the same run stopped, or start if it has not run.
        shard: Take only one part of the inputs, such as (0, 4) or "0/4" for the first of four.
        memory: The most that the run may add to the process, in bytes or such as "512M". A TIFF
            of any size is then streamed.
        overwrite: Replace existing outputs. An input is never replaced.
        format: For a folder: the results' extension, such as "png" or "npy".
        epoch: For the random steps. An input's index is its position among all the inputs.
        quality: As for `write`.
        dpi: Likewise.
        polarity: Likewise.
        bit_order: Likewise.
        compression: Likewise.
        tile: Likewise.
        level: Likewise.
        subsampling: Likewise.
        progressive: Likewise.
        metadata: What an image file keeps of its input's. "colour" is the profile, the resolution
            and the geo-reference. "all" adds EXIF and XMP, which may hold a location.
        skip_existing: Leave the results that exist, and make only the others.
        trace: A file to write what ran when, for Perfetto or chrome://tracing.
        progress: Whether to draw a bar in a terminal or a notebook. Or a function, which is given
            the number of inputs taken and their total, about ten times a second.
    """
    if not isinstance(pipe, Pipeline):
        raise InvalidArgument(
            f"pipe is of type {type(pipe).__name__}; it must be a pixlane.Pipeline"
        )
    if output == "":
        raise InvalidArgument("output is ''; it must be the name of a file or a folder")
    with _job_options(shard, progress) as options:
        options |= {
            "on_error": on_error_number(on_error),
            "resume": bool(resume),
            "overwrite": bool(overwrite),
            "format": "" if format is None else str(format),
            "memory": _memory(memory),
            "epoch": whole_number("epoch", epoch),
            "quality": quality,
            "dpi": dpi,
            "polarity": polarity,
            "bit_order": bit_order,
            "compression": compression,
            "tile": tile,
            "level": level,
            "subsampling": subsampling,
            "progressive": progressive,
            "metadata": metadata,
            "skip_existing": bool(skip_existing),
            "trace": trace,
        }
        return Report(**_core.run(pipe._native, _paths(inputs), output, options))


def convert(inputs: Path | Iterable[Path], output: Path, **options: Any) -> Report:
    """Write image files in another format, or with other options, as ``pixlane convert`` does.

    Args:
        inputs: As for `run`.
        output: Likewise.
        **options: Those of `run`, such as `format`, and those of `Decode`, such as `page`.
    """
    reading = {
        field.name: options.pop(field.name) for field in fields(Decode) if field.name in options
    }
    return run(Pipeline([Decode(**{"mode": "native", **reading})]), inputs, output, **options)


def check(
    inputs: Path | Iterable[Path],
    *,
    shard: _Shard = None,
    threads: int | None = None,
    max_pixels: int = Decode.max_pixels,
    progress: _Progress = True,
) -> list[Finding]:
    """Decode each file whole, and return what is wrong or unusual, in the inputs' order.

    Args:
        inputs: As for `run`.
        shard: Likewise.
        threads: The most threads to use. None means the default.
        max_pixels: A file that declares more is unreadable.
        progress: As for `run`.
    """
    with _job_options(shard, progress) as options:
        options["threads"] = thread_count(threads)
        options["max_pixels"] = whole_number("max_pixels", max_pixels, 1, _MOST)
        return [Finding(*finding) for finding in _core.check(_paths(inputs), options)]
