"""Lending the function of a `Lambda` to the native module.

The garbage collector cannot see what that module holds. If it owned a method, the method's object
would live for ever, with any pipeline and loader that it has.
"""

import weakref
from functools import partial
from typing import Any

from ._errors import InvalidArgument
from ._operators import Lambda
from ._step import Step, make_step


def _call(owner: "weakref.ref[Lambda]", image: Any) -> Any:
    step = owner()
    if step is None:  # A loader that was dropped is still working ahead.
        raise InvalidArgument("the pipeline is gone")
    return step.function(image)


def lent(value: Any) -> Any:
    """Return a step, or a tuple of any values, with functions that live only as long as it does."""
    if isinstance(value, tuple):
        return tuple(map(lent, value))
    if isinstance(value, Lambda):
        return make_step(value._name, (partial(_call, weakref.ref(value)), *value._values()[1:]))
    return make_step(value._name, lent(value._values())) if isinstance(value, Step) else value
