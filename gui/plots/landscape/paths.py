"""Draws runs on a landscape: their paths, where they began, and how they ended."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from solvers.core.trace import Trace
from solvers.landscape import Plane
from solvers.numerics.arrays import Array

from ..drawing.canvas import DASHED, DOTTED, Canvas, Style
from ..drawing.clipping import beads, distinct, spread
from ..drawing.legend import Key
from ..drawing.scales import Logarithmic, Scale
from ..scene import Scene

MOST_MARKERS = 60
MOST_ARROWS = 4
FADED = 0.22  # The opacity of a run that gives way to another.
RECENT = 8  # Steps in view. On a line the earlier ones fade, or they would bury the curve.
PRECEDENCE = 10  # How many times worse it is to hide a path than any other line.
MOST_FADED = 2000
BOW = 0.22  # How far an arrow of a cycle bends, as a share of its length.
ENDINGS = {
    "stalled": "stalled here",
    "wrong-extremum": "not a {goal}",
    "local-optimum": "local {goal}",
    "not-unique": "one of many",
    "unfinished": "stopped here",
}


class Paths:
    """On a plane, points are at their coordinates. On a line, their height is that of its curve."""

    def __init__(self, plane: Plane) -> None:
        self.plane = plane
        self.on_line = len(plane.labels) == 1
        self._tracks: dict[Trace, Array] = {}
        self._notes: list[tuple[Array, str, float]] = []  # A point, its words, and their distance from it.
        self._curve: Array | None = None

    @property
    def scales(self) -> tuple[Scale, Scale]:
        across, up, *_ = (Logarithmic() if log else Scale() for log in (*self.plane.logarithmic, False))
        return across, up

    def track(self, trace: Trace) -> Array:
        table = trace.table
        if len(self._tracks.get(trace, ())) != len(table):
            points, equations = trace.points[: len(table)], self.plane.equations
            with np.errstate(all="ignore"):
                track = self.plane.project(points)
                if self.on_line:
                    track = np.column_stack(
                        [track, equations.tangents(points)[0] if equations else table[:, 0]]
                    )
            self._tracks[trace] = track
        return self._tracks[trace]

    def tracks(self, scene: Scene) -> list[Array]:
        """This run's, and then each pinned one's."""
        traces = [scene.run.trace, *(pin.trace for pin in scene.pins)]
        self._tracks = {trace: self.track(trace) for trace in traces}
        return [self._tracks[trace] for trace in traces]

    def draw(
        self,
        canvas: Canvas,
        scene: Scene,
        curve: Array | None = None,
        starred: bool = True,
        lit: int | None = None,
    ) -> list[Key]:
        """Everything but the words, which go on after the legend. `curve` gives heights along a line.

        With `lit`, the place of one run in the scene, the other pinned runs fade.
        """
        colours = canvas.colours
        own, *pinned = self.tracks(scene)
        keys = scene.keys(colours)
        self._notes, self._curve = [], curve
        if curve is not None:
            canvas.inked.append(beads(canvas.segments(curve)))
        for track in (own, *pinned):  # Whole, so that the legend and labels stay put while the run plays.
            few = track[spread(len(track), 200)]
            canvas.inked += [beads(canvas.segments(few)), canvas.pixels(few[[0, -1] * 5])] * PRECEDENCE
        for place, (track, key) in enumerate(zip(pinned, keys[1:], strict=True), 1):
            # They keep pace with the cursor, as in a race, and are whole once this run has ended.
            track = track if scene.at_end else track[: scene.cursor + 1]
            if lit in (None, place):
                self._draw_track(canvas, track, replace(key.style, width=2.4) if lit else key.style)
            else:
                canvas.line(track, replace(key.style, opacity=FADED, halo=False))
        style = replace(keys[0].style, opacity=FADED, halo=False) if lit else keys[0].style
        keys += self._draw_evidence(canvas, scene, own[-1])
        self._draw_track(canvas, own[: scene.cursor + 1], style, scene)
        self._draw_cycle(canvas, scene, own, style)
        canvas.markers(own[0], Style(colours.text, shape="s", size=12, fill=colours.base))
        if not scene.arrived:
            canvas.markers(own[scene.cursor], replace(style, size=13 if scene.cursor else 7))
        if scene.at_end:
            self._draw_ending(canvas, scene, own[-1], style)
        if starred and (optimum := scene.optimum) is not None:
            star = self.place(optimum)[0]
            canvas.markers(star, Style(colours.text, shape="star", size=20, halo=True))
            canvas.inked.append(canvas.pixels([star] * 5 * PRECEDENCE))
            better = scene.result is not None and scene.result.verdict == "local-optimum"
            self._notes.append((star, "better " * better + scene.goal, 11))
        self._notes.append((own[0], "start", 9))
        if scene.cursor and not scene.at_end:
            self._notes.append((own[scene.cursor], f"{scene.cursor:,}", 9))
        return keys

    def annotate(self, canvas: Canvas, live: bool) -> None:
        written = set()
        for point, text, gap in self._notes:
            if text not in written:
                canvas.label(point, text + " (drag me)" * (live and text == "start"), gap)
                written.add(text)

    def place(self, points: Array) -> Array:
        coordinates = self.plane.project(np.atleast_2d(points))
        if not self.on_line:
            return coordinates
        x = coordinates[:, 0]
        heights = x * np.nan if self._curve is None else np.interp(x, *self._curve.T)
        return np.column_stack([x, heights])

    def _draw_track(self, canvas: Canvas, track: Array, style: Style, scene: Scene | None = None) -> None:
        line = track
        if self.on_line:
            first = max(int(np.flatnonzero(canvas.sees(track)).max(initial=0)) - RECENT, 0)
            earlier = self._by_tangents(track[: first + 1][-MOST_FADED:])
            line = self._by_tangents(track[first:])
            canvas.line(earlier, replace(style, width=1.0, opacity=FADED, halo=False))
        segments = canvas.segments(line)
        canvas.stroke(segments, replace(style, width=1.4) if self.on_line else style)
        seen = track[spread(len(track), 10_000)]
        seen = seen[canvas.sees(seen)]
        spots = distinct(canvas.pixels(seen[spread(len(seen), 2000)]) / 5) * 5
        if len(spots) > MOST_MARKERS:
            spots, style = spots[spread(len(spots), MOST_MARKERS // 2)], replace(style, size=6)
        canvas.in_pixels().markers(spots, style)
        exits = np.flatnonzero(segments.left)[-MOST_ARROWS:]
        for tail, head in zip(segments.tails[exits], segments.heads[exits], strict=True):
            canvas.arrowhead(tail, head, style.colour, 16)
        if scene is not None and len(exits) and not canvas.sees(track[-1]).all():
            share = np.clip(segments.heads[exits[-1]], 12, canvas.size - 12) / canvas.size
            edge = np.array(
                [np.interp(share[0], (0, 1), canvas.x), np.interp(share[1], (0, 1), canvas.y[::-1])]
            )
            self._notes.append((edge, f"iterate {scene.cursor:,} is out of view", 12))

    @property
    def _slides(self) -> bool:
        return bool(self.on_line and self.plane.equations and not self.plane.logs)

    def _by_tangents(self, track: Array) -> Array:
        """For one equation: along each iterate's tangent as far as the next, and then back to the curve."""
        if not (self._slides and self.plane.equations and len(track)):
            return track
        slopes = self.plane.linear.project(self.plane.equations.tangents(self.plane.lift(track[:, :1]))[1])
        moves = np.diff(track[:, :1], axis=0, append=np.nan) * np.insert(slopes[:, 0], 0, 1.0, axis=1)
        return np.stack([track, track + moves], axis=1).reshape(-1, 2)[:-1]

    def _draw_cycle(self, canvas: Canvas, scene: Scene, track: Array, style: Style) -> None:
        """From the moment that the cursor has been once round it."""
        period = scene.result.period if scene.result else None
        if not period or scene.cursor < period:
            return
        loop = track[scene.cursor - period : scene.cursor + 1]
        if not scene.at_end and np.abs(np.diff(canvas.pixels(loop[[0, -1]]), axis=0)).max() > 2:
            return
        style, flat = replace(style, width=2.6, size=12), canvas.in_pixels()
        # Bowed, so that there and back do not coincide. Tangents never do, and must stay straight.
        along, bend = np.linspace(0.08, 0.92, 24), 0 if self._slides else BOW
        for tail, head in pairwise(canvas.pixels(self._by_tangents(loop))):
            bow = 4 * bend * np.outer(along * (1 - along), (head - tail)[::-1] * (1, -1))
            arc = tail + np.outer(along, head - tail) + bow
            flat.line(arc[:-1], style)
            flat.arrowhead(arc[-3], arc[-1], style.colour, 15)
        canvas.markers(loop, style)
        self._notes.append((loop[0] if period > 2 else loop[1], f"cycle of {period}", 12))

    def _draw_ending(self, canvas: Canvas, scene: Scene, end: Array, style: Style) -> None:
        if scene.result is None:
            return
        colours, verdict = canvas.colours, scene.result.verdict
        if scene.run.escape is not None:
            beyond = self.place(scene.run.escape)[0]
            beyond[1] = end[1] if self.on_line else beyond[1]
            canvas.arrow(end, beyond, replace(style, dash=DASHED))
            canvas.markers(beyond, Style(colours.text, shape="x", size=14, halo=True))
            self._notes.append((beyond if canvas.sees(beyond).all() else end, "next step is undefined", 10))
        elif verdict in ENDINGS or verdict == "undefined":
            canvas.markers(end, Style(colours.base, 4.5, shape="o", size=27, fill="", opacity=0.7))
            canvas.markers(end, Style(colours.bad, 2.2, shape="o", size=27, fill=""))
            self._notes.append((end, ENDINGS.get(verdict, "undefined here").format(goal=scene.goal), 16))
        elif verdict == "no-optimum":
            self._notes.append((end, f"no {scene.goal} ahead", 10))

    def _draw_evidence(self, canvas: Canvas, scene: Scene, end: Array) -> list[Key]:
        evidence, result, colours = scene.evidence, scene.result, canvas.colours
        if evidence is None or result is None:
            return []
        keys = []
        if evidence.points is not None and evidence is not result.evidence:
            ring = Style(colours.highlight, 2.5, shape="o", size=21, fill="")
            canvas.markers(self.place(evidence.points), ring)
            keys.append(Key("evidence", replace(ring, size=11)))
        runaway = result.verdict == "no-optimum"
        self_evident = runaway and not canvas.sees(end).all()  # The path itself leaves the view that way.
        if evidence.direction is not None and not (self.on_line or self_evident):
            # From the last iterate, if that is in view.
            origin = scene.run.end if canvas.sees(end).all() else self.plane.anchor
            through = self.plane.project(origin[None])[0]
            along = self.plane.dual @ evidence.direction * self.plane.stretch(origin)
            reach = np.abs(along / (np.ptp(canvas.x), np.ptp(canvas.y))).max()
            if reach > 0:
                style = Style(colours.highlight, 2.5, DOTTED, halo=True)
                for way in (1,) if runaway else (1, -1):
                    canvas.arrow(through, through + way * 2 * along / reach, style)
                name = {"no-optimum": "runaway direction", "wrong-extremum": "direction of improvement"}
                keys.append(Key(name.get(result.verdict, "flat direction"), style))
        return keys
