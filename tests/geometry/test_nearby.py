import numpy as np
import pytest
from scipy.spatial import KDTree

from gengap.geometry.nearby import nearby


def test_the_neighbours_are_those_of_a_tree(rng):
    points = rng.normal(size=(500, 6)) + 1e4
    assert (nearby(points, 5)[1] == KDTree(points).query(points, 6)[1][:, 1:]).all()


def test_the_distances_of_chosen_rows(rng):
    points, rows = rng.normal(size=(500, 6)), np.array([3, 40, 499])
    assert nearby(points, 5, rows)[0] == pytest.approx(KDTree(points).query(points[rows], 6)[0][:, 1:])


@pytest.mark.parametrize("count", [1, 5])
def test_probes_of_a_large_set_get_their_exact_neighbours(count, rng):
    points = rng.normal(size=(3001, 4))
    expected = np.sort(np.linalg.norm(points[-50:, None] - points, axis=2))[:, 1 : count + 1]
    np.testing.assert_allclose(nearby(points, count, np.arange(2951, 3001))[0], expected)
