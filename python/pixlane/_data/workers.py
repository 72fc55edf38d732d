"""Threads that fetch ahead. Unlike an executor's, they do not hold up the interpreter's exit."""

import atexit
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import Any

from .. import _core

_EXITING = threading.Event()
_THREADS: "weakref.WeakSet[threading.Thread]" = weakref.WeakSet()
_own = threading.local()


@atexit.register
def _finish() -> None:
    """No thread should be in a library as that shuts down, but one may be awaiting a reply."""
    _EXITING.set()
    end = time.monotonic() + 2
    for thread in list(_THREADS):
        thread.join(max(end - time.monotonic(), 0))


def check_wanted(pause: float = 0) -> None:
    """Pause, and raise if the work that this thread does has been abandoned."""
    if _EXITING.wait(pause) or getattr(getattr(_own, "task", None), "is_abandoned", False):
        raise CancelledError


def abandon(future: "Future[Any]") -> None:
    """Stop a task, at once or at its next `check_wanted`."""
    future.cancel()
    future.is_abandoned = True  # type: ignore[attr-defined]


def result_of(future: "Future[Any]") -> Any:
    """Wait for a task, unless the batch that needs it is abandoned meanwhile."""
    while not future.done():
        if _core.batch_is_abandoned():
            raise CancelledError
        wait([future], 0.05)
    return future.result()


class Workers:
    """Up to so many threads, which end when they have nothing to do."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._process = 0
        self.process()

    def process(self) -> int:
        """Return the process's number. After a fork, the tasks from before it never end."""
        if self._process != os.getpid():
            self._process = os.getpid()
            self._lock = threading.Lock()
            self._tasks: deque[tuple[Future[Any], Callable[..., Any], Any]] = deque()
            self._running = 0
        return self._process

    def start(self, work: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        """Call `work` on one of the threads."""
        self.process()
        future: Future[Any] = Future()
        with self._lock:
            self._tasks.append((future, work, arguments))
            if self._running < self._most:
                thread = threading.Thread(target=self._work, name="pixlane-fetch", daemon=True)
                thread.start()
                _THREADS.add(thread)
                self._running += 1
        return future

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._tasks:
                    self._running -= 1
                    return
                future, work, arguments = self._tasks.popleft()
            if future.set_running_or_notify_cancel():
                _own.task = future
                try:
                    check_wanted()
                    future.set_result(work(*arguments))
                except BaseException as error:  # It is raised where the result is wanted.
                    future.set_exception(error)
