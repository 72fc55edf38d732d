"""Timing contenders in turns, in one process, after checking what they return."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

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
        at_most: The target is instead a ceiling on our time over its time.
    """

    name: str
    run: Callable[[], Any]
    target: float | None = None
    check: Callable[[Any, Any], None] | None = None
    at_most: bool = False


@dataclass
class Row:
    """One piece of work. Times are reported for each of its `items`.

    Work that takes seconds may have fewer `rounds`.
    """

    name: str
    run: Callable[[], Any]
    rivals: list[Rival]
    items: int = 1
    rounds: int = ROUNDS


def equal(ours: Any, theirs: Any) -> None:
    """Raise unless the two have the same values."""
    np.testing.assert_array_equal(np.asarray(ours), np.asarray(theirs))


def within(tolerance: float) -> Callable[[Any, Any], None]:
    """Return a check that allows that much difference."""
    return lambda ours, theirs: np.testing.assert_allclose(
        np.asarray(ours, np.float64), np.asarray(theirs, np.float64), rtol=0, atol=tolerance
    )


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks, whose page faults would inflate the rivals' times."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def _seconds(run: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def measure(row: Row) -> list[float]:
    """Return the seconds for each item, ours and then each rival's, in the best of its turns.

    Other work on the machine only ever adds time, so the best turn is the most repeatable.
    """
    for rival in row.rivals:
        if rival.check:
            rival.check(row.run(), rival.run())
    runs = [row.run, *(rival.run for rival in row.rivals)]
    warm_ups = range(3 if row.rounds == ROUNDS else 1)
    calls = [max(1, round(TURN_SECONDS / min(_seconds(run, 1) for _ in warm_ups))) for run in runs]
    rounds = [
        [_seconds(*turn) for turn in zip(runs, calls, strict=True)] for _ in range(row.rounds)
    ]
    return [min(times) / row.items for times in zip(*rounds, strict=True)]


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


HEADING = "| Work | Pixlane | Against | Its time | Result | Target |\n|---|---|---|---|---|---|"


def report(row: Row, times: list[float]) -> str:
    """Return the row's lines of a Markdown table."""
    ours = times[0]
    lines: list[str] = []
    for rival, theirs in zip(row.rivals, times[1:], strict=True):
        ratio = ours / theirs if rival.at_most else theirs / ours
        result = f"{ratio:.2f}x " + ("its time" if rival.at_most else "as fast")
        target = ""
        if rival.target is not None:
            met = ratio <= rival.target if rival.at_most else ratio >= rival.target
            target = f"{'≤' if rival.at_most else '≥'} {rival.target:g}" + (
                "" if met else " MISSED"
            )
        work = ["", ""] if lines else [row.name, _duration(ours)]
        lines.append(
            "| " + " | ".join([*work, rival.name, _duration(theirs), result, target]) + " |"
        )
    return "\n".join(lines)
