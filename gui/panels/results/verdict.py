"""What happened and why: the verdict card, tried remedies, the checks and any notices."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QLabel, QPushButton, QSizePolicy, QWidget

from solvers import Result, Spec
from solvers.core.findings import Check, Remedy, Subject
from solvers.core.phrases import counted, to_error

from ...state.bench.answers import in_window_words
from ...state.workspace import Workspace
from ...widgets import Card, Fold, Text, button, clear, column, explain, format_number, heading, row, set_tone
from ..panel import Panel

# The mark repeats what the colour says.
LOOKS = {
    "converged": ("✓", "good"),
    "cycling": ("↻", "bad"),
    "diverging": ("↗", "bad"),
    "unfinished": ("…", "warning"),
    "local-optimum": ("⚠", "warning"),
    "not-unique": ("⚠", "warning"),
}
ESTIMATES_SHOWN = 10


class CheckRow(QPushButton):
    def __init__(self, check: Check) -> None:
        super().__init__()
        self.check = check
        mark = QLabel("✓" if check.passed else "✗", alignment=Qt.AlignmentFlag.AlignTop)
        mark.setProperty("tone", "good" if check.passed else "bad")
        name = Text(f"{check.name} ▸", tone="accent") if check.evidence else Text(check.name)
        layout = row(mark, column(name, Text(check.detail, tone="muted"), spacing=0), margin=2)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setCheckable(check.evidence is not None)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if check.evidence else Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(f"{check.name}: {'passed' if check.passed else 'failed'}. {check.detail}")
        numbers = (("Value", check.value), ("Threshold", check.threshold))
        explain(
            self,
            " ".join(f"{what} {format_number(value, 3)}." for what, value in numbers if value is not None),
        )

    def sizeHint(self) -> QSize:
        return QWidget.sizeHint(self)

    def minimumSizeHint(self) -> QSize:
        return QWidget.minimumSizeHint(self)


class Section(QWidget):
    """Made again only when its subject is another, so that the keyboard keeps its place."""

    def __init__(self, make: Callable[[Result], Iterator[QWidget]]) -> None:
        super().__init__()
        self._make = make
        self._subject: tuple[object, ...] = ()
        self._parts = column(spacing=3)
        self.setLayout(self._parts)

    def display(self, result: Result | None, *subject: object) -> None:
        if (subject := (result and result.run, *subject)) != self._subject:
            self._subject = subject
            self.hide()  # Or each part would lay out all the others again.
            clear(self._parts)
            for part in self._make(result) if result else ():
                self._parts.addWidget(part)
            self.setVisible(self._parts.count() > 0)


class VerdictPanel(Panel):
    help_wanted = Signal(str)  # A section of the page on verdicts.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace.jobs, workspace.state_changed, workspace.result_changed, workspace.evidence_changed
        )
        self._workspace = workspace
        self.starting = False  # The window is up, and has yet to load what it was asked for.
        self._applied: Spec | None = None
        self.card, self.title = Card(), Text(kind="title")
        self.message, self.blame, self.assurance = Text(), Text(kind="strong"), Text(tone="muted")
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.help = button("What does this mean?", self._ask_help, kind="link")
        self.undo = button("", workspace.undo, kind="link")
        parts = (self.title, self.message, self.blame, self.assurance, self.help, self.undo)
        self.card.setLayout(column(*parts, margin=11))
        self.card.setAccessibleName("Verdict")
        self.remedies, self.checks = Section(self._remedies), Section(self._checks)
        self.estimates, self.notices = Section(_estimates), Section(_notices)
        self.cautions, self.details = Section(self._cautions), Fold("The checks, in numbers")
        self.details.body.setLayout(column(self.checks))
        sections = (self.cautions, self.remedies, self.estimates, self.notices, self.details)
        self.setLayout(column(self.card, *sections))
        workspace.result_changed.connect(self._show_card)  # Ahead of all else that is to be redrawn.

    def _show_card(self) -> None:
        space = self._workspace
        result = space.current_result
        title, tone, message = _headline(result) if result else self._meanwhile()
        self.title.say(title)
        self.message.say(message)
        self.assurance.say(result.assurance if result else "")
        self.blame.say(f"{result.blame} {result.outlook}".strip() if result else "")
        set_tone(self.card, tone)
        set_tone(self.title, tone)
        self.help.setVisible(result is not None)
        edited = bool(space.undo_stack) and space.undo_stack[-1].spec != space.spec
        remedied = edited and space.spec == self._applied
        self.undo.setText("Undo this remedy" if remedied else "Undo the last change")
        self.undo.setVisible(bool(space.undo_stack) and (remedied or space.error is not None))

    def refresh(self) -> None:
        space = self._workspace
        result = space.current_result
        self._show_card()
        for section in (self.cautions, self.remedies):
            section.display(result, id(result), space.jobs.busy("diagnosis"))
        for section in (self.estimates, self.notices, self.checks):
            section.display(result)
        self.details.setVisible(bool(result and result.checks))
        for each in self.findChildren(CheckRow):
            each.setChecked(each.check.evidence is self._workspace.evidence)

    def _meanwhile(self) -> tuple[str, str, str]:
        space = self._workspace
        if space.run is None and (self.starting or space.jobs.busy("load")):
            return "Opening…", "muted", ""
        if not space.spec.formula.strip():
            what = (
                "Open a table, choose an example, or type a function."
                if not space.table
                else "Type a formula."
            )
            return "Nothing to run yet", "muted", what
        if space.error:
            kept = " The plots still show the last run that worked." if space.run else ""
            return "✗ Cannot run this", "bad", in_window_words(f"{space.error}{kept}", space.spec)
        if space.running or space.dragging:
            return "Running…", "muted", "The verdict follows when the run ends."
        if space.jobs.busy("diagnosis"):
            return "Checking…", "muted", "The run has ended. Its last point is being examined."
        return "Stopped", "muted", "There is no verdict. Press Run to start again."

    def _cautions(self, result: Result) -> Iterator[QWidget]:
        """Each in a box of its own, with those of its ideas that worked."""
        for caution in result.cautions:
            ideas = [idea.description for idea in caution.ideas]
            cures = [self._remedy(remedy) for remedy in result.remedies if remedy.description in ideas]
            vain = [
                Text(f"Tried. {line}", tone="muted") for line in result.tried if line.startswith(tuple(ideas))
            ]
            card = Card("warning")
            card.setLayout(column(Text(f"⚠ {caution.text}"), *cures, *vain, margin=8))
            yield card

    def _remedies(self, result: Result) -> Iterator[QWidget]:
        if result.verdict == "converged":
            return
        trying = self._workspace.jobs.busy("diagnosis")
        if result.remedies or result.tried or trying:
            yield heading("Remedies, already tried")
        for remedy in result.remedies:
            yield self._remedy(remedy)
        if trying:
            yield Text("Trying some now…", tone="muted")
        elif result.tried and not result.remedies:
            yield Text(
                "None of these worked:\n" + "\n".join(f"• {each}" for each in result.tried), tone="muted"
            )

    def _remedy(self, remedy: Remedy) -> QWidget:
        apply = button("Apply", partial(self._apply, remedy), "Run this. It can be undone.")
        apply.setAccessibleName(f"Apply: {remedy.description}")
        outcome = row(Text(remedy.outcome, tone="muted"), apply)
        outcome.setStretch(0, 1)
        warning = Text("This changes the model." if remedy.changes_model else "", tone="warning")
        card = Card()
        card.setLayout(column(Text(remedy.description, "strong"), outcome, warning, margin=8, spacing=2))
        return card

    def _checks(self, result: Result) -> Iterator[QWidget]:
        """Those that failed come first."""
        for check in sorted(result.checks, key=lambda check: check.passed):
            line = CheckRow(check)
            line.toggled.connect(partial(self._select, check))
            yield line

    def _select(self, check: Check, chosen: bool) -> None:
        if chosen != (self._workspace.evidence is check.evidence):
            self._workspace.select_evidence(check.evidence if chosen else None)

    def _apply(self, remedy: Remedy) -> None:
        self._applied = remedy.spec
        self._workspace.apply(remedy.spec)

    def _ask_help(self) -> None:
        if result := self._workspace.current_result:
            specific = result.cause not in (None, "start", "method")
            self.help_wanted.emit(result.cause if specific else result.verdict)


def _headline(result: Result) -> tuple[str, str, str]:
    mark, tone = LOOKS.get(result.verdict, ("✗", "bad"))
    subjects = (notice for notice in result.notices if isinstance(notice, Subject))
    return f"{mark} {result.title}", tone, " ".join([result.message, *subjects])


def _estimates(result: Result) -> Iterator[QWidget]:
    if result.verdict != "converged":
        return
    estimates = result.inference.estimates
    yield heading("Estimates" if result.inference.withheld else "Estimates ± standard error")
    for estimate in estimates[:ESTIMATES_SHOWN]:
        error, line = estimate.std_error, QWidget()
        spread = f" ({estimate.note})" if estimate.note else f" ± {to_error(error, error)}" if error else ""
        line.setLayout(parts := row(Text(estimate.name), QLabel(to_error(estimate.value, error) + spread)))
        parts.setStretch(0, 1)
        yield line
    if len(estimates) > ESTIMATES_SHOWN:
        yield Text(f"The Estimates tab has all {counted(len(estimates), 'parameter')}.", tone="muted")


def _notices(result: Result) -> Iterator[QWidget]:
    told = result.notices
    if notices := [each for each in told if each not in result.caution and not isinstance(each, Subject)]:
        yield heading("Notices")
        yield from (Text(notice, tone="warning") for notice in notices)
