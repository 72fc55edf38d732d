"""The base of pipeline steps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from . import _core

STEP_TYPES: dict[str, type["Step"]] = {}


@dataclass(frozen=True)
class Step:
    """A step of a `Pipeline`: an operator's parameters, checked when the step is made."""

    __module__ = "pixlane"

    _name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None:
            cls._name = name
            cls.__module__ = "pixlane"  # Pickles hold it, so it must be the public name.
            STEP_TYPES[name] = cls

    def __post_init__(self) -> None:
        # Lists and NumPy numbers become tuples and plain numbers, so equal steps compare equal.
        self._set(_core.checked(self._name, self._values()))

    def _set(self, values: tuple[Any, ...]) -> None:
        for field, value in zip(fields(self), values, strict=True):
            object.__setattr__(self, field.name, value)

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))


def make_step(name: str, values: tuple[Any, ...]) -> Step:
    """Return the step that the native module describes."""
    step = object.__new__(STEP_TYPES[name])  # The values have been checked.
    step._set(values)
    return step


def every_step(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield the steps, and all that they hold."""
    for step in steps:
        yield step
        for held in getattr(step, "views", [getattr(step, "steps", ())]):
            yield from every_step(held)


def random_steps(steps: Iterable[Step]) -> list[str]:
    """Return the names of those that draw at random."""
    roles = {name: role for name, _, role, *_ in _core.operators()}
    return [step._name for step in steps if roles[step._name] == "random"]
