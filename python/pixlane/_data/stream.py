"""A data set that is read part by part, such as remote shards or the row groups of Parquet.

An epoch takes the parts in a shuffled order, and shuffles each block of so many samples in a row.
So a sample's place is a function of the seed and the epoch, and any batch can be made by itself.
Users rely on that order staying the same across releases.
"""

import bisect
import itertools
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from .. import _core
from .._errors import about, whole_number
from .rows import Rows, Samples, fingerprint_of
from .workers import Workers, abandon, result_of

_THREADS = 8
_MOST_AHEAD = 64


@dataclass
class _Order:
    """One epoch's parts. As far as is known, `parts[first + i]` starts at `starts[i]`."""

    seed: int
    epoch: int
    parts: Sequence[int]
    first: int = 0
    starts: list[int] = field(default_factory=lambda: [0])

    def turn_at(self, place: int) -> int:
        return self.first + bisect.bisect_right(self.starts, place) - 1

    def start_of(self, turn: int) -> int:
        return self.starts[turn - self.first]

    def next_unknown(self) -> int:
        return self.first + len(self.starts) - 1


def _has_failed(future: "Future[Rows]") -> bool:
    return future.done() and future.exception() is not None


def _abandon_all(loading: dict[int, "Future[Rows]"]) -> None:
    while loading:
        abandon(loading.popitem()[1])


class Stream(Samples):
    """`load` returns one part's samples, and `names` are the parts' for messages and states.

    `sizes` is None if they are unknown. `buffer` is the size of a block, or 0 for no shuffling.
    """

    is_stream = True

    def __init__(
        self, names: list[str], sizes: list[int] | None, load: Callable[[int], Rows], buffer: int
    ) -> None:
        self._names, self._load, self._buffer = names, load, buffer
        self._sizes = dict(enumerate(sizes or []))
        self._offsets = None if sizes is None else [0, *itertools.accumulate(sizes)]
        self.size = self._total = None if sizes is None else sum(sizes)
        own_names = (name.rpartition("/")[2] for name in names)
        self.fingerprint = fingerprint_of(own_names, sizes or (), [buffer])
        self._order: _Order | None = None
        self._block: tuple[Any, list[int]] = (None, [])
        self._workers = Workers(_THREADS)
        self._process = self._workers.process()
        self._loading: dict[int, Future[Rows]] = {}  # By the part's number.
        # The next epoch's first parts. They are fetched anew, so that a changed one is noticed.
        self._early: dict[int, Future[Rows]] = {}
        self._early_for: tuple[int, int] | None = None
        weakref.finalize(self, _abandon_all, self._loading)
        weakref.finalize(self, _abandon_all, self._early)

    def _new_order(self, seed: int, epoch: int) -> _Order:
        count = len(self._names)
        return _Order(
            seed, epoch, _core.permutation(count, seed, epoch) if self._buffer else range(count)
        )

    def _order_for(self, seed: int, epoch: int, place: int) -> _Order:
        order = self._order
        if order is None or (order.seed, order.epoch) != (seed, epoch) or place < order.starts[0]:
            order = self._order = self._new_order(seed, epoch)
            self._forget_parents_work()
            if self._early_for == (seed, epoch):
                _abandon_all(self._loading)
                # What failed then may work now.
                self._loading.update((n, f) for n, f in self._early.items() if not _has_failed(f))
                self._early.clear()
            _abandon_all(self._early)
            self._early_for = None
        return order

    def _forget_parents_work(self) -> None:
        if self._process != self._workers.process():
            self._process = self._workers.process()
            self._loading.clear()
            self._early.clear()

    def _start_loading(self, part: int) -> "Future[Rows]":
        self._forget_parents_work()
        if part not in self._loading:
            self._loading[part] = self._workers.start(self._load, part)
        return self._loading[part]

    def part(self, part: int) -> Rows:
        """Return one part's samples."""
        future = self._start_loading(part)
        try:
            rows: Rows = result_of(future)
        finally:
            if _has_failed(future):  # The next try starts afresh.
                _abandon_all(self._loading)
                _abandon_all(self._early)
                self._early_for = None
        if (size := self._sizes.setdefault(part, len(rows.images))) != len(rows.images):
            reason = f"it has {len(rows.images)} samples, but was to have {size}"
            raise about(self._names[part], reason)
        return rows

    def _parts_ahead(self, order: _Order, turn: int, samples: int) -> list[int]:
        """Return the parts from `turn` that have about so many samples, and two at least."""
        usual = next(reversed(self._sizes.values()), samples)
        parts: list[int] = []
        for part in order.parts[turn : turn + _MOST_AHEAD]:
            if samples <= 0 and len(parts) >= 2:
                break
            samples -= self._sizes.get(part, usual)
            parts.append(part)
        return parts

    def _start_next_epoch(self, order: _Order, first: int, samples: int) -> None:
        """Start the parts that the next epoch has about so many samples in, from a place."""
        following = self._new_order(order.seed, (order.epoch + 1) % 2**64)
        self._early_for = (following.seed, following.epoch)
        if self.size is not None:
            self._reach(following, first + 1)
        turn = following.turn_at(self._block_start(first))
        for part in self._parts_ahead(following, turn, samples):
            self._early[part] = self._workers.start(self._load, part)

    def _reach(self, order: _Order, end: int) -> int:
        """Find where the parts start, up to a place. Return it, or the total if that is less."""
        while order.starts[-1] < end and (turn := order.next_unknown()) < len(order.parts):
            if (part := order.parts[turn]) not in self._sizes:
                for each in self._parts_ahead(order, turn, end - order.starts[-1]):
                    self._start_loading(each)
                self.part(part)
            order.starts.append(order.starts[-1] + self._sizes[part])
        if order.next_unknown() == len(order.parts):
            self._total = order.starts[-1]
        return min(end, order.starts[-1])

    def count_up_to(self, seed: int, epoch: int, limit: int) -> int:
        """Return the number of samples, or `limit` if that is less."""
        if self._total is not None:
            return min(limit, self._total)
        return self._reach(self._order_for(seed, epoch, limit), limit)

    def _block_start(self, place: int) -> int:
        return place - place % (self._buffer or 1)

    def _shuffled(self, order: _Order, place: int) -> int:
        if not self._buffer:
            return place
        start = self._block_start(place)
        if self._block[0] != (order.seed, order.epoch, start):
            count = self._reach(order, start + self._buffer) - start
            seed = (order.seed + (start + 1) * 0x9E3779B97F4A7C15) % 2**64
            self._block = (
                (order.seed, order.epoch, start),
                _core.permutation(count, seed, order.epoch),
            )
        return start + self._block[1][place - start]

    def fetch(
        self, seed: int, epoch: int, places: list[int], stretch: range
    ) -> tuple[list[int], Rows]:
        """Return the positions and the samples of a batch, and start on the next parts."""
        order = self._order_for(seed, epoch, self._block_start(places[0]))
        found = []
        for place in places:
            # A place that pads the last batch goes back to the start.
            own = order if place >= order.starts[0] else self._new_order(seed, epoch)
            shuffled = self._shuffled(own, place)
            self._reach(own, shuffled + 1)
            turn = own.turn_at(shuffled)
            found.append((own.parts[turn], shuffled - own.start_of(turn)))
        parts = dict.fromkeys(part for part, _ in found)
        end = self._reach(order, self._block_start(max(places)) + (self._buffer or 1))
        first, last = order.turn_at(self._block_start(places[0])), order.turn_at(end - 1)
        wanted = {*parts, *order.parts[first : last + 1]}
        ahead = max(self._buffer, 8 * (max(places) - places[0] + 1))
        left = stretch.stop - end
        coming = self._parts_ahead(order, last + 1, min(ahead, left)) if left > 0 else []
        for part in (*parts, *wanted, *coming):
            self._start_loading(part)
        wanted.update(coming)
        stop = min(stretch.stop, self._total or stretch.stop)
        is_late = stop - max(places) <= min(ahead, (stop - stretch.start) // 2) + 1
        if is_late and self._early_for is None:
            self._start_next_epoch(order, stretch.start, ahead)
        if self.size is None:  # These were read in order to count them.
            wanted.update(order.parts[last : order.next_unknown() + _THREADS])
        for part in set(self._loading) - wanted:
            abandon(self._loading.pop(part))
        loaded = {part: self.part(part) for part in parts}
        offsets = self._offsets
        positions = [(offsets[part] if offsets else part << 32) + at for part, at in found]
        return positions, Rows.gathered([(loaded[part], at) for part, at in found])

    def bookmark(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return which part to go on from, and its place, if the sizes cannot tell."""
        order = self._order
        if self.size is not None or order is None or not state["position"]:
            return {}
        # A rank may have held one sample back.
        place = min((state["position"] - 1) * state["world_size"], order.starts[-1] - 1)
        place = max(self._block_start(place), order.starts[0])
        if (order.seed, order.epoch) != (int(state["seed"]), state["epoch"]):
            return {}
        turn = order.turn_at(place)
        return {"part": turn, "part_start": order.start_of(turn)}

    def resume(self, state: dict[str, Any]) -> None:
        """Go on from a bookmark."""
        if self.size is None and "part" in state:
            order = self._new_order(int(state["seed"]), int(state["epoch"]))
            order.first = whole_number("the state's part", state["part"], 0, len(order.parts))
            order.starts = [whole_number("the state's part_start", state.get("part_start"))]
            self._order = order
