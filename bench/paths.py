"""Shortest paths on a mesh, and across an image."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from skimage.graph import MCP_Geometric

import pixlane as pxl
from harness import Array, Rival, Row
from surfaces import cortex_like

ROUNDS = 7


def _close(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def _scikit_image(costs: Array, source: tuple[int, int]) -> Any:
    rival: Any = MCP_Geometric
    return rival(costs).find_costs([source])[0]


def rows(photo: Array) -> Iterator[Row]:
    """Yield the rows. SciPy has its graph in its own types, so that it converts nothing."""
    mesh = cortex_like()
    for name, weight, count in (
        ("one source", 0, 1),
        ("8 sources", 0, 8),
        ("8 sources, curvature", 5, 8),
    ):
        graph = mesh.graph(weight)
        matrix = csr_array((graph.data.astype(float), graph.indices, graph.indptr.astype(np.int32)))
        sources = np.arange(count) * 20_000
        theirs = Rival("SciPy", partial(dijkstra, matrix, indices=sources), 2, _close)
        ours = partial(pxl.shortest_paths, graph, sources)
        yield Row(f"shortest_paths, {name}", ours, [theirs], graph.data, count, ROUNDS)
    yield Row(
        "shortest_paths, the same with predecessors",
        partial(ours, predecessors=True),
        [Rival("SciPy", partial(dijkstra, matrix, True, sources, True), 2)],
        graph.data,
        count,
        ROUNDS,
    )
    for name, costs in (
        ("noise", np.random.default_rng(0).random((1000, 1000), np.float32)),
        ("a photograph", 1 + pxl.resize(pxl.grayscale(photo), (1000, 1000)).astype(np.float32)),
        ("ones", np.ones((1000, 1000), np.float32)),
    ):
        yield Row(
            f"geodesic_distance, 1000x1000, {name}",
            partial(pxl.geodesic_distance, costs, (500, 500)),
            [Rival("MCP_Geometric", partial(_scikit_image, costs, (500, 500)), 4, _close)],
            costs,
            rounds=ROUNDS,
        )
