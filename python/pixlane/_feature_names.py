"""A name for each value of a result."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._pipeline import Pipeline
from ._step import Step


def _texture_names(step: Any) -> list[str]:
    """Return names such as "lbp_p8_r1_cell0_1_bin9", scale by scale and cell by cell."""
    grid = (step.grid, step.grid) if isinstance(step.grid, int) else step.grid
    names = []
    for points, radius in step.scales:
        alone = dataclasses.replace(step, scales=((points, radius),), grid=(1, 1))
        bins = len(Pipeline([alone])(np.zeros((1, 1), np.uint8)))
        names += [
            f"lbp_p{points:g}_r{radius:g}_cell{row}_{column}_bin{number}"
            for row, column, number in itertools.product(*map(range, (*grid, bins)))
        ]
    return names


def feature_names(steps: Sequence[Step], shape: tuple[int, ...]) -> list[str]:
    """Return the names in the flattened result's order: the last operator's, and the place."""
    operator = steps[-1]._name if steps else "pixel"
    if operator == "lbp_histogram":
        return _texture_names(steps[-1])
    return ["_".join((operator, *map(str, place))) for place in np.ndindex(shape)]
