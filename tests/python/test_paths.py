"""Shortest paths against SciPy and scikit-image."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from skimage.graph import MCP_Geometric

import pixlane as pxl
from support import assert_same, noise

LINE = ([1.0, 2.0], [1, 2], [0, 1, 2, 2])


def random_graph(count, seed, degree=3):
    return sparse.random_array(
        (count, count), density=min(degree / count, 1), format="csr", dtype=np.float32, rng=seed
    )


@given(st.integers(1, 300), st.integers(0, 999), st.sampled_from([None, 0, 0.3, 1.1]))
def test_it_is_scipys(count, seed, limit):
    graph = random_graph(count, seed)
    sources = np.random.default_rng(seed).integers(0, count, 3)
    distances, before = pxl.shortest_paths(graph, sources, limit, predecessors=True)
    expected = dijkstra(
        graph, indices=sources, limit=np.inf if limit is None else limit, return_predecessors=True
    )
    assert distances.dtype == np.float32
    np.testing.assert_allclose(distances, expected[0], rtol=1e-6)
    assert_same(before, expected[1])


def test_every_device_gives_the_same(device):
    graph = random_graph(3000, 1)
    graph.data = graph.data.round(1)  # Ties, and edges of no weight.
    expected = pxl.shortest_paths(graph, range(0, 3000, 100), predecessors=True)
    found = pxl.shortest_paths(graph, range(0, 3000, 100), predecessors=True, device=device)
    assert_same(found[0], expected[0])
    assert_same(found[1], expected[1])
    costs = noise((50, 70), np.float32)
    there = pxl.geodesic_distance(pxl.to_device(costs, device), (3, 4))
    assert there.device == device
    assert_same(pxl.to_numpy(there), pxl.geodesic_distance(costs, (3, 4)))


def test_any_sparse_format_has_its_edges_the_right_way():
    graph = random_graph(40, 2).astype(np.float64)
    expected = pxl.shortest_paths(graph, 7)
    assert expected.shape == (40,)
    wide = (graph.data, graph.indices.astype(np.uint64), graph.indptr.tolist())
    for same in (graph.tocsc(), graph.tocoo(), sparse.csr_matrix(graph), wide, pxl.Graph(*wide)):
        assert_same(pxl.shortest_paths(same, 7), expected)


def test_a_limit_takes_in_what_is_exactly_that_far():
    graph = ([0.1, 0.2], *LINE[1:])
    assert np.isfinite(pxl.shortest_paths(graph, 0, 0.1)).tolist() == [True, True, False]


def test_a_path_is_traced():
    _, before = pxl.shortest_paths(LINE, [0, 1], predecessors=True)
    assert pxl.trace_path(before[0], 2).tolist() == [0, 1, 2]
    assert pxl.trace_path(before[1], 0).tolist() == [0]
    for row, target, message in (
        (before, 0, "one source's row"),
        (before[0], 3, "from 0 to 2"),
        ([1, 0], 0, "circle"),
        ([5, 0], 0, "no vertex"),
    ):
        with pytest.raises(pxl.InvalidArgument, match=message):
            pxl.trace_path(row, target)


@pytest.mark.parametrize(
    ("graph", "arguments", "message"),
    [
        (([1, -2], *LINE[1:]), [0], r"data\[1\], the weight from vertex 1 to 2, is -2"),
        (([1, -1e-80], *LINE[1:]), [0], r"data\[1\]"),
        (([np.nan, 1], *LINE[1:]), [0], r"data\[0\].* is nan"),
        ((LINE[0], [1, 3], LINE[2]), [0], r"indices\[1\], of an edge from vertex 1, is 3"),
        ((LINE[0], [-1, 2], LINE[2]), [0], r"indices\[0\]"),
        ((LINE[0], [1, 2**32 + 2], LINE[2]), [0], r"indices\[1\] is 4294967298"),
        ((*LINE[:2], [0, 2, 1, 2]), [0], r"indptr\[2\] is 1"),
        ((*LINE[:2], [1, 1, 2, 2]), [0], r"indptr\[0\] is 1"),
        ((*LINE[:2], [0, 1, 2, 9]), [0], r"indptr\[3\] is 9"),
        (([1], *LINE[1:]), [0], "data has 1 values"),
        (([], [], [0]), [0], "no vertices"),
        (sparse.csr_array((2, 3)), [0], "square"),
        (np.eye(3), [0], "sparse array"),
        (LINE, [[0, 3]], r"sources\[1\] is 3"),
        (LINE, [-1], r"sources\[0\] is -1"),
        (LINE, [[]], "no sources"),
        (LINE, [0.5], "whole numbers"),
        (LINE, [0, True], "limit is True"),
        (LINE, [0, -1], "limit is -1"),
        (LINE, [0, np.nan], "limit is nan"),
    ],
)
def test_what_is_wrong_is_named(graph, arguments, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.shortest_paths(graph, *arguments)


@given(
    st.tuples(st.integers(2, 50), st.integers(2, 50)),
    st.sampled_from([np.uint8, np.uint16, np.float32, np.float64]),
    st.integers(0, 999),
)
def test_geodesic_distance_is_scikit_images(size, dtype, seed):
    random = np.random.default_rng(seed)
    costs = (255 * random.random(size)).astype(dtype)
    sources = random.integers(0, size, (random.integers(1, 4), 2))
    if costs.dtype.kind == "f":
        costs[random.random(size) < 0.3] = np.inf
        costs[tuple(sources.T)] = 1
    expected, _ = MCP_Geometric(costs.astype(float)).find_costs(sources)
    np.testing.assert_allclose(pxl.geodesic_distance(costs, sources), expected, rtol=1e-6)


def test_geodesic_distance_takes_a_mask_a_limit_and_any_strides():
    costs = noise((30, 40), np.float32)
    mask = noise((30, 40), seed=1) < 3
    expected = pxl.geodesic_distance(costs, np.argwhere(mask))
    walled = pxl.geodesic_distance(np.ma.masked_array(costs, mask), (15, 20))
    assert_same(np.isinf(walled), mask)
    assert_same(pxl.geodesic_distance(costs.T.copy().T, mask), expected)
    assert_same(pxl.geodesic_distance(costs, mask, 2), np.where(expected <= 2, expected, np.inf))


@pytest.mark.parametrize(
    ("costs", "sources", "message"),
    [
        ([[1, 1], [-3, 1]], (0, 0), r"cost at \(1, 0\) is -3"),
        ([[1, np.nan]], (0, 0), r"cost at \(0, 1\) is nan"),
        (np.ones((2, 2, 3)), (0, 0), "one channel"),
        (np.ones((2, 5)), [(0, 0), (4, 1)], r"sources\[1\] is \(4, 1\).*\(1, 4\)"),
        (np.ones((2, 5)), np.nonzero(np.eye(2)), "tuple of arrays"),
        (np.ones((2, 5)), 3, "rows and columns"),
        (np.ones((2, 5)), np.zeros((2, 5), bool), "no sources"),
        (np.ones((2, 5)), np.ones((2, 2), bool), "mask"),
    ],
)
def test_what_is_wrong_with_an_image_is_named(costs, sources, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.geodesic_distance(costs, sources)
