"""Batches from a data set, made in the background."""

import contextlib
import json
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core, _distributed
from ._batch import Batch, batch_from
from ._errors import InvalidArgument, whole_number
from ._pipeline import OnError, Pipeline, on_error_number
from ._runtime import drawn_seed
from ._types import Path

_MOST = 2**63 - 1


@dataclass
class _Loop:
    """The state that a loop started from, and how many batches it has had."""

    start: str
    taken: int = 0


def _is_path(source: Any) -> bool:
    return isinstance(source, (str, os.PathLike))


def _as_int_if_whole(value: Any) -> Any:
    """People write 8e9, and pandas gives a label as 3.0."""
    return int(value) if isinstance(value, (float, np.floating)) and value % 1 == 0 else value


def _label_text(label: Any) -> str:
    if isinstance(label, str):
        return label
    return str(whole_number("a label", _as_int_if_whole(label), -_MOST, _MOST))


def class_names(classes: Any) -> list[str]:
    """Return the native module's form of the parameter `classes`."""
    if classes is None:
        return []
    names: list[Any] = list(classes) if isinstance(classes, Iterable) else [None]
    if isinstance(classes, (str, set)) or not all(isinstance(name, str) for name in names):
        raise InvalidArgument("classes must be a list of names, in the order of their numbers")
    return names


def split_source(source: Any) -> tuple[list[Any], list[str] | None]:
    """Return the paths, and the labels as text if the source is a list of pairs."""
    if _is_path(source):
        return [source], None
    if not isinstance(source, Iterable) or isinstance(source, (bytes, Mapping, set)):
        raise InvalidArgument(
            f"source is of type {type(source).__name__}; it must be a path, a list of paths, "
            "or a list of (path, label) pairs, such as an ImageFolder's samples"
        )
    items = list(source)
    if all(map(_is_path, items)):
        return items, None
    for position, item in enumerate(items):
        if not (isinstance(item, (tuple, list)) and len(item) == 2 and _is_path(item[0])):
            raise InvalidArgument(
                f"item {position} of source is of type {type(item).__name__}; "
                "the items must all be paths, or all be (path, label) pairs"
            )
    return [path for path, _ in items], [_label_text(label) for _, label in items]


def _stop_working_ahead(native: _core.Loader, stopping: threading.Event, calls_back: bool) -> None:
    if calls_back and threading.get_ident() != threading.main_thread().ident:
        # The collector may be running inside this loader's function, and cannot wait for it.
        arguments = (native, stopping, False)
        threading.Thread(target=_stop_working_ahead, args=arguments, daemon=False).start()
        return
    stopping.set()
    with contextlib.suppress(InvalidArgument):  # A daemon thread may be using it.
        native.load_state(native.state())


class Loader:
    """Batches of a data set, which a pipeline makes in the background.

    Each ``for`` loop over it is the next epoch. A batch stays valid for as long as it is held.

    Args:
        source: A folder of class folders, of images or of shards; a list of files with labels
            (.csv, .tsv or .txt); a WebDataset .tar shard, or a range like "train-{000..146}.tar";
            a list of any of those, or of images; or a list of (path, label) pairs.
        pipeline: It gives the device, the threads and the seed. If it was given no seed, each
            loader draws its own, unless `world_size` is given and is more than 1.
        batch_size: The samples in a batch.
        shuffle: Take the samples in an order that depends on the seed and the epoch.
        drop_last: Leave out a last batch that is not full.
        rank: This loader takes every `world_size`th sample, from this one.
        world_size: How many loaders share the data set.
        pad_shards: Repeat a few samples, so that every rank has as many.
        on_error: As for `Pipeline.batch`.
        cache_bytes: The memory for decoded images, which later epochs use.
        prefetch: How many batches may be made ahead. With 0, each is made when it is asked for.
        classes: The names that labels count in, such as another split's `classes`.
        distributed: True takes the rank from ``torch.distributed``, and the seed from rank 0. Every
            rank must then make its loader at the same point. False reads everything on each rank.
        device_cache_bytes: The memory on the pipeline's device for JPEG files, which later epochs
            decode from there.
    """

    __module__ = "pixlane"

    def __init__(
        self,
        source: Path | Iterable[Path] | Iterable[tuple[Path, int | str]],
        pipeline: Pipeline,
        batch_size: int = 256,
        shuffle: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        pad_shards: bool = False,
        on_error: OnError = "raise",
        cache_bytes: float = 0,
        *,
        prefetch: int = 2,
        classes: Sequence[str] | None = None,
        distributed: bool | None = None,
        device_cache_bytes: float = 0,
    ) -> None:
        if not isinstance(pipeline, Pipeline):
            raise InvalidArgument(
                f"pipeline is of type {type(pipeline).__name__}; it must be a pixlane.Pipeline, "
                "which Pipeline.from_torchvision and its like make from other transforms"
            )
        self._ranks = _distributed.Ranks(rank, world_size, distributed)
        seed = pipeline._native.options()[2]
        if seed is None and (self._ranks.size == 1 or distributed):
            seed = drawn_seed()
        options = _core.LoaderOptions(
            whole_number("batch_size", batch_size, 1, _MOST),
            bool(shuffle),
            bool(drop_last),
            self._ranks.rank,
            self._ranks.size,
            bool(pad_shards),
            on_error_number(on_error),
            whole_number("cache_bytes", _as_int_if_whole(cache_bytes), 0, _MOST),
            whole_number("prefetch", prefetch, 0, _MOST),
            class_names(classes),
            self._ranks.gather(seed)[0],
            whole_number("device_cache_bytes", _as_int_if_whole(device_cache_bytes), 0, _MOST),
        )
        self._native = _core.Loader(*split_source(source), pipeline._native, options)
        self._pipeline = pipeline  # It owns its functions.
        state = self.state_dict()
        self._ranks.check_equal(
            {
                "the number of samples": state["samples"],
                "the fingerprint of the files and labels": state["fingerprint"],
                "shuffle": bool(shuffle),
                "batch_size": int(batch_size),
                "drop_last": bool(drop_last),
                "pad_shards": bool(pad_shards),
            }
        )
        self._loop: _Loop | None = None  # The one that has the epoch.
        # The interpreter and the devices should not shut down under a batch.
        self._stopping = threading.Event()
        weakref.finalize(
            self, _stop_working_ahead, self._native, self._stopping, pipeline._native.calls_back()
        )

    @property
    def classes(self) -> list[str]:
        """The classes' names, if the labels were names. A label is a place in this list."""
        return self._native.classes()

    @property
    def epoch(self) -> int:
        """The epoch that is under way or was left unfinished, or else the next."""
        return self._native.epoch()

    def __len__(self) -> int:
        """Return the number of this rank's batches in an epoch."""
        return self._native.size()

    def __iter__(self) -> Iterator[Batch]:
        """Start the next epoch, or go on from a state that has been loaded."""
        self._ranks.check_still_alone()
        if self._loop is not None and self._loop.taken > 1:
            self.set_epoch(self.epoch + 1)
        elif self._loop is not None:  # A look at one batch must not put this rank out of step.
            with self._in_use() as native:
                native.load_state(self._loop.start)
        self._loop = _Loop(self._native.state())
        return self._batches(self._loop)

    def _batches(self, loop: _Loop) -> Iterator[Batch]:
        while self._loop is loop:
            batch = self._next()
            if batch is None:
                self._loop = None
                return
            loop.taken += 1
            yield batch
            del batch
        raise InvalidArgument(
            "the loader has been moved on by another loop, set_epoch or load_state_dict"
        )

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[_core.Loader]:
        """Quietly end a daemon thread that finds the interpreter's exit stopping the loader."""
        try:
            yield self._native
        except InvalidArgument:
            if self._stopping.is_set() and threading.current_thread().daemon:
                raise SystemExit from None
            raise

    def _next(self) -> Batch | None:
        with self._in_use() as native:
            made = native.next()
        if made is None:
            return None
        return batch_from(made, self._native.key, indices=np.array(made[1], np.int64))

    def set_epoch(self, epoch: int) -> None:
        """Make `epoch` the next. If a state of that epoch has just been loaded, it stays."""
        with self._in_use() as native:
            native.set_epoch(whole_number("epoch", epoch))
        self._loop = None

    def state_dict(self) -> dict[str, Any]:
        """Return which batch is next, and of what. It is small, and JSON can hold it."""
        state: dict[str, Any] = json.loads(self._native.state())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop go on from a state, of this rank or of any other.

        If the pipeline was given no seed, the loader takes the state's.
        """
        try:
            text = json.dumps(dict(state))
        except (TypeError, ValueError):
            text = ""
        with self._in_use() as native:
            native.load_state(text)
        self._loop = None

    def __reduce__(self) -> Any:
        """Refuse, since a loader owns a thread and a cache."""
        raise TypeError(
            "a Loader cannot be pickled; make one in each process, and save its state_dict()"
        )
