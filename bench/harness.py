"""Timing contenders in turns, in one process, after checking what they return."""

import ctypes
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from results import Outcome, Result

Array = npt.NDArray[Any]
BUILD = Path(__file__).resolve().parent.parent / "build/release"
ROUNDS = 40
TURN_SECONDS = 0.01


@dataclass
class Rival:
    """Something to compare with.

    Attributes:
        name: For the table.
        run: Does the row's work once.
        target: Its time over ours must be at least this. None if it is only for reference.
        check: Given our result and its own, raises unless they agree as they should.
        at_most: It is a yardstick, which does less work. The target is a ceiling on our time over
            its time.
    """

    name: str
    run: Callable[[], Any]
    target: float | None = None
    check: Callable[[Any, Any], None] | None = None
    at_most: bool = False


@dataclass
class Row:
    """One piece of work.

    Attributes:
        name: For the table, where no other row has it.
        run: Does the work once.
        rivals: What it is compared with.
        copied: For the plain copy: the larger of an item's input and output.
        items: How many things a run does. Times are reported for each.
        rounds: Work that takes seconds may have fewer.
        most_copies: The target, if it is a ceiling on our time over the plain copy's.
    """

    name: str
    run: Callable[[], Any]
    rivals: list[Rival]
    copied: Array
    items: int = 1
    rounds: int = ROUNDS
    most_copies: float | None = None


def into(call: Callable[..., Array], keyword: str = "out") -> Callable[[], Array]:
    """Return `call` with an output made beforehand."""
    return partial(call, **{keyword: call()})


def each(work: Callable[[Any], Any], inputs: Sequence[Any]) -> Callable[[], Any]:
    """Return a run over all inputs. It keeps only the last result, as a consumer would."""

    def run() -> Any:
        for item in inputs:
            result = work(item)
        return result

    return run


def equal(ours: Any, theirs: Any) -> None:
    """Raise unless the two have the same values."""
    np.testing.assert_array_equal(np.asarray(ours), np.asarray(theirs))


def within(tolerance: float) -> Callable[[Any, Any], None]:
    """Return a check that allows that much difference."""
    return lambda ours, theirs: np.testing.assert_allclose(
        np.asarray(ours, np.float64), np.asarray(theirs, np.float64), rtol=0, atol=tolerance
    )


def alike(ours: Any, theirs: Any, levels: float = 3) -> None:
    """Raise unless they are the same picture, but for roundings of positions, and for edges."""
    difference = np.float64(ours) - np.reshape(np.asarray(theirs), ours.shape)
    np.testing.assert_array_less(np.abs(difference).mean(), levels)


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks, whose page faults would inflate the rivals' times."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def seconds_for(run: Callable[[], Any], calls: int) -> float:
    """Return the mean time of so many calls."""
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def measure(family: str, row: Row) -> Result:
    """Return the seconds for each item, in the best of each contender's turns.

    Other work on the machine only ever adds time, so the best turn is the most repeatable.
    """
    for rival in row.rivals:
        if rival.check:
            rival.check(row.run(), rival.run())
    copy = partial(np.copyto, row.copied.copy(), row.copied)
    runs: list[Callable[[], Any]] = [row.run, copy, *(rival.run for rival in row.rivals)]
    warm_ups = range(3 if row.rounds == ROUNDS else 1)
    calls = [
        max(1, round(TURN_SECONDS / min(seconds_for(run, 1) for _ in warm_ups))) for run in runs
    ]
    rounds = [
        [seconds_for(*turn) for turn in zip(runs, calls, strict=True)] for _ in range(row.rounds)
    ]
    ours, copied, *theirs = map(min, zip(*rounds, strict=True))
    return Result(
        family,
        row.name,
        ours / row.items,
        Outcome("plain copy", ours / row.items / copied, row.most_copies, True),
        [
            Outcome(
                rival.name, ours / its if rival.at_most else its / ours, rival.target, rival.at_most
            )
            for rival, its in zip(row.rivals, theirs, strict=True)
        ],
    )
