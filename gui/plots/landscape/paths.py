"""Draws runs on a landscape: their paths, where they began, and how they ended."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from solvers.landscape.plane import goal
from solvers.numerics.arrays import Array

from ..drawing.canvas import DASHED, DOTTED, Canvas, Style
from ..drawing.clipping import distinct, spread
from .plot import Landscape

MOST_MARKERS = 60
MOST_ARROWS = 4
FADED = 0.22  # The opacity of a run that gives way to another.
RECENT = 8  # Steps in view. On a line the earlier ones fade, or they would bury the curve.
PRECEDENCE = 10  # How many times worse it is to hide a path than any other line.
MOST_FADED = 2000
BOW = 0.22  # How far an arrow of a cycle bends, as a share of its length.
ENDINGS = {
    "stalled": "stalled here",
    "undefined": "undefined here",
    "wrong-extremum": "not a {goal}",
    "local-optimum": "local {goal}",
    "not-unique": "one of many",
    "unfinished": "stopped here",
}
DIRECTIONS = {"no-optimum": "runaway direction", "wrong-extremum": "direction of improvement"}


def draw_runs(canvas: Canvas, plot: Landscape, lit: int | None = None) -> None:
    """With `lit`, the place of one run in the scene, the other pinned ones fade and none has a key."""
    scene, own, keys = plot.scene, plot.tracks[0], plot.scene.keys(canvas.colours)
    if lit is None and (scene.pins or not canvas.medium.live):  # The card says how a lone run ended.
        canvas.clutter.keys[:0] = keys
    if plot.curve is not None:
        canvas.protect(plot.curve, joined=True)
    for place, (track, (_, style)) in enumerate(zip(plot.tracks, keys, strict=True)):
        # Whole, so that the legend and labels stay put while the run plays.
        canvas.protect(track[spread(len(track), 200)], PRECEDENCE, joined=True)
        canvas.protect(track[[0, -1]], 5 * PRECEDENCE)
        if place and lit in (None, place):
            _draw_track(canvas, plot, scene.so_far(track), replace(style, width=2.4) if lit else style)
        elif place:
            canvas.line(scene.so_far(track), _faded(style))
    style = _faded(keys[0][1]) if lit else keys[0][1]
    _draw_evidence(canvas, plot)
    exits = _draw_track(canvas, plot, scene.so_far(own), style)
    if len(exits) and not canvas.sees(own[scene.cursor]).all():
        edge = np.clip(exits[-1], 12, canvas.size - 12)
        canvas.in_pixels().note(edge, f"iterate {scene.cursor:,} is out of view", 12)
    _draw_cycle(canvas, plot, style)
    canvas.markers(own[0], start_style(canvas))
    if scene.verdict != "converged":
        canvas.markers(own[scene.cursor], replace(style, size=13 if scene.cursor else 7))
    _draw_ending(canvas, plot, style)
    canvas.note(own[0], "start" + " (drag me)" * (canvas.medium.live and plot.picking))
    if scene.cursor and not scene.at_end:
        canvas.note(own[scene.cursor], f"{scene.cursor:,}")


def draw_optimum(canvas: Canvas, plot: Landscape) -> None:
    if (optimum := plot.scene.optimum) is not None:
        star, result = plot.place(optimum), plot.scene.result
        canvas.markers(star, Style(canvas.colours.text, shape="star", size=20, halo=True))
        canvas.protect(star, 5 * PRECEDENCE)
        better = result is not None and result.verdict == "local-optimum"
        canvas.note(star, "better " * better + goal(plot.plane.problem), 11)


def start_style(canvas: Canvas, size: float = 12) -> Style:
    return Style(canvas.colours.text, shape="s", size=size, fill=canvas.colours.base)


def _faded(style: Style) -> Style:
    return replace(style, opacity=FADED, halo=False)


def _draw_track(canvas: Canvas, plot: Landscape, track: Array, style: Style) -> Array:
    """Returns the pixels at which it last left the view."""
    first = 0
    if plot.on_line:
        first = max(int(np.flatnonzero(canvas.sees(track)).max(initial=0)) - RECENT, 0)
        canvas.line(_by_tangents(plot, track[: first + 1][-MOST_FADED:]), replace(_faded(style), width=1.0))
        style = replace(style, width=1.4)
    tails, heads, left = canvas.line(_by_tangents(plot, track[first:]), style)
    seen = track[spread(len(track), 10_000)]
    seen = seen[canvas.sees(seen)]
    spots = distinct(canvas.pixels(seen[spread(len(seen), 2000)]) / 5) * 5
    if len(spots) > MOST_MARKERS:
        spots, style = spots[spread(len(spots), MOST_MARKERS // 2)], replace(style, size=6)
    canvas.in_pixels().markers(spots, style)
    exits = np.flatnonzero(left)[-MOST_ARROWS:]
    for tail, head in zip(tails[exits], heads[exits], strict=True):
        canvas.arrowhead(tail, head, style.colour, 16)
    return heads[exits]


def _by_tangents(plot: Landscape, track: Array) -> Array:
    """For one equation: along each iterate's tangent as far as the next, and then back to the curve."""
    plane = plot.plane
    if not (plot.on_line and plane.equations and not plane.logs):
        return track
    slopes = plane.project(plane.equations.tangents(plane.lift(track[:, :1]))[1])
    moves = np.diff(track[:, :1], axis=0, append=np.nan) * np.insert(slopes[:, 0], 0, 1.0, axis=1)
    return np.stack([track, track + moves], axis=1).reshape(-1, 2)[:-1]


def _draw_cycle(canvas: Canvas, plot: Landscape, style: Style) -> None:
    """From the moment that the cursor has been once round it."""
    scene, flat = plot.scene, canvas.in_pixels()
    period = scene.result.period if scene.result else None
    if not period or scene.cursor < period:
        return
    loop = plot.tracks[0][scene.cursor - period : scene.cursor + 1]
    if not scene.at_end and np.abs(np.diff(canvas.pixels(loop[[0, -1]]), axis=0)).max() > 2:
        return
    # Bowed, so that there and back do not coincide. Tangents never do, and must stay straight.
    style, route = replace(style, width=2.6, size=12), _by_tangents(plot, loop)
    along, bend = np.linspace(0.08, 0.92, 24), BOW if route is loop else 0
    for tail, head in pairwise(canvas.pixels(route)):
        bow = 4 * bend * np.outer(along * (1 - along), (head - tail)[::-1] * (1, -1))
        arc = tail + np.outer(along, head - tail) + bow
        flat.line(arc[:-1], style)
        flat.arrowhead(arc[-3], arc[-1], style.colour, 15)
    canvas.markers(loop, style)
    canvas.note(loop[0] if period > 2 else loop[1], f"cycle of {period}", 12)


def _draw_ending(canvas: Canvas, plot: Landscape, style: Style) -> None:
    colours, end = canvas.colours, plot.tracks[0][-1]
    verdict, escape = plot.scene.verdict, plot.scene.run.escape
    if verdict and escape is not None:
        beyond = plot.place(escape)[0]
        beyond[1] = end[1] if plot.on_line else beyond[1]
        canvas.arrow(end, beyond, replace(style, dash=DASHED))
        canvas.markers(beyond, Style(colours.text, shape="x", size=14, halo=True))
        canvas.note(beyond if canvas.sees(beyond).all() else end, "next step is undefined", 10)
    elif verdict in ENDINGS:
        canvas.markers(end, Style(colours.base, 4.5, size=27, fill="", opacity=0.7))
        canvas.markers(end, Style(colours.bad, 2.2, size=27, fill=""))
        canvas.note(end, ENDINGS[verdict].format(goal=goal(plot.plane.problem)), 16)
    elif verdict == "no-optimum":
        canvas.note(end, f"no {goal(plot.plane.problem)} ahead", 10)


def _draw_evidence(canvas: Canvas, plot: Landscape) -> None:
    plane, evidence, result = plot.plane, plot.scene.evidence, plot.scene.result
    if evidence is None or result is None:
        return
    if evidence.points is not None and evidence is not result.evidence:
        ring = canvas.key("evidence", Style(canvas.colours.highlight, 2.5, shape="o", size=11, fill=""))
        canvas.markers(plot.place(evidence.points), replace(ring, size=21))
    runaway, ends_in_view = result.verdict == "no-optimum", canvas.sees(plot.tracks[0][-1]).all()
    if evidence.direction is None or plot.on_line or (runaway and not ends_in_view):
        return  # A path that leaves the view shows the way by itself.
    origin = result.run.end if ends_in_view else plane.anchor
    through, along = plane.project(origin), plane.dual @ evidence.direction * plane.stretch(origin)
    if (reach := np.abs(along / plot.window.widths).max()) > 0:
        style = Style(canvas.colours.highlight, 2.5, DOTTED, halo=True)
        canvas.key(DIRECTIONS.get(result.verdict, "flat direction"), style)
        for way in (1,) if runaway else (1, -1):
            canvas.arrow(through, through + way * 2 * along / reach, style)
