"""Settings of the whole process."""

import sys

from . import _core
from ._errors import whole_number


def thread_count(threads: int | None) -> int:
    """Return the native module's form of a thread count, in which 0 means the default."""
    return 0 if threads is None else whole_number("threads", threads, 0, _core.MAX_THREADS)


def drawn_seed() -> int | None:
    """Return a seed from PyTorch's generator, or None if PyTorch is not loaded."""
    torch = sys.modules.get("torch")
    return None if torch is None else int(torch.randint(2**53, (), device="cpu"))


def set_threads(n: int | None) -> None:
    """Set the default number of threads.

    None restores the automatic choice: ``PIXLANE_THREADS`` if it is set, or else the processors
    that affinity and the cgroup quota allow. In a forked child the count starts as automatic
    again, and that means one thread.
    """
    _core.set_threads(thread_count(n))


def get_threads() -> int:
    """Return the default number of threads."""
    return _core.get_threads()


def instruction_set() -> str:
    """Return the instruction set in use, such as "avx2". ``PIXLANE_CPU`` caps it."""
    return _core.instruction_set()
