"""Interpolated pictures against direct evaluation, on functions chosen to defeat interpolation."""

import numpy as np
import pytest

from solvers.landscape.maps.tiles import Mosaic

FUNCTIONS = {
    "bowl": lambda x, y: (x - 0.3) ** 2 + x * y + 2 * y**2,
    "steep": lambda x, y: np.exp(8 * x + 5 * y) + np.exp(-3 * x) + np.exp(-4 * y),
    "rippled": lambda x, y: x**2 + y**2 + 0.01 * np.sin(90 * x) * np.sin(70 * y),
    "ripples along one axis": lambda x, y: (y - np.sin(200 * x)) ** 2,
    "kinked": lambda x, y: np.abs(x - 0.37 * y) + np.abs(y + 0.2),
    "cone": lambda x, y: x**2 + y**2 + 0.05 * np.hypot(x - 0.41, y + 0.77),
    "cliff": lambda x, y: x**2 + 0.01 * (x + y > 0.123),
    "pole": lambda x, y: 1 / (x - 0.3 * y - 0.1234) ** 2,
    "half undefined": lambda x, y: x + y - np.log(x + y),
    "island": lambda x, y: -np.sqrt(0.01 - (x - 0.5) ** 2 - (y - 0.5) ** 2),
    "hole": lambda x, y: np.sqrt((x + 1) ** 2 + (y - 1) ** 2 - 0.002),
    "crack one pixel wide": lambda x, y: y**2 - np.exp(-(((x - 0.7137) / 0.004) ** 2)),
    "pit at the focus": lambda x, y: x + y - np.exp(-3e3 * ((x - 0.5) ** 2 + (y - 0.5) ** 2)),
    "overflowing": lambda x, y: np.exp(400 * x) + y**2,
    "constant": lambda x, y: 0 * x + 3,
    "nowhere defined": lambda x, y: np.log(-1 - x**2),
}


def paint(function, size=256, convex=False):
    counts, progress = [], []

    def evaluate(x, y):
        with np.errstate(all="ignore"):
            values = function(x, y)
        return np.where(np.isfinite(values), values, np.nan)

    def counted(pairs):
        counts.append(len(pairs))
        progress.append(mosaic.progress)
        return evaluate(*pairs.T)

    x = y = np.linspace(-2, 2, size)
    mosaic = Mosaic(counted, x, y, 4096, convex, np.array([0.5, 0.5]))
    mosaic.fill()
    assert progress == sorted(progress) and mosaic.done.all()
    return mosaic.values, evaluate(*np.meshgrid(x, y)), sum(counts)


@pytest.mark.parametrize("size", [41, 256])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_picture_is_true(name, size):
    values, truth, count = paint(FUNCTIONS[name], size)
    np.testing.assert_array_equal(np.isnan(values), np.isnan(truth))
    defined = np.isfinite(truth)
    if defined.any():
        assert np.abs(values - truth)[defined].max() <= 1e-4 * np.ptp(truth[defined]) + 1e-12
    assert count < 1.4 * size**2


def test_low_ground_is_accurate_beside_a_steep_wall():
    values, truth, _ = paint(FUNCTIONS["steep"], convex=True)
    gap = truth - truth.min()
    assert (np.abs(values - truth) <= 0.05 * gap + 1e-6 * np.median(gap)).all()


@pytest.mark.parametrize(("name", "saving"), [("bowl", 200), ("ripples along one axis", 50)])
def test_evaluations_are_saved(name, saving):
    assert paint(FUNCTIONS[name])[2] < 256**2 / saving
