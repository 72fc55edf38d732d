"""Between a data set and the native loader: labels, targets, URLs and each sample's errors."""

import numbers
import weakref
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._batch import Batch, batch_from
from .._errors import Error, InvalidArgument, about
from .._pipeline import Pipeline
from .._targets import Targets
from .labels import Labels
from .remote import AskedUrl, is_url, without_secrets
from .rows import Rows, Samples, picked
from .sources import Reading
from .workers import Workers, result_of

_URL_THREADS = 32


def call_feed(owner: "weakref.ref[Feed]", name: str, *arguments: Any) -> Any:
    """Call a method of a feed, for the native module."""
    feed = owner()
    if feed is None:  # A loader that was dropped is still working ahead.
        raise InvalidArgument("the loader is gone")
    return getattr(feed, name)(*arguments)


def _as_field(values: Any) -> Any:
    """Return numbers as an array, and anything else as a list."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "buif":
        return values
    is_numbers = len(values) > 0 and all(isinstance(each, numbers.Real) for each in values)
    is_exact = is_numbers and all(isinstance(each, float) or abs(each) < 2**63 for each in values)
    return np.array(values) if is_exact else list(values)


@dataclass
class _Annex:
    """What a batch needs besides the native results. Each column has a value for each source."""

    keys: list[Any]
    errors: dict[int, Error]
    labels: Any
    targets: list[Targets]
    fields: dict[str, Any]

    def batch(self, native: Any) -> Batch:
        views, slots, ok, failures, *rest = native
        failures = [(slot, self.errors.get(slot, error)) for slot, error in failures]
        more: dict[str, Any] = {
            "fields": {name: _as_field(picked(each, slots)) for name, each in self.fields.items()}
        }
        if self.labels is not None:
            more["labels"] = picked(self.labels, slots)
        results = (views, slots, ok, failures, *rest)
        return batch_from(results, self.keys.__getitem__, self.targets, **more)


class Feed:
    """The native loader calls its public methods, one at a time, on a thread of its own."""

    def __init__(
        self,
        samples: Samples,
        pipeline: Pipeline,
        label_kind: str | None,
        classes: list[str],
        on_error: str,
        reading: Reading,
    ) -> None:
        if samples.size == 0:
            raise InvalidArgument("the source has no images")
        self.samples = samples
        self._pipeline = pipeline
        self._labels = Labels(samples, label_kind, classes, samples.has_boxes)
        self._on_error = on_error
        self._store = reading.store
        self._fetches_all = reading.fetch_urls or samples.has_urls
        self._fetches = self._fetches_all or is_url(reading.root)
        self._workers = Workers(_URL_THREADS)
        self._ahead: tuple[Any, Rows] | None = None

    def facts(self) -> tuple[Any, ...]:
        """Return the members of `Dataset::Facts`."""
        samples = self.samples
        looks_ahead = self._fetches and not samples.is_stream
        return (
            samples.size,
            samples.fingerprint,
            samples.is_stream,
            looks_ahead,
            self._labels.classes,
        )

    def count_up_to(self, seed: int, epoch: int, limit: int) -> int:
        """Return the number of samples, or `limit` if that is less."""
        return self.samples.count_up_to(seed, epoch, limit)

    def all_labels(self) -> Any:
        """Return every sample's class, or None."""
        is_of_classes = self._labels.kind == "class" and not self.samples.has_boxes
        labels = self.samples.every_label() if is_of_classes else None
        if labels is None:
            return None
        return self._labels.joined(
            [-1 if each is None else self._labels.one(each) for each in labels]
        )

    def fetch(
        self, seed: int, epoch: int, places: bytes, upcoming: bytes, first: int, end: int
    ) -> tuple[Any, ...]:
        """Return what `PythonRecords` takes."""
        indices, rows = self._rows(seed, epoch, places, upcoming, range(first, end))
        keys = indices if rows.keys is None else rows.keys
        images = list(rows.images)
        errors: dict[int, Error] = {}
        if not isinstance(rows.images, np.ndarray) or rows.images.ndim < 3:
            images = [self._arrived(each, keys[i], i, errors) for i, each in enumerate(images)]
            images = self._pipeline._as_read(self._for_import(images))
        labels = None if rows.boxes is not None else self._labels_of(rows.labels, keys, errors)
        targets = []
        if rows.masks is not None or rows.boxes is not None:
            targets = [self._targets_of(rows, key, i, errors) for i, key in enumerate(keys)]
        if errors and self._on_error == "raise":
            raise errors[min(errors)]
        for slot in errors:
            images[slot] = b""  # It fails in the sample's place.
        classes, labels = (labels, None) if self._labels.kind == "class" else (None, labels)
        annex = _Annex(keys, errors, labels, targets, rows.fields)
        natives = [each.native() for each in targets]
        return np.array(indices, np.uint64), rows.keys, images, classes, natives, annex

    def _rows(
        self, seed: int, epoch: int, places: bytes, upcoming: bytes, stretch: range
    ) -> tuple[list[int], Rows]:
        wanted = np.frombuffer(places, np.uint64).tolist()
        if not self._fetches:
            return self.samples.fetch(seed, epoch, wanted, stretch)
        ahead, self._ahead = self._ahead, None
        if ahead is not None and ahead[0] == (places, self._workers.process()):
            indices, rows = wanted, ahead[1]
        else:
            indices, rows = self.samples.fetch(seed, epoch, wanted, stretch)
            self._start_fetching(rows)
        if upcoming:
            later = self.samples.take(np.frombuffer(upcoming, np.uint64).tolist())
            self._start_fetching(later)
            self._ahead = ((upcoming, self._workers.process()), later)
        return indices, rows

    def _start_fetching(self, rows: Rows) -> None:
        def started(value: Any) -> Any:
            is_wanted = is_url(value) if self._fetches_all else isinstance(value, AskedUrl)
            return self._workers.start(self._store.read_image, value) if is_wanted else value

        rows.images = list(map(started, rows.images))
        rows.masks = None if rows.masks is None else list(map(started, rows.masks))

    @staticmethod
    def _arrived(value: Any, key: Any, slot: int, errors: dict[int, Error]) -> Any:
        """Return an image or a mask, or else note why there is none."""
        if isinstance(value, Future):
            value = result_of(value)
        elif is_url(value):
            value = about(
                without_secrets(value), "it is a URL; to fetch those, pass fetch_urls=True"
            )
        elif value is None:
            value = about(_name_of(key), "its image or its mask is missing")
        if not isinstance(value, Error):
            return value
        errors.setdefault(slot, value)
        return b""

    def _for_import(self, images: list[Any]) -> list[Any]:
        if self._pipeline._import is None:
            return images
        suited, images = self._pipeline._import.for_sources(self._pipeline, images)
        if suited is not self._pipeline:
            raise InvalidArgument(
                "the images are tensors, for which torchvision has other arithmetic; "
                "import the transforms with input='tensor' or input='float'"
            )
        return images

    def _labels_of(self, values: Any, keys: list[Any], errors: dict[int, Error]) -> Any:
        if values is None or self._labels.kind is None:
            return None
        if self._labels.are_ready(values):
            return np.array(values, np.int64)
        labels = []
        for slot, value in enumerate(values):
            try:
                labels.append(self._labels.one(value))
            except InvalidArgument as error:
                errors.setdefault(slot, about(_name_of(keys[slot]), str(error)))
                labels.append(None)
        return self._labels.joined(labels)

    def _targets_of(self, rows: Rows, key: Any, slot: int, errors: dict[int, Error]) -> Targets:
        masks = boxes = labels = None
        if rows.masks is not None:
            masks = self._arrived(rows.masks[slot], key, slot, errors)
            if isinstance(masks, (memoryview, bytearray)) or getattr(masks, "ndim", 0) == 1:
                masks = bytes(masks)
        if rows.boxes is not None:
            boxes = rows.boxes[slot]
            try:
                if boxes is None:
                    raise InvalidArgument("its boxes are missing; for none, give an empty list")
                labels = None if rows.labels is None else self._labels.of_boxes(rows.labels[slot])
            except InvalidArgument as error:
                errors.setdefault(slot, about(_name_of(key), str(error)))
                boxes, labels = [], None if rows.labels is None else []
        given = [masks, boxes, labels, None]
        targets = Targets.or_failed(_name_of(key), given, self._pipeline._decode, "skip")
        if targets.error is not None:
            errors.setdefault(slot, targets.error)
        targets.size = rows.sizes and rows.sizes[slot]
        return targets


def _name_of(key: Any) -> str:
    return key if isinstance(key, str) else f"sample {key}"
