"""Whether a model waits for its loader, and why."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class LoaderStats:
    """Where the time of one loop went, in seconds. Printed, it gives its verdict.

    Attributes:
        batches: How many the loop has had.
        samples: The real results in those.
        skipped: The samples that failed, and were skipped or marked.
        seconds: From the first request for a batch to the last delivery.
        waiting: The part of that time in which the loop waited for the loader.
        fetching: The time in which the loader waited for files and data, mostly in the background.
        decoding: Likewise, that in which it decoded.
        steps: Likewise, that in which it ran the steps.
    """

    __module__ = "pixlane"

    batches: int
    samples: int
    skipped: int
    seconds: float
    waiting: float
    fetching: float
    decoding: float
    steps: float

    def __str__(self) -> str:
        """Return a few sentences."""
        if not self.batches:
            return "The loop has had no batch yet."
        work = self.fetching + self.decoding + self.steps or 1
        share = self.waiting / self.seconds
        return (
            f"The model {'waits for data' if share >= 0.05 else 'hardly waits'}: "
            f"{share:.0%} of {self.seconds:.3g} s, for {self.samples} samples in {self.batches} "
            f"batch{'' if self.batches == 1 else 'es'}, with {self.skipped} skipped. "
            f"Of the loader's time, {self.fetching / work:.0%} went on fetching, "
            f"{self.decoding / work:.0%} on decoding and {self.steps / work:.0%} on the steps."
        )


class Stopwatch:
    """Follows one loop. `times` are the native loader's so far."""

    def __init__(self, times: tuple[float, float, float]) -> None:
        self._times = times
        self._batches = self._samples = self._skipped = 0
        self._first = self._last = self._waiting = 0.0

    def count(self, asked: float, samples: int, skipped: int) -> None:
        """Note a batch that was asked for at that `time.perf_counter`, and has come now."""
        self._first = self._first if self._batches else asked
        self._last = time.perf_counter()
        self._waiting += self._last - asked
        self._batches += 1
        self._samples += samples
        self._skipped += skipped

    def stats(self, times: tuple[float, float, float]) -> LoaderStats:
        """Return the loop's figures."""
        counts = (self._batches, self._samples, self._skipped)
        work = [now - before for now, before in zip(times, self._times, strict=True)]
        return LoaderStats(*counts, self._last - self._first, self._waiting, *work)
