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
