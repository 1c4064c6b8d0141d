"""Start values: for each parameter a field, a slider, a box that fixes it, and its bounds."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from solvers import Run, Spec
from solvers.core.parameters import among, spread
from solvers.core.phrases import counted
from solvers.landscape.framing import best_point, positive_scales, slider_range

from ...state.jobs import Job
from ...state.preparation import with_found_start
from ...state.workspace import Workspace
from ...widgets import Field, Text, button, checkbox, column, explain, format_number, heading, holder, row
from ...widgets.controls import Slider
from ..panel import Panel

NOTCHES = 200
PAGE = 50  # Rows are added this many at a time,
BATCH = 6  # and this many between two paints.
Span = tuple[float, float, bool]  # The ends of a slider, and whether it goes by ratios.


class StartRow(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.name, self.value = workspace, "", 0.0
        self._names: tuple[str, ...] = ()
        self._span: Span = (0.0, 1.0, False)
        self.label, self.fault, self.slider = Text(), Text(), Slider("", self._slide)
        tip = "A number such as 0.5 or 1e-5. Leave it empty for an automatic start, shown in grey."
        self.field = Field("", "", lambda text: workspace.apply(self._placed(text or None)), tip, self.fault)
        tip = "Hold this parameter at its value instead of estimating it."
        self.fixed = checkbox("fix", lambda _: workspace.apply(self._placed(self.value)), tip)
        self.low = Field("", "no lower bound", self._bound, fault=self.fault)
        self.high = Field("", "no upper bound", self._bound, fault=self.fault)
        self.bounds = holder(row(self.low, self.high))
        self.slider.setRange(0, NOTCHES)
        self.slider.sliderReleased.connect(workspace.end_drag)
        self.slider.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.log = self.slider.addAction("Logarithmic")
        self.log.setCheckable(True)
        self.log.triggered.connect(lambda wanted: workspace.set_logarithmic(self.name, wanted))
        top = row((self.label, 5), (self.field, 4), self.fixed)
        self.setLayout(column(top, self.slider, self.bounds, self.fault, spacing=1))

    def display(self, run: Run, index: int, bounds: bool, span: Span | None) -> None:
        self._names = run.problem.names
        if self.name != self._names[index]:
            self._rename(self._names[index])
        start, fix, bound = (self._settings(part).get(self.name) for part in ("start", "fix", "bound"))
        given = start if fix is None else fix
        self.value = float(run.start[index]) if given is None else given
        self.field.display(format_number(given, 7))
        self.field.setPlaceholderText(format_number(self.value, 5) if given is None else "automatic")
        self.fixed.setChecked(fix is not None)
        self.fixed.setVisible(run.problem.geometry.adjustable or fix is not None)
        self.bounds.setVisible(bounds or bound is not None)
        for field, side in zip((self.low, self.high), bound or (None, None), strict=True):
            field.display(side)
        if not self.slider.isSliderDown():
            self._place_slider(span or self._span)

    def _rename(self, name: str) -> None:
        self.name = name
        self.label.say(name)
        self.field.setModified(False)
        roles = {self.field: "Start of", self.slider: "Slider for", self.fixed: "Fix"}
        for widget, role in {**roles, self.low: "Lower bound of", self.high: "Upper bound of"}.items():
            widget.setAccessibleName(f"{role} {name}")

    def _place_slider(self, span: Span) -> None:
        low, high, log = self._span = span
        self.log.setChecked(log := bool(log and low > 0))
        explain(self.slider, f"From {low:g} to {high:g}{', by ratios' * log}. Right-click for the scale.")
        places = np.array([low, high, min(max(self.value, low), high)])
        low, high, value = np.log(places) if log else places / 2
        self.slider.setValue(round(NOTCHES * ((value - low) / (high - low) if high > low else 0.5)))

    def _slide(self, notch: int) -> None:
        space, (low, high, _), share = self._workspace, self._span, notch / NOTCHES
        if self.log.isChecked():
            value = min(max(float(f"{low ** (1 - share) * high**share:.3g}"), low), high)
        else:
            value = float(f"{low * (1 - share) + high * share:.12g}")
            value = 0.0 if abs(value) < 1e-9 * (high / 2 - low / 2) else value
        space.drag(self._placed(value)) if self.fixed.isChecked() else space.drag_start({self.name: value})
        if not self.slider.isSliderDown():
            space.end_drag()

    def _settings(self, part: str) -> dict[str, Any]:
        """The spec's starts, fixed values or bounds. What it says of `K` is spelt out for each `K[level]`."""
        settings, names = dict(getattr(self._workspace.spec, part)), self._names
        if self.name in settings or self.name.partition("[")[0] not in settings:
            return settings
        return {names[index]: value for index, value in spread(names, among(names, settings)).items()}

    def _changed(self, **own: Any) -> Spec:
        """With this parameter's own start, fix or bound. None removes it."""
        parts: dict[str, Any] = {part: self._settings(part) | {self.name: own[part]} for part in own}
        for part in (part for part in own if own[part] is None):
            del parts[part][self.name]
        return replace(self._workspace.spec, **parts)

    def _placed(self, value: float | str | None) -> Spec:
        fixed = self.fixed.isChecked()
        return self._changed(start=None if fixed else value, fix=value if fixed else None)

    def _bound(self, typed: str) -> None:
        sides = self.low.text().strip(), self.high.text().strip()
        self._workspace.apply(self._changed(bound=sides if any(sides) else None))


class StartsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._limit, self._list = PAGE, column(spacing=4)
        self._rows: list[StartRow] = []
        self._spans: dict[int, Span] = {}
        self._spanned: tuple[object, ...] = ()  # What they were asked for.
        finder = button("Find a start", self.find_start, "Search the data for good start values.")
        self.bounds = button("Bounds", self.refresh, "Show a lower and an upper bound for each parameter.")
        self.bounds.setCheckable(True)
        self.more, self.empty = button("", self._show_more, kind="link"), Text(tone="muted")
        self.setLayout(
            column(heading("Start values"), row(finder, self.bounds), self.empty, self._list, self.more)
        )
        workspace.table_changed.connect(lambda: self.bounds.setChecked(False))

    @property
    def rows(self) -> list[StartRow]:
        return [each for each in self._rows if not each.isHidden()]

    def find_start(self) -> None:
        space = self.workspace
        space.derive(partial(with_found_start, space.frame, space.spec, space.problem), "Finding a start")

    def refresh(self) -> None:
        run = self.workspace.run
        total = len(run.start) if run else 0
        wanted = min(total, self._limit)
        for _ in range(min(wanted - len(self._rows), BATCH)):
            self._rows.append(StartRow(self.workspace))
            self._list.addWidget(self._rows[-1])
        adjustable = run is not None and run.problem.geometry.adjustable
        self.bounds.setEnabled(adjustable)
        self.bounds.setChecked(adjustable and self.bounds.isChecked())
        for index, each in enumerate(self._rows):
            if run and index < wanted:
                each.display(run, index, self.bounds.isChecked(), self._spans.get(index))
            each.setVisible(index < wanted)
        if len(self._rows) < wanted:
            self.refresh_soon()
        elif run and self.workspace.current and not self.workspace.dragging:
            self._span_sliders(run, wanted)
        self.more.setText(f"Show more ({counted(total - wanted, 'parameter')} left)")
        self.more.setVisible(total > wanted)
        self.empty.say("" if run else "The parameters appear here once there is a formula that runs.")

    def _span_sliders(self, run: Run, count: int) -> None:
        """The ranges settle once the best point is known, and then hold while the values stay inside."""
        document, result = self.workspace.document, self.workspace.result
        subject, spans = (run.problem, count, document.view), self._spans.items()
        settled = self._spanned[:3] == subject and (self._spanned[4] or result is None)
        if settled and (
            self._spanned[3] is run or all(x[0] <= self._rows[i].value <= x[1] for i, x in spans)
        ):
            return
        self._spanned = (*subject, run, result is not None)

        def work(job: Job) -> dict[int, Span]:
            job.give_way()
            scales = positive_scales(run, best := best_point(run, result))
            logs = {i: document.logarithmic(run.problem.names[i], i in scales) for i in range(count)}
            return {i: (*slider_range(run.problem, i, run.start, best, log), log) for i, log in logs.items()}

        self.workspace.jobs.submit("sliders", work, self._take_spans)

    def _take_spans(self, spans: dict[int, Span]) -> None:
        self._spans = spans
        self.refresh_soon()

    def _show_more(self) -> None:
        self._limit += PAGE
        self.refresh()
