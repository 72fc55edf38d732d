"""A pipeline's results as an Arrow column, whose type is known before any file is read.

Every block then has the same schema, even one in which all samples have failed.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from ray.data.extensions import ArrowTensorTypeV2, ArrowVariableShapedTensorType

from ._errors import Error
from ._pipeline import Pipeline
from ._types import Array

_BLOCK_BYTES = 128 << 20  # Ray's default. A task that writes a file holds its whole block.
_MOST_ROWS_IN_BLOCK = 16_384  # About half a minute of decoding, which a lost worker wastes.
_MOST_ROWS_IN_CALL = 256  # Their encoded bytes are held at once.
# Where a result's size follows its file's, blocks are planned for files of this size.
_USUAL_SIZE = (1200, 1600)


@dataclass(frozen=True)
class ResultColumn:
    """The type of the column.

    Attributes:
        dtype: Holds the values of every result exactly. bfloat16 is its bits, as uint16.
        shape: That of all results, or None if it depends on the file.
        ndim: The most axes that a result has.
        row_bytes: An estimate, if the shape is not fixed.
    """

    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None
    ndim: int
    row_bytes: int

    @classmethod
    def of(cls, pipeline: Pipeline) -> "ResultColumn":
        """Return the column for a pipeline's results."""
        results = pipeline._native.result_shapes(None)
        dtype = np.result_type(*("uint16" if name == "bfloat16" else name for name, _ in results))
        shapes = {tuple(shape) for _, shape in results}
        ndim = max(map(len, shapes))
        is_fixed = len(shapes) == 1 and all(min(shape, default=0) >= 0 for shape in shapes)
        row_bytes = _usual_values(pipeline) * dtype.itemsize
        return cls(dtype, shapes.pop() if is_fixed else None, ndim, row_bytes)

    @property
    def rows_in_block(self) -> int:
        """The most rows that a task should make."""
        return max(1, min(_BLOCK_BYTES // self.row_bytes, _MOST_ROWS_IN_BLOCK))

    @property
    def rows_in_call(self) -> int:
        """The most rows that a pipeline should be given at once."""
        return min(self.rows_in_block, _MOST_ROWS_IN_CALL)

    def refusal(self, result: Array) -> str | None:
        """Return why the column cannot hold a result, if it cannot."""
        if self.shape in (None, result.shape) and np.can_cast(result.dtype, self.dtype):
            return None
        return (
            f"its result is {result.dtype} of shape {result.shape}, but the column holds "
            f"{self.dtype} of {'any shape' if self.shape is None else f'shape {self.shape}'}; "
            "start the steps with a Decode whose mode is 'rgb' or 'native'"
        )

    def array(self, results: Array | list[Array], ok: npt.NDArray[np.bool_]) -> pa.Array:
        """Return the column that has the results where `ok` is true, and is null elsewhere."""
        parts = [np.ravel(results)] if isinstance(results, np.ndarray) else map(np.ravel, results)
        values = _joined(list(parts), self.dtype)
        if self.shape == ():
            numbers = np.zeros(len(ok), self.dtype)
            numbers[ok] = values
            return pa.array(numbers, mask=~ok)
        ends = np.zeros(len(ok) + 1, np.int64)
        ends[1:][ok] = [result.size for result in results]
        failed = pa.array(~ok)
        lists = pa.LargeListArray.from_arrays(np.cumsum(ends), pa.array(values), mask=failed)
        if self.shape is not None:
            return ArrowTensorTypeV2(self.shape, lists.type.value_type).wrap_array(lists)
        each = (result.shape for result in results)
        shapes = pa.array([next(each) if real else None for real in ok], pa.list_(pa.int64()))
        storage = pa.StructArray.from_arrays([lists, shapes], ["data", "shape"], mask=failed)
        return ArrowVariableShapedTensorType(lists.type.value_type, self.ndim).wrap_array(storage)


def _usual_values(pipeline: Pipeline) -> int:
    """Return about how many values a result has."""
    try:
        shapes = [shape for _, shape in pipeline._native.result_shapes(_USUAL_SIZE)]
    except Error:  # The steps are for larger files.
        shapes = [shape for _, shape in pipeline._native.result_shapes(None)]
    return max(math.prod(n if n >= 0 else max(_USUAL_SIZE) for n in shape) for shape in shapes)


def _joined(parts: list[Array], dtype: np.dtype[Any]) -> Array:
    """Return their values in one plain array, without a copy if there is one part."""
    if len(parts) == 1:
        return np.asarray(parts[0], dtype)
    return np.concatenate([np.empty(0, dtype), *map(np.asarray, parts)], dtype=dtype)
