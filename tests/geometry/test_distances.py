import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from gengap import InputError, chamfer, diameter, nearest
from gengap.geometry import neighbours
from gengap.geometry.projection import Projection, choose_projection
from gengap.geometry.screen import Frame


def cloud(rng, rows, width, kind):
    x = rng.normal(size=(rows, width))
    if kind == "offset":
        return x + 1e4
    if kind == "outlier":
        x[rows // 2] *= 1e9
    if kind == "clusters":
        return 1e-3 * x + 1e4 * rng.integers(2, size=(rows, 1))
    if kind == "decaying":
        return x / np.arange(1, width + 1)
    return (x > 0).astype(np.uint8) if kind == "binary" else x


KINDS = ["gaussian", "offset", "outlier", "clusters", "decaying", "binary"]


def check(queries, references):
    distances, indices = nearest(queries, references)
    truth = cdist(queries, references)
    np.testing.assert_allclose(distances, truth.min(1), rtol=1e-12, atol=0)
    np.testing.assert_allclose(truth[np.arange(len(queries)), indices], distances, rtol=1e-12, atol=0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("route", ["float32", "float64", "projected"])
def test_every_route_is_exact(kind, route, rng, monkeypatch):
    def forced(frame, _queries, references):
        basis = (
            np.linalg.svd(frame.place(references), full_matrices=False)[2][:16].T
            if route == "projected"
            else None
        )
        return Projection(frame, basis, np.float64 if route == "float64" else np.float32)

    monkeypatch.setattr(neighbours, "choose_projection", forced)
    for name, value in {
        "LEAF_ROWS": 40,
        "TILE_ROWS": 90,
        "QUERY_ROWS": 50,
        "INDEXED_CELLS": 9000,
        "PENDING_PAIRS": 500,
    }.items():
        monkeypatch.setattr(neighbours, name, value)
    references = cloud(rng, 1200, 40, kind)
    references[7] = references[900]
    queries = np.r_[cloud(rng, 200, 40, kind), references[::100]]
    check(queries, references)
    assert (
        not nearest(queries, references)[0][200:].any() and nearest(references[900:901], references)[1] == 7
    )


@given(
    st.integers(0, 999), st.integers(1, 60), st.integers(1, 90), st.integers(1, 20), st.sampled_from(KINDS)
)
def test_brute_force(seed, queries, references, width, kind):
    rng = np.random.default_rng(seed)
    a, b = cloud(rng, queries, width, kind), cloud(rng, references, width, kind)
    check(a, b)
    assert chamfer(a, b) == pytest.approx(cdist(a, b).min(1).mean(), rel=1e-12)
    assert chamfer(a, np.r_[b, a]) == 0
    assert diameter(np.r_[a, b]) == pytest.approx(pdist(np.r_[a, b]).max(), rel=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_the_diameter_over_many_tiles(kind, rng):
    points = cloud(rng, 2500, 12, kind)
    assert diameter(points) == pytest.approx(pdist(points).max(), rel=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("width", [3, 30])
def test_extreme_scales(scale, width, rng):
    a, b = rng.normal(size=(2, 50, width))
    np.testing.assert_allclose(nearest(a * scale, b * scale)[0], cdist(a, b).min(1) * scale, rtol=1e-12)
    assert diameter(a * scale) / scale == pytest.approx(pdist(a).max(), rel=1e-12)


def test_the_probe_projects_only_where_it_pays(rng):
    for kind, projected, dtype in [
        ("decaying", True, np.float32),
        ("gaussian", False, np.float32),
        ("clusters", False, np.float64),
    ]:
        queries, points = cloud(rng, 13_000, 128, kind), cloud(rng, 13_000, 128, kind)
        chosen = choose_projection(Frame.around(points, np.ptp(points)), queries, points)
        assert (chosen.basis is not None, chosen.dtype) == (projected, dtype)


def test_refusals():
    for call, cause in [
        (lambda: nearest(np.ones((2, 3)), np.ones((2, 4))), "3 coordinates"),
        (lambda: nearest(np.ones((2, 3)), np.ones((0, 3))), "at least one point"),
        (lambda: diameter([[1, np.nan]]), "NaN"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
