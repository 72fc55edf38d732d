"""Batches from a data set, made in the background."""

import contextlib
import json
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from . import _core, _distributed
from ._batch import Batch, batch_from
from ._data import sources
from ._data.feed import Feed, call_feed
from ._data.files import LARGEST, as_int_if_whole, class_names, split_source
from ._data.labels import LabelKind
from ._data.remote import Store
from ._data.rows import Columns
from ._errors import InvalidArgument, whole_number
from ._loader_stats import LoaderStats, Stopwatch
from ._pipeline import OnError, Pipeline, on_error_number
from ._runtime import drawn_seed
from ._targets import on_host
from ._types import Path


@dataclass
class _Loop:
    """The state that a loop started from, and how many batches it has had."""

    start: str
    taken: int = 0


def _weights(weights: Any) -> dict[str, Any]:
    if weights is None or (isinstance(weights, str) and weights == "balanced"):
        return {"weights": None, "balances_classes": weights is not None}
    numbers = np.asarray(list(weights) if isinstance(weights, Iterator) else on_host(weights))
    if numbers.ndim != 1 or numbers.dtype.kind not in "buif" or not len(numbers):
        raise InvalidArgument("weights must be a number for each sample, or 'balanced'")
    return {"weights": np.ascontiguousarray(numbers, np.float64), "balances_classes": False}


def _bytes(name: str, value: Any) -> int:
    return whole_number(name, as_int_if_whole(value), 0, LARGEST)


def _stop_working_ahead(native: _core.Loader, stopping: threading.Event, calls_back: bool) -> None:
    main = threading.main_thread()
    if calls_back and (main.is_alive() or threading.get_ident() != main.ident):
        # The collector may be running inside this loader's own Python code, or under a lock that
        # that code wants. So only the interpreter's exit waits for it.
        arguments = (native, stopping, False)
        with contextlib.suppress(RuntimeError):  # No thread can start during that exit.
            threading.Thread(target=_stop_working_ahead, args=arguments, daemon=False).start()
            return
    stopping.set()
    with contextlib.suppress(InvalidArgument):  # A daemon thread may be using it.
        native.load_state(native.state())


class Loader:
    """An iterable of batches, which a pipeline makes from a data set on background threads.

    Each ``for`` loop over a loader is the next epoch, and yields `Batch` objects. A batch stays
    valid for as long as you hold it. Only one thread at a time may use a loader.

    Args:
        source: The data set. On a disk or at a URL, it may be a folder, a list file, WebDataset
            shards, Parquet files or COCO's JSON. In memory, it may be a Hugging Face ``Dataset``, a
            table, an array, or any sequence of images, of (image, label) pairs or of dictionaries.
        pipeline: The steps to run on each sample. The loader uses the pipeline's device, threads
            and seed. If the pipeline was given no seed, each loader draws its own, unless you give
            a `world_size` above 1.
        batch_size: The number of samples in a batch.
        shuffle: Take the samples in a random order, which depends on the seed and the epoch.
        drop_last: Leave out the last batch if it is not full.
        rank: This loader's number, from 0, among the loaders that share the data set. It takes one
            sample in every `world_size`, starting at this position.
        world_size: How many loaders share the data set.
        pad_shards: Repeat a few samples, so that every rank has the same number.
        on_error: What happens when a sample fails. "raise" raises its error. "skip" leaves it out
            of its batch. "mark" keeps its slot, filled with zeros.
        cache_bytes: How much memory may hold decoded images, so that later epochs need not decode
            them again.
        prefetch: How many batches may be made ahead. With 0, each is made when it is asked for.
        classes: The class names, in the order of their numbers. Pass the training loader's
            `classes` to give another split the same numbers.
        distributed: True takes the rank from ``torch.distributed``, and the seed from rank 0. Every
            rank must then make its loader at the same point. False reads the whole data set on each
            rank.
        device_cache_bytes: How much of the device's memory may hold JPEG files, so that later
            epochs decode them from there.
        image: The column that holds the images, or their files' ending in a shard. By default, the
            loader also tries other usual names.
        label: The column that holds the labels, or their files' ending in a shard. A list of
            columns makes each label a vector. None reads no labels.
        label_kind: How to read the labels: "class", "float", "multi" or "text". By default, the
            labels' type decides.
        fields: Further columns or endings to read into `Batch.fields`.
        masks: The column or the ending that holds the masks, or a folder of masks.
        boxes: The column that holds the boxes, each as left, top, right and bottom.
        root: The folder that paths in a table or in COCO's JSON start from.
        weights: A number for each sample, which says how likely it is to be drawn. "balanced" draws
            every class equally often. Samples are then drawn with replacement.
        shuffle_buffer: How many samples of a stream are shuffled together. Parquet files and remote
            or compressed shards are read as a stream.
        shard_sizes: The number of samples in each remote or compressed shard. Give one number for
            all shards, a list, or a dictionary by file name.
        storage_options: Options for the fsspec file system that opens URLs, such as credentials.
        fetch_urls: If the data set holds URLs in place of its images, fetch them. Without this
            option, such samples fail.
        retries: How many times a failed request is tried again.
        timeout: How many seconds a request may take.
        disk_cache: A folder that keeps fetched data for later epochs and runs.
        disk_cache_bytes: The most bytes that `disk_cache` may hold.
    """

    __module__ = "pixlane"

    def __init__(
        self,
        source: Any,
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
        image: str = "image",
        label: str | Sequence[str] | None = "label",
        label_kind: LabelKind | None = None,
        fields: Sequence[str] = (),
        masks: Path | None = None,
        boxes: str | None = None,
        root: Path | None = None,
        weights: Iterable[float] | Literal["balanced"] | None = None,
        shuffle_buffer: int = 2000,
        shard_sizes: int | Sequence[int] | Mapping[str, int] | None = None,
        storage_options: Mapping[str, Any] | None = None,
        fetch_urls: bool = False,
        retries: int = 6,
        timeout: float = 60,
        disk_cache: Path | None = None,
        disk_cache_bytes: float = 10e9,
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
            batch_size=whole_number("batch_size", batch_size, 1, LARGEST),
            shuffle=bool(shuffle),
            drop_last=bool(drop_last),
            rank=self._ranks.rank,
            world_size=self._ranks.size,
            pad_shards=bool(pad_shards),
            on_error=on_error_number(on_error),
            cache_bytes=_bytes("cache_bytes", cache_bytes),
            prefetch=whole_number("prefetch", prefetch, 0, LARGEST),
            classes=class_names(classes),
            seed=self._ranks.gather(seed)[0],
            device_cache_bytes=_bytes("device_cache_bytes", device_cache_bytes),
            **_weights(weights),
        )
        columns = Columns.of(image, label, label_kind, fields, masks, boxes, root)
        cache = (disk_cache, _bytes("disk_cache_bytes", disk_cache_bytes))
        store = Store(storage_options, whole_number("retries", retries, 0, 1000), timeout, *cache)
        buffer = whole_number("shuffle_buffer", shuffle_buffer, 1, 2**24) if shuffle else 0
        reading = sources.Reading(store, bool(fetch_urls), buffer, shard_sizes, columns.root)
        samples = sources.samples_of(source, columns, reading)
        self._feed = None
        if isinstance(samples, list):
            self._native = _core.Loader(*split_source(samples), pipeline._native, options)
        else:
            self._feed = Feed(
                samples, pipeline, label_kind, class_names(classes), on_error, reading
            )
            # The collector cannot see what the native module holds, so it only borrows the feed.
            call = partial(call_feed, weakref.ref(self._feed))
            self._native = _core.Loader(call, pipeline._native, options)
        self._pipeline = pipeline  # It owns its functions.
        self._stopwatch = Stopwatch(self._native.times())
        state = self.state_dict()
        self._facts = {
            "the number of samples": state["samples"],
            "the fingerprint of the files and labels": state["fingerprint"],
            "shuffle": bool(shuffle),
            "batch_size": int(batch_size),
            "drop_last": bool(drop_last),
            "pad_shards": bool(pad_shards),
        }
        self._ranks.check_equal(self._facts)
        self._loop: _Loop | None = None  # The one that has the epoch.
        # The interpreter and the devices should not shut down under a batch.
        self._stopping = threading.Event()
        calls_back = pipeline._native.calls_back() or self._feed is not None
        weakref.finalize(self, _stop_working_ahead, self._native, self._stopping, calls_back)

    @property
    def classes(self) -> list[str]:
        """The class names, if the labels were names. A label is a position in this list."""
        return self._native.classes()

    @property
    def epoch(self) -> int:
        """The epoch that is under way or was left unfinished. Between epochs, the next one."""
        return self._native.epoch()

    def __len__(self) -> int:
        """Return the number of this rank's batches in an epoch."""
        size = self._native.size()
        if size is None:
            raise TypeError(
                "the number of samples in remote or compressed shards is unknown; give shard_sizes"
            )
        return size

    def __bool__(self) -> bool:
        """Return whether an epoch has batches, even if their number is unknown."""
        return self._native.size() != 0

    def __iter__(self) -> Iterator[Batch]:
        """Start the next epoch, or go on from a state that has been loaded."""
        self._ranks.check_still_alone()
        if self._loop is not None and self._loop.taken > 1:
            self.set_epoch(self.epoch + 1)
        elif self._loop is not None:  # A look at one batch must not put this rank out of step.
            with self._in_use() as native:
                native.load_state(self._loop.start)
        self._loop = _Loop(self._native.state())
        self._stopwatch = Stopwatch(self._native.times())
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
        asked = time.perf_counter()
        with self._in_use() as native:
            made = native.next()
        if made is None:
            return None
        results, positions, annex = made
        indices = np.frombuffer(positions, np.int64)
        batch = (
            batch_from(results, annex.__getitem__) if self._feed is None else annex.batch(results)
        )
        errors = [(int(indices[slot]), key, error) for slot, key, error in batch.errors]
        self._stopwatch.count(asked, int(batch.ok.sum()), len(errors))
        return replace(batch, indices=indices[results[1]], errors=errors)

    def stats(self) -> LoaderStats:
        """Return how long the present or last loop waited, and what the loader spent time on."""
        return self._stopwatch.stats(self._native.times())

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next loop.

        If you have just loaded a state from the same epoch, the loop still continues from the
        state.

        Args:
            epoch: The epoch's number, counted from 0.
        """
        with self._in_use() as native:
            native.set_epoch(whole_number("epoch", epoch))
        self._loop = None

    def state_dict(self) -> dict[str, Any]:
        """Return the loader's position, to save in a checkpoint.

        The state says which batch is next, and identifies the data set. It is a small dictionary
        that JSON can hold.
        """
        state: dict[str, Any] = json.loads(self._native.state())
        return state | (self._feed.samples.bookmark(state) if self._feed else {})

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop continue from a saved position.

        If the pipeline was given no seed, the loader takes the seed from the state.

        Args:
            state: What `Loader.state_dict` returned, on this rank or on any other.
        """
        try:
            text = json.dumps(dict(state))
        except (TypeError, ValueError):
            text = ""
        with self._in_use() as native:
            native.load_state(text)
        if self._feed is not None:
            self._feed.samples.resume(dict(state))
        self._loop = None

    def __repr__(self) -> str:
        """Return the sizes, the place and the device. It holds no URL, which may be secret."""
        samples = self._facts["the number of samples"] or "an unknown number of"
        batches = "" if self._native.size() is None else f"{len(self)} "
        return (
            f"<pixlane.Loader of {samples} samples; "
            f"rank {self._ranks.rank} of {self._ranks.size} has "
            f"{batches}batches of {self._facts['batch_size']}; shuffle={self._facts['shuffle']}, "
            f"epoch={self.epoch}, device={self._pipeline.device!r}>"
        )

    def __reduce__(self) -> Any:
        """Refuse, since a loader owns a thread and a cache."""
        raise TypeError(
            "a Loader cannot be pickled; make one in each process, and save its state_dict()"
        )
