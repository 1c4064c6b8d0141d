"""Start values: for each parameter a field, a slider, a box that fixes it, and its bounds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from solvers import InputError, Run, Spec
from solvers.core.parameters import among, spread
from solvers.core.phrases import counted
from solvers.landscape import best_point, positive_scales, slider_range

from ...state.jobs import Job
from ...state.preparation import with_found_start
from ...state.workspace import Workspace
from ...widgets import (
    Field,
    Slider,
    Text,
    button,
    checkbox,
    column,
    explain,
    format_number,
    heading,
    row,
    set_tone,
)
from ..panel import Panel

NOTCHES = 200
PAGE = 50  # Rows are added this many at a time,
BATCH = 6  # and this many between two paints.


def _exact(value: float | None) -> str:
    return "" if value is None else repr(value).removesuffix(".0")


def _by_name(names: tuple[str, ...], settings: Mapping[str, Any]) -> dict[str, Any]:
    """What is said of `K` is then said of each `K[level]`."""
    return {names[index]: value for index, value in spread(names, among(names, settings)).items()}


class StartRow(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._span = (0.0, 1.0)
        self._value = 0.0
        self.name = ""
        self._names: tuple[str, ...] = ()
        self.label, self.field, self.slider = Text(), Field(""), Slider("")
        self.low, self.high = Field("", "no lower bound"), Field("", "no upper bound")
        self.fixed = checkbox("fix")
        self.fault = Text(tone="bad")
        self.bounds = QWidget()
        self.bounds.setLayout(row(self.low, self.high))
        self.slider.setRange(0, NOTCHES)
        self.log = self.slider.addAction("Logarithmic")
        self.log.setCheckable(True)
        self.log.triggered.connect(lambda wanted: workspace.set_logarithmic(self.name, wanted))
        self.slider.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        top = row(self.label, self.field, self.fixed)
        top.setStretch(0, 5)
        top.setStretch(1, 4)
        self.setLayout(column(top, self.slider, self.bounds, self.fault, spacing=1))
        explain(
            self.field, "A number such as 0.5 or 1e-5. Leave it empty for an automatic start, shown in grey."
        )
        explain(self.fixed, "Hold this parameter at its value instead of estimating it.")
        self.field.entered.connect(lambda text: self._try(self.field, lambda: self._typed(text)))
        self.low.entered.connect(lambda: self._try(self.low, self._bounded))
        self.high.entered.connect(lambda: self._try(self.high, self._bounded))
        self.fixed.clicked.connect(self._toggle_fixed)
        self.slider.moved.connect(self._slide)
        self.slider.sliderReleased.connect(workspace.end_drag)

    def display(self, run: Run, index: int, bounds: bool) -> None:
        problem, self._names = run.problem, run.problem.names
        if self.name != problem.names[index]:
            self._rename(problem.names[index])
        start, fix, bound = (self._settings(part).get(self.name) for part in ("start", "fix", "bound"))
        given = start if fix is None else fix
        self._value = float(run.start[index]) if given is None else given
        self.field.display("" if given is None else format_number(given, 7))
        self.field.setPlaceholderText(format_number(self._value, 5) if given is None else "automatic")
        self.fixed.setChecked(fix is not None)
        self.fixed.setVisible(problem.geometry.adjustable or fix is not None)
        self.bounds.setVisible(bounds or bound is not None)
        for field, side in zip((self.low, self.high), bound or (None, None), strict=True):
            field.display(_exact(side))
        self._clear_fault()
        if not self.slider.isSliderDown():
            self._place_slider()

    def _settings(self, part: str) -> dict[str, Any]:
        settings: dict[str, Any] = dict(getattr(self._workspace.spec, part))
        shared = self.name not in settings and self.name.partition("[")[0] in settings
        return _by_name(self._names, settings) if shared else settings

    def _rename(self, name: str) -> None:
        self.name = name
        self.label.say(name)
        self.field.setModified(False)
        names = ("Start of", "Slider for", "Fix", "Lower bound of", "Upper bound of")
        for widget, what in zip(
            (self.field, self.slider, self.fixed, self.low, self.high), names, strict=True
        ):
            widget.setAccessibleName(f"{what} {name}")

    def holds_value(self) -> bool:
        return self._span[0] <= self._value <= self._span[1]

    def set_span(self, low: float, high: float, log: bool) -> None:
        if not self.slider.isSliderDown():
            self._span = (low, high)
            self.log.setChecked(log := bool(log and low > 0))
            explain(self.slider, f"From {low:g} to {high:g}{', by ratios' * log}. Right-click for the scale.")
            self._place_slider()

    def _place_slider(self) -> None:
        places = np.array([*self._span, np.clip(self._value, *self._span)])
        low, high, value = np.log(places) if self.log.isChecked() else places / 2
        self.slider.setValue(round(NOTCHES * ((value - low) / (high - low) if high > low else 0.5)))

    def _slide(self, notch: int) -> None:
        space, (low, high), share = self._workspace, self._span, notch / NOTCHES
        if self.log.isChecked():
            value = min(max(float(f"{low ** (1 - share) * high**share:.3g}"), low), high)
        else:
            value = float(f"{low * (1 - share) + high * share:.12g}")
            value = 0.0 if abs(value) < 1e-9 * (high / 2 - low / 2) else value
        if self.fixed.isChecked():
            space.drag(self._placed(value, fixed=True))
        else:
            space.drag_start({self.name: value})
        if not self.slider.isSliderDown():
            space.end_drag()

    def _typed(self, text: str) -> Spec:
        return self._placed(text or None, self.fixed.isChecked())

    def _toggle_fixed(self) -> None:
        self._workspace.apply(self._placed(self._value, self.fixed.isChecked()))

    def _placed(self, value: float | str | None, fixed: bool) -> Spec:
        spec = self._workspace.spec
        parts: dict[str, Any] = {part: self._settings(part) for part in ("start", "fix")}
        for part in parts.values():
            part.pop(self.name, None)
        if value is not None:
            parts["fix" if fixed else "start"][self.name] = value
        return replace(spec, **parts)

    def _bounded(self) -> Spec:
        spec, sides = self._workspace.spec, (self.low.text().strip(), self.high.text().strip())
        bound: dict[str, Any] = {
            name: old for name, old in self._settings("bound").items() if name != self.name
        }
        if any(sides):
            bound[self.name] = sides
        return replace(spec, bound=bound)

    def _try(self, field: Field, make: Callable[[], Spec]) -> None:
        self._clear_fault()
        try:
            self._workspace.apply(make())
        except InputError as error:
            self.fault.say(str(error))
            set_tone(field, "bad")

    def _clear_fault(self) -> None:
        if self.fault.text():
            self.fault.say("")
            for field in (self.field, self.low, self.high):
                set_tone(field, "")


class StartsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace.jobs, workspace.document_changed, workspace.run_changed, workspace.result_changed
        )
        self._workspace = workspace
        self._limit = PAGE
        self._spanned: tuple[object, ...] = ()
        self._rows: list[StartRow] = []
        self._list = column(spacing=4)
        self.finder = button("Find a start", self.find_start, "Search the data for good start values.")
        self.bounds = button("Bounds", self.refresh, "Show a lower and an upper bound for each parameter.")
        self.bounds.setCheckable(True)
        self.more = button("", self._show_more, kind="link")
        self.empty = Text(tone="muted")
        buttons = row(self.finder, self.bounds)
        self.setLayout(column(heading("Start values"), buttons, self.empty, self._list, self.more))
        workspace.table_changed.connect(lambda: self.bounds.setChecked(False))

    @property
    def rows(self) -> list[StartRow]:
        return [each for each in self._rows if not each.isHidden()]

    def find_start(self) -> None:
        frame, spec, problem = self._workspace.frame, self._workspace.spec, self._workspace.problem
        self._workspace.derive(lambda: with_found_start(frame, spec, problem), "Finding a start")

    def refresh(self) -> None:
        run = self._workspace.run
        total = len(run.start) if run else 0
        wanted = min(total, self._limit)
        for _ in range(min(wanted - len(self._rows), BATCH)):
            self._rows.append(StartRow(self._workspace))
            self._list.addWidget(self._rows[-1])
        if len(self._rows) < wanted:
            self.refresh_soon()
        adjustable = run is not None and run.problem.geometry.adjustable
        self.bounds.setEnabled(adjustable)
        self.bounds.setChecked(adjustable and self.bounds.isChecked())
        for index, each in enumerate(self._rows):
            if run and index < wanted:
                each.display(run, index, self.bounds.isChecked())
            each.setVisible(index < wanted)
        if run and len(self._rows) >= wanted:
            self._span_sliders(run, wanted)
        self.more.setText(f"Show more ({counted(total - wanted, 'parameter')} left)")
        self.more.setVisible(total > wanted)
        self.empty.say("" if run else "The parameters appear here once there is a formula that runs.")

    def _span_sliders(self, run: Run, count: int) -> None:
        """The ranges settle once the best point is known, and then hold while the values stay inside."""
        space, result = self._workspace, self._workspace.result
        if space.dragging or not space.current:
            return
        subject = (run.problem, (count, space.document.view))
        settled = self._spanned[:2] == subject and (self._spanned[3] or result is None)
        if settled and (self._spanned[2] is run or all(each.holds_value() for each in self._rows[:count])):
            return
        self._spanned = (*subject, run, result is not None)

        logarithmic, names = space.document.logarithmic, run.problem.names

        def work(job: Job) -> list[tuple[float, float, bool]]:
            job.give_way()
            best = best_point(run, result)
            scales = positive_scales(run, best)
            logs = [logarithmic(names[index], index in scales) for index in range(count)]
            return [(*slider_range(run.problem, i, run.start, best, log), log) for i, log in enumerate(logs)]

        def done(spans: list[tuple[float, float, bool]]) -> None:
            for each, span in zip(self._rows, spans, strict=False):
                each.set_span(*span)

        space.jobs.submit("sliders", work, done)

    def _show_more(self) -> None:
        self._limit += PAGE
        self.refresh()
