"""The base of pipeline steps."""

from collections.abc import Iterable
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
        checked = _core.checked(self._name, self._values())
        for field, value in zip(fields(self), checked, strict=True):
            object.__setattr__(self, field.name, value)

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))


def make_step(name: str, values: tuple[Any, ...]) -> Step:
    """Return the step that the native module describes."""
    kind = STEP_TYPES[name]
    return kind(**{field.name: value for field, value in zip(fields(kind), values, strict=True)})


def random_steps(steps: Iterable[Step]) -> list[str]:
    """Return the names of those that draw at random."""
    roles = {name: role for name, _, role, _ in _core.operators()}
    return [step._name for step in steps if roles[step._name] == "random"]
