"""The arithmetic behind the pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gui.export.animation import MOST_FRAMES, chosen_iterates
from gui.plots.drawing.clipping import clip, drawn_in, spread
from gui.plots.drawing.figure import Figure
from gui.plots.drawing.plot import Plot
from gui.plots.drawing.scales import Logarithmic, Scale, padded, typeset
from gui.plots.landscape.shading import choose_levels, level_names
from gui.plots.progress import envelope
from gui.widgets.theme import Theme

BOX = np.zeros(2), np.full(2, 100.0)


def read(text):
    return float(text.replace("−", "-"))


def test_a_step_to_1e300_leaves_the_view_in_its_own_direction():
    points = drawn_in(np.array([[50.0, 50.0], [2e300, 1e300]]) / (2, 2) + (25, 25))
    segments = clip(points[:1], points[1:], *BOX)
    assert segments.heads[0] == pytest.approx([100, 75], abs=1e-3)
    assert segments.left.all()


def test_clipping_drops_what_is_outside_or_undefined():
    points = np.array([[-50, 20], [150, 20], [150, 80], [np.nan, 0], [10, 10], [10, 20]])
    segments = clip(points[:-1], points[1:], *BOX)
    assert segments.tails.tolist() == [[0, 20], [10, 10]]
    assert segments.heads.tolist() == [[100, 20], [10, 20]]


@given(st.integers(1, 10**6), st.integers(2, 500))
def test_thinning_keeps_the_last_point_and_both_sides_of_a_zigzag(count, most):
    kept = range(count)[spread(count, most)]
    assert len(kept) <= most and kept[-1] == count - 1 and kept.step % 2


def test_a_long_curve_keeps_its_spikes():
    values = np.zeros(100_000)
    values[[1234, 77_777]] = 5, -3
    points = envelope(values).tolist()
    assert len(points) < 1000 and [1234, 5] in points and [77_777, -3] in points


@given(st.floats(-1e12, 1e12), st.floats(-9, 0), st.integers(-200, 200))
def test_ticks_say_where_they_are_however_narrow_the_view(centre, narrowness, power):
    low, width = centre * 10.0**power, max(abs(centre), 1) * 10.0 ** (narrowness + power)
    ticks = Scale().ticks((low, low + width), 6)
    assert len(ticks) >= 2
    for place, text in ticks:
        assert read(text) == pytest.approx(place, abs=width / 1000, rel=0)


def test_a_zero_dose_has_its_own_place_on_a_log_axis():
    doses = np.array([0, 0.01, 1, 100])
    scale = Logarithmic.holding(doses)
    places = scale.place(doses)
    assert places[0] < places[1] and places[1:].tolist() == [-2, 0, 2]
    ticks = dict(scale.ticks(padded(places), 8))
    assert [ticks[place] for place in places] == ["0", "0.01", "1", "100"]


@pytest.mark.parametrize("values", [[], [np.nan], [0.0], [5.0, 5.0], [-np.inf, 1e308, -1e308], [1e-320]])
def test_a_frame_is_finite_and_never_empty(values):
    low, high = padded(np.array(values))
    assert 0 < high - low < np.inf


@pytest.mark.parametrize(
    "shape",
    [
        np.square,
        lambda x: np.exp(200 * x),
        lambda x: -1 / x**2,
        lambda x: 1e9 + x,
        lambda x: np.minimum(x, -0.8),
    ],
    ids=["bowl", "cliff", "pole", "offset", "plateau"],
)
def test_contours_spread_over_any_shape_and_are_labelled_truly(shape):
    values = shape(np.linspace(-1, 1, 5000))
    levels = choose_levels(values)
    assert len(np.unique(np.digitize(values, levels))) >= 8
    assert [read(name) for name in level_names(levels)] == pytest.approx(levels[1:-1], rel=1e-12, abs=0)


def test_numbers_are_printed_briefly():
    printed = [typeset(value) for value in (-0.0, 12345.6, -1.5e-7, 2e30, np.nan)]
    assert printed == ["0", "12350", "−1.5e−7", "2e30", "undefined"]


@pytest.mark.parametrize("count", [1, MOST_FRAMES, MOST_FRAMES + 1, 100_000])
def test_an_animation_goes_from_the_start_to_the_end(count):
    frames = chosen_iterates(count)
    assert frames == sorted(set(frames)) and len(frames) <= MOST_FRAMES
    assert (frames[0], frames[-1]) == (0, count - 1)


def test_an_error_while_painting_is_reported_and_does_not_crash(qtbot):
    figure, plot = Figure(Theme(), "figure"), Plot()
    qtbot.addWidget(figure)
    plot.draw = lambda canvas: 1 / 0
    figure.show_sheet([[plot]])
    with qtbot.captureExceptions() as errors:
        figure.grab()
        qtbot.waitUntil(lambda: bool(errors))
    assert errors[0][0] is ZeroDivisionError
