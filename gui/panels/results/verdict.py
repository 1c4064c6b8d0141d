"""What happened and why: the verdict card, tried remedies, the checks and any notices."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QLabel, QPushButton, QSizePolicy, QWidget

from solvers import Result, Spec
from solvers.core.findings import Check, Remedy, Subject
from solvers.core.phrases import counted, to_error

from ...state.bench.answers import in_window_words
from ...state.workspace import Workspace
from ...widgets import Card, Fold, Text, button, clear, column, explain, format_number, heading, holder, row
from ...widgets.text import set_tone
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
aside = partial(Text, tone="muted")


class CheckRow(QPushButton):
    def __init__(self, check: Check) -> None:
        super().__init__()
        self.check = check
        mark = QLabel("✓" if check.passed else "✗", alignment=Qt.AlignmentFlag.AlignTop)
        mark.setProperty("tone", "good" if check.passed else "bad")
        name = Text(f"{check.name} ▸", tone="accent") if check.evidence else Text(check.name)
        self.setLayout(row(mark, (column(name, aside(check.detail), spacing=0), 1), margin=2))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setCheckable(check.evidence is not None)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if check.evidence else Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(f"{check.name}: {'passed' if check.passed else 'failed'}. {check.detail}")
        numbers = (("Value", check.value), ("Threshold", check.threshold))
        explain(self, " ".join(f"{what} {format_number(x, 3)}." for what, x in numbers if x is not None))

    def sizeHint(self) -> QSize:
        return QWidget.sizeHint(self)

    def minimumSizeHint(self) -> QSize:
        return QWidget.minimumSizeHint(self)


class Section(QWidget):
    """Made again only when its subject is another, so that the keyboard keeps its place."""

    def __init__(self, make: Callable[[Result], Iterator[QWidget]]) -> None:
        super().__init__()
        self._make, self._parts = make, column(spacing=3)
        self._subject: tuple[object, ...] = ()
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
    def __init__(self, workspace: Workspace, open_manual: Callable[[str, str], None]) -> None:
        super().__init__(workspace)
        self.starting = False  # The window is up, and has yet to load what it was asked for.
        self._loading = False
        self._applied: Spec | None = None
        self.title, self.message, self.blame = Text(kind="title"), Text(), Text(kind="strong")
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.assurance, self.undo = aside(), button("", workspace.undo, kind="link")
        self.help = button(
            "What does this mean?", lambda: open_manual("verdicts.md", self._topic), kind="link"
        )
        parts = (self.title, self.message, self.blame, self.assurance, self.help, self.undo)
        self.card = Card(column(*parts, margin=11))
        self.card.setAccessibleName("Verdict")
        self.cautions, self.remedies = Section(self._cautions), Section(self._remedies)
        self.summary, self.checks = Section(_summary), Section(self._checks)
        self.details = Fold("The checks, in numbers", column(self.checks))
        self.setLayout(column(self.card, self.cautions, self.remedies, self.summary, self.details))
        workspace.result_changed.connect(self._show_card)  # Ahead of all else that is to be redrawn.
        workspace.jobs.ticked.connect(self._follow_loading)

    def _follow_loading(self) -> None:
        """It may end with no change to the workspace, as when the file is refused or the same as before."""
        if self._loading != self.workspace.jobs.busy("load"):
            self._loading = not self._loading
            self.refresh_soon()

    def _show_card(self) -> None:
        space, result = self.workspace, self.workspace.current_result
        title, tone, message = _headline(result) if result else self._meanwhile()
        set_tone(self.card, tone)
        self.title.say(title, tone)
        self.message.say(message)
        self.assurance.say(result.assurance if result else "")
        self.blame.say(f"{result.blame} {result.outlook}".strip() if result else "")
        self.help.setVisible(result is not None)
        edited = bool(space.undo_stack) and space.undo_stack[-1].spec != space.spec
        remedied = edited and space.spec == self._applied
        self.undo.setText("Undo this remedy" if remedied else "Undo the last change")
        self.undo.setVisible(bool(space.undo_stack) and (remedied or space.error is not None))

    def refresh(self) -> None:
        result = self.workspace.current_result
        self._show_card()
        for section in (self.cautions, self.remedies):
            section.display(result, id(result), self.workspace.jobs.busy("diagnosis"))
        for section in (self.summary, self.checks):
            section.display(result)
        self.details.setVisible(bool(result and result.checks))
        for each in self.findChildren(CheckRow):
            each.setChecked(each.check.evidence is self.workspace.evidence)

    def _meanwhile(self) -> tuple[str, str, str]:
        space = self.workspace
        if space.run is None and (self.starting or space.jobs.busy("load")):
            return "Opening…", "muted", ""
        if not space.spec.formula.strip():
            what = (
                "Type a formula." if space.table else "Open a table, choose an example, or type a function."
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

    @property
    def _topic(self) -> str:
        """The section of the manual on this verdict."""
        if (result := self.workspace.current_result) is None:
            return ""
        return result.cause if result.cause and result.cause not in ("start", "method") else result.verdict

    def _cautions(self, result: Result) -> Iterator[QWidget]:
        """Each in a box of its own, with those of its ideas that worked."""
        for caution in result.cautions:
            ideas = tuple(idea.description for idea in caution.ideas)
            cures = [self._remedy(remedy) for remedy in result.remedies if remedy.description in ideas]
            vain = [aside(f"Tried. {line}") for line in result.tried if line.startswith(ideas)]
            yield Card(column(Text(f"⚠ {caution.text}"), *cures, *vain, margin=8), "warning")

    def _remedies(self, result: Result) -> Iterator[QWidget]:
        trying = self.workspace.jobs.busy("diagnosis")
        if result.verdict == "converged" or not (result.remedies or result.tried or trying):
            return
        yield heading("Remedies, already tried")
        yield from map(self._remedy, result.remedies)
        if trying:
            yield aside("Trying some now…")
        elif not result.remedies:
            yield aside("\n• ".join(["None of these worked:", *result.tried]))

    def _remedy(self, remedy: Remedy) -> QWidget:
        apply = button("Apply", partial(self._apply, remedy), "Run this. It can be undone.")
        apply.setAccessibleName(f"Apply: {remedy.description}")
        outcome = row((aside(remedy.outcome), 1), apply)
        warning = Text("This changes the model." if remedy.changes_model else "", tone="warning")
        return Card(column(Text(remedy.description, "strong"), outcome, warning, margin=8, spacing=2))

    def _checks(self, result: Result) -> Iterator[QWidget]:
        """Those that failed come first."""
        for check in sorted(result.checks, key=lambda check: check.passed):
            line = CheckRow(check)
            line.toggled.connect(partial(self._select, check))
            yield line

    def _select(self, check: Check, chosen: bool) -> None:
        if chosen != (self.workspace.evidence is check.evidence):
            self.workspace.select_evidence(check.evidence if chosen else None)

    def _apply(self, remedy: Remedy) -> None:
        self._applied = remedy.spec
        self.workspace.apply(remedy.spec)


def _headline(result: Result) -> tuple[str, str, str]:
    mark, tone = LOOKS.get(result.verdict, ("✗", "bad"))
    subjects = (notice for notice in result.notices if isinstance(notice, Subject))
    return f"{mark} {result.title}", tone, " ".join([result.message, *subjects])


def _summary(result: Result) -> Iterator[QWidget]:
    """The first few estimates, and the notices that the card has not given."""
    if estimates := result.inference.estimates if result.verdict == "converged" else ():
        yield heading("Estimates" if result.inference.withheld else "Estimates ± standard error")
    for estimate in estimates[:ESTIMATES_SHOWN]:
        error = estimate.std_error
        spread = f" ({estimate.note})" if estimate.note else f" ± {to_error(error, error)}" if error else ""
        yield holder(row((Text(estimate.name), 1), QLabel(to_error(estimate.value, error) + spread)))
    if len(estimates) > ESTIMATES_SHOWN:
        yield aside(f"The Estimates tab has all {counted(len(estimates), 'parameter')}.")
    if notices := [x for x in result.notices if x not in result.caution and not isinstance(x, Subject)]:
        yield heading("Notices")
        yield from (Text(notice, tone="warning") for notice in notices)
