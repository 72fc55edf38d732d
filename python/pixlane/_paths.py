"""Shortest paths in graphs and across images."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from . import _core
from ._errors import InvalidArgument, whole_number
from ._numbers import integers, real, reals
from ._types import Array, ImageLike, Result

Sources = int | Sequence[int] | Array


class Graph(NamedTuple):
    """A graph in compressed sparse rows, for `scipy.sparse.csr_array(graph, graph.shape)`.

    Attributes:
        data: Each edge's weight.
        indices: The vertex that each edge leads to.
        indptr: The edges from vertex v are those from `indptr[v]` up to `indptr[v + 1]`.
    """

    data: Array
    indices: Array
    indptr: Array

    @property
    def shape(self) -> tuple[int, int]:
        """That of its matrix."""
        return (len(self.indptr) - 1,) * 2


Graph.__module__ = "pixlane"


def _graph_of(given: Any) -> Graph:
    # SciPy's CSC has the same attributes, with every edge the other way.
    graph = given.tocsr() if hasattr(given, "tocsr") else given
    if all(hasattr(graph, name) for name in Graph._fields):
        parts = [getattr(graph, name) for name in Graph._fields]
    elif isinstance(graph, tuple) and len(graph) == 3:
        parts = list(graph)
    else:
        raise InvalidArgument(
            f"the graph is of type {type(graph).__name__}; it must be a SciPy sparse array, a "
            "mesh's graph(), or (data, indices, indptr)"
        )
    plain = Graph(
        reals("data", parts[0], np.float32),
        integers("indices", parts[1], np.int32),
        integers("indptr", parts[2], np.int64),
    )
    if any(part.ndim != 1 for part in plain):
        raise InvalidArgument("the graph's data, indices and indptr must each have one axis")
    if tuple(getattr(graph, "shape", plain.shape)) != plain.shape:
        raise InvalidArgument(f"the graph has shape {graph.shape}; it must be square")
    return plain


def _limit(limit: float | None) -> float:
    return math.inf if limit is None else real("limit", limit)


@overload
def shortest_paths(
    graph: Any,
    sources: Sources,
    limit: float | None = None,
    predecessors: Literal[False] = False,
    *,
    device: str | None = None,
) -> Array: ...
@overload
def shortest_paths(
    graph: Any,
    sources: Sources,
    limit: float | None = None,
    *,
    predecessors: Literal[True],
    device: str | None = None,
) -> tuple[Array, Array]: ...
@overload
def shortest_paths(
    graph: Any,
    sources: Sources,
    limit: float | None = None,
    predecessors: bool = False,
    *,
    device: str | None = None,
) -> Array | tuple[Array, Array]: ...
def shortest_paths(
    graph: Any,
    sources: Sources,
    limit: float | None = None,
    predecessors: bool = False,
    *,
    device: str | None = None,
) -> Array | tuple[Array, Array]:
    """Return float32 distances, with a row for each source. What is out of reach is infinite.

    Args:
        graph: A SciPy sparse array, a `Graph`, or its three arrays. Edges are directed.
        sources: Vertices. One number, as in SciPy, gives a row without the first axis.
        limit: What is farther than this is out of reach.
        predecessors: Also return the vertex before each on a shortest path, or -9999.
        device: Where to search; the default is the CPU. The results are NumPy arrays.
    """
    starts = integers("sources", sources, np.int64)
    if starts.ndim > 1:
        raise InvalidArgument(f"sources has shape {starts.shape}; it must be a list of vertices")
    where = "" if device is None else str(device)
    distances, before = _core.shortest_paths(
        *_graph_of(graph), starts.reshape(-1), _limit(limit), bool(predecessors), where
    )
    shape = (*starts.shape, -1)
    if before is None:
        return distances.reshape(shape)
    return distances.reshape(shape), before.reshape(shape)


def trace_path(predecessors: Array, target: int) -> Array:
    """Return the vertices from the source to `target`, by one row of predecessors.

    That is `target` alone if it is the source, or out of reach.
    """
    row = integers("predecessors", predecessors, np.int32)
    if row.ndim != 1:
        raise InvalidArgument(f"predecessors has shape {row.shape}; it must be one source's row")
    return _core.trace_path(row, whole_number("target", target, 0, 2**63 - 1))


def geodesic_distance(
    cost_image: ImageLike,
    sources: Sequence[int] | Sequence[Sequence[int]] | Array,
    limit: float | None = None,
    *,
    device: str | None = None,
) -> Result:
    """Return each pixel's float32 distance from the nearest source.

    A step to one of the eight neighbours costs its length times the mean of the two pixels.

    Args:
        cost_image: (H, W). Costs are 0 or more, and infinite for a wall.
        sources: A (row, column), a list of them, or a mask of bool that has the image's shape.
        limit: What is farther than this is infinite.
        device: Where to search. The default is where the image lives, as the result does.
    """
    if isinstance(cost_image, np.ma.MaskedArray):
        cost_image = np.where(cost_image.mask, np.inf, cost_image.data)
    if isinstance(sources, tuple) and any(isinstance(each, np.ndarray) for each in sources):
        raise InvalidArgument(
            "sources is a tuple of arrays, as nonzero gives; give the mask, or a list of points"
        )
    if isinstance(cost_image, list) or (
        isinstance(cost_image, np.ndarray) and cost_image.dtype not in (np.uint8, np.uint16)
    ):
        cost_image = reals("cost_image", cost_image, np.float32)
    if isinstance(sources, np.ndarray) and sources.dtype == np.bool_:
        size = tuple(getattr(cost_image, "shape", sources.shape))[:2]
        if sources.shape != size:
            raise InvalidArgument(f"sources is a mask of {sources.shape}, but the image is {size}")
        sources = np.argwhere(sources)
    starts = integers("sources", sources, np.int64)
    if starts.size and (starts.ndim > 2 or starts.shape[-1:] != (2,)):
        raise InvalidArgument(f"sources has shape {starts.shape}; it must be rows and columns")
    where = "" if device is None else str(device)
    return _core.geodesic_distance(cost_image, starts.reshape(-1), _limit(limit), where)
