import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from ripser import ripser
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from flowcore.errors import UserError
from tdaflow import diagrams, loops
from tdaflow.topology import annotations
from tdaflow.topology.cycles import diagrams_and_loops


def ordered(bars, shortest=0):
    bars = bars[bars[:, 1] - bars[:, 0] > shortest]
    return bars[np.lexsort(bars.round(5).T)]


def assert_as_ripser(ours, distances, maxdim=1, tolerance=0):
    theirs = ripser(distances, maxdim=maxdim, distance_matrix=True)["dgms"]
    assert len(ours) == len(theirs)
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(ordered(found, tolerance), ordered(expected, tolerance), rtol=0, atol=tolerance)


def by_definition(points, metric):
    if metric == "euclidean":
        return cdist(points, points)
    cosine = 1 - cdist(points, points, "cosine")
    distances = {
        "angular": np.arccos(np.clip(cosine, -1, 1)) / np.pi,
        "cosine": 1 - cosine,
        "paper": 1 - cosine / np.pi,
    }
    return distances[metric] * (1 - np.eye(len(points)))


def circle(n):
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


@settings(max_examples=300)
@given(
    st.integers(1, 14).flatmap(
        lambda n: arrays(float, (n, n), elements=st.sampled_from([0, 1, 2, 3, 4]), fill=st.nothing())
    )
)
def test_matrices_full_of_ties_and_zeros_equal_ripser(entries):
    distances = np.triu(entries, 1) + np.triu(entries, 1).T
    assert_as_ripser(diagrams(distances, "precomputed"), distances)


@given(st.integers(1, 30).flatmap(lambda n: arrays(int, (n, 3), elements=st.integers(0, 3), fill=st.nothing())))
def test_grid_points_with_repeats_equal_ripser(points):
    assert_as_ripser(diagrams(points, "euclidean"), cdist(points, points), tolerance=1e-6)


@pytest.mark.parametrize("metric", ["angular", "cosine", "paper", "euclidean"])
@pytest.mark.parametrize(("n", "dimensions"), [(2, 3), (3, 3), (63, 3), (64, 50), (65, 8), (200, 100)])
def test_every_metric_equals_ripser_on_its_definition(metric, n, dimensions):
    points = np.random.default_rng(n).normal(size=(n, dimensions))
    points[n // 2 + 1 :: 7] = points[0]
    assert_as_ripser(diagrams(points, metric), by_definition(points, metric), tolerance=2e-6)


@pytest.mark.parametrize("levels", [3, 20, 10**6])
def test_random_matrices_with_more_classes_than_points_equal_ripser(levels):
    upper = np.triu(np.random.default_rng(levels).integers(1, levels + 1, (130, 130)), 1).astype(float)
    assert_as_ripser(diagrams(upper + upper.T, "precomputed"), upper + upper.T)


def test_too_many_live_classes_fall_back_to_the_same_answer(monkeypatch):
    points = np.random.default_rng(0).normal(size=(40, 9))[[*range(40), 0, 0]]
    expected = diagrams(points, "paper")
    monkeypatch.setattr(annotations, "MOST_BYTES", 0)
    for found, bars in zip(diagrams(points, "paper"), expected, strict=True):
        np.testing.assert_array_equal(ordered(found), ordered(bars))


def test_a_sphere_has_a_void():
    points = np.random.default_rng(0).normal(size=(50, 3))
    found = diagrams(points, maxdim=2)
    assert_as_ripser(found, by_definition(points, "angular"), maxdim=2, tolerance=1e-6)
    assert np.diff(found[2]).max() > 0.1


@pytest.mark.parametrize("maxdim", [0, 1, 2])
@pytest.mark.parametrize("n", [0, 1, 2, 3])
def test_tiny_clouds_have_components_and_nothing_else(n, maxdim):
    assert [bars.shape for bars in diagrams(np.eye(3)[:n], maxdim=maxdim)] == [(n, 2)] + [(0, 2)] * maxdim
    assert loops(np.eye(3)[:n]) == []


def test_missing_edges_leave_infinite_bars():
    square = np.array([[0, 1, np.inf, 1], [1, 0, 1, np.inf], [np.inf, 1, 0, 1], [1, np.inf, 1, 0]])
    assert diagrams(square, "precomputed")[1].tolist() == [[1, np.inf]]


def test_rounding_in_a_precomputed_matrix_invents_no_loops():
    points = np.random.default_rng(0).normal(size=(30, 5))[[*range(30), 3, 3]]
    distances = cdist(points, points)
    noisy = diagrams(distances + 1e-16 * np.eye(32), "precomputed")
    assert_as_ripser(noisy, distances)


@pytest.mark.parametrize(
    ("cloud", "metric", "message"),
    [
        ([[1, 0], [np.nan, 1]], "angular", "row 1 .* NaN"),
        ([[np.inf, 0], [0, 1]], "euclidean", "row 0 .* infinite"),
        ([[1, 0], [0, 0]], "cosine", "row 1 .* zero vector"),
        ([[0, np.nan], [np.nan, 0]], "precomputed", "NaN"),
        ([[0, 1], [2, 0]], "precomputed", "not symmetric"),
        ([[0, -1], [-1, 0]], "precomputed", "negative"),
        ([[1, 0.5], [0.5, 1]], "precomputed", "diagonal"),
        ([[0, 1, 2]], "precomputed", "square"),
        ([1, 2, 3], "angular", "2-D"),
        ([["a"]], "angular", "real numbers"),
        ([[1]], "cosin", "did you mean 'cosine'"),
        (np.ones((50_000, 1)), "angular", "50,000 points.*GiB.*max_points"),
    ],
)
def test_bad_clouds_are_refused_by_name(cloud, metric, message):
    with pytest.raises(UserError, match=message):
        diagrams(cloud, metric)


def test_a_circles_loop_visits_its_points_in_order():
    (loop,) = loops(circle(12))
    assert (loop.birth, loop.death) == pytest.approx((1 / 6, 4 / 6))
    assert set(np.diff(loop.points) % 12) in ({1}, {11})
    assert len(loop.points) == 12


@pytest.mark.parametrize("metric", ["angular", "euclidean"])
def test_each_loop_is_the_shortest_cycle_through_its_birth_edge(metric):
    points = np.random.default_rng(1).normal(size=(70, 6))
    distances, found = by_definition(points, metric), loops(points, metric)
    bars = np.array([[loop.birth, loop.death] for loop in found])
    np.testing.assert_array_equal(ordered(bars), ordered(diagrams(points, metric)[1]))
    assert (np.diff(np.diff(bars).ravel()) <= 0).all()
    for loop in found:
        first, last = loop.points[0], loop.points[-1]
        assert distances[first, last] == pytest.approx(loop.birth)
        earlier = np.where(distances < distances[first, last] - 1e-12, distances, 0)
        assert distances[loop.points[:-1], loop.points[1:]].sum() == pytest.approx(
            dijkstra(earlier, indices=first)[last]
        )


def test_diagrams_and_loops_together_equal_each_alone(monkeypatch):
    points = np.random.default_rng(0).normal(size=(80, 6))
    found, traced = diagrams_and_loops(points, "angular", 2, 4)
    assert [bars.tolist() for bars in found] == [bars.tolist() for bars in diagrams(points, maxdim=2)]
    assert traced == loops(points, most=4) != []
    monkeypatch.setattr(annotations, "MOST_BYTES", 0)
    assert diagrams_and_loops(points, "angular", 1, 4)[1] == []


def test_a_cloud_taken_in_parts_equals_ripser(monkeypatch):
    monkeypatch.setattr("tdaflow.topology.distances._PRODUCTS_AT_ONCE", 1 << 22)
    monkeypatch.setattr("tdaflow.topology.edges._MOST_SORTED_AT_ONCE", 1000)
    points = np.random.default_rng(0).normal(size=(300, 8))[[*range(300), 0, 150]]
    assert_as_ripser(diagrams(points), by_definition(points, "angular"), tolerance=2e-6)


@pytest.mark.parametrize("style", [".2f", ".4f", ".3g", ".5g"])
def test_a_matrix_that_is_symmetric_up_to_its_printed_digits_is_symmetric(style):
    random = np.random.default_rng(0)
    points = random.normal(size=(30, 3))
    exact = np.linalg.norm(points[:, None] - points, axis=2)
    noisy = exact * (1 + 2e-6 * random.normal(size=exact.shape) * 10 ** (5 - int(style[1]) - (style[2] == "f")))
    printed = np.vectorize(lambda value: float(format(value, style)))(noisy)
    assert (printed != printed.T).any()
    upper = np.triu(printed)
    np.testing.assert_array_equal(*(diagrams(one, "precomputed")[1] for one in (printed, upper + upper.T)))
    printed[0, 1] += 0.05
    for asymmetric in (printed, [[0, 1], [2, 0]]):
        with pytest.raises(UserError, match=r"not symmetric: entry \(0, 1\)"):
            diagrams(asymmetric, "precomputed")
