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
    """What a call of `run` or `convert` did.

    A resumed run consists of several tries. Some counts cover all the tries, and others only the
    present try.

    Attributes:
        done: How many inputs have a result, over all tries.
        failed: How many inputs were skipped or marked, over all tries.
        errors: The position, the key and the exception of each input that failed in this try.
        resumed: How many inputs the earlier tries had taken.
        seconds: How long this try worked.
        ranking: Only for a run without an output: each input's key and score, the highest first.
        shape: The array's shape, if the output is an array.
        existing: How many results `skip_existing` left as they were. They count as done.
        decoded_on_device: How many of this try's inputs were decoded on the pipeline's device.
        decoded_on_cpu: How many of this try's inputs were decoded on the CPU.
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
    """Run a pipeline on files, write the results as files, and return a `Report`.

    This is the same job as ``pixlane run``. When the call returns, the results are on the disk.

    Args:
        pipe: The steps to run. The job uses the pipeline's device, threads and seed.
        inputs: A path or a list of paths. Each is an image file, a folder, a .tar shard, a range of
            shards, or a list file such as "@list.txt".
        output: Where the results go. "x.npy" gets one array, with an index in "x.jsonl". An image
            file gets one result. A folder gets a file for each input. With None, the scores of a
            `Sharpness` step go to `Report.ranking`.
        on_error: What happens when an input fails. "raise" raises its error. "skip" leaves it out.
            "mark" gives it a row of zeros.
        resume: Continue from where the same run stopped, or start the run if it is new.
        shard: Process only one part of the inputs. (0, 4) or "0/4" is the first of four parts.
        memory: The most memory that the run may add to the process, in bytes or as text such as
            "512M". With a budget, a TIFF of any size is streamed.
        overwrite: Replace existing outputs. An input is never replaced.
        format: The results' extension, such as "png" or "npy", if the output is a folder.
        epoch: The epoch for the random steps. An input's index is its position among all the
            inputs.
        quality: The quality of JPEG and WebP, from 1 to 100.
        dpi: The resolution to record in JPEG, PNG, TIFF, BMP and PBM files.
        polarity: Whether a set bit is black or white, in raw bits and Group 4.
        bit_order: Which end of a byte holds its leftmost pixel, in raw bits and Group 4. The
            default is "msb_first".
        compression: The compression of a TIFF. The default is Group 4 for black and white, and
            otherwise deflate.
        tile: The side of a TIFF's tiles, which is a multiple of 16. Without it, a TIFF has strips.
        level: How hard to compress a PNG or a deflated TIFF, from 0 (quickest) to 9 (smallest).
        subsampling: The chroma subsampling of a JPEG. The default is "4:2:0".
        progressive: Whether a JPEG is progressive.
        metadata: What an image file keeps of its input's metadata. "colour" keeps the profile, the
            resolution and the geo-reference. "all" adds EXIF and XMP, which may hold a location.
            "none" keeps only what the values need.
        skip_existing: Leave the results that exist, and make only the missing ones.
        trace: A file to write a timeline of the run to, for Perfetto or chrome://tracing.
        progress: Whether to draw a bar in a terminal or a notebook. It may also be a function,
            which is called about ten times a second with the number of inputs taken and their
            total.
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
        inputs: A path or a list of paths. Each is an image file, a folder, a .tar shard, a range of
            shards, or a list file such as "@list.txt".
        output: An image file, a folder or an array, as for `run`.
        **options: Options of `run`, such as `format`, and options of `Decode`, such as `page`.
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
    """Decode each file completely, and return a `Finding` for each fault or oddity.

    The findings are in the order of the inputs. An empty list means that every file is ordinary.

    Args:
        inputs: A path or a list of paths. Each is an image file, a folder, a .tar shard, a range of
            shards, or a list file such as "@list.txt".
        shard: Process only one part of the inputs. (0, 4) or "0/4" is the first of four parts.
        threads: The most threads to use. None means the default; see `set_threads`.
        max_pixels: A file that declares more pixels than this is reported as unreadable.
        progress: Whether to draw a bar in a terminal or a notebook. It may also be a function,
            which is called about ten times a second with the number of inputs taken and their
            total.
    """
    with _job_options(shard, progress) as options:
        options["threads"] = thread_count(threads)
        options["max_pixels"] = whole_number("max_pixels", max_pixels, 1, _MOST)
        return [Finding(*finding) for finding in _core.check(_paths(inputs), options)]
