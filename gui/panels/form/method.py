"""The method, and when it stops."""

from functools import partial

import solvers
from solvers.optimize.methods import FOR_ROOTS, FOREIGN

from ...state.document import short_name
from ...state.workspace import Workspace
from ...widgets import Choice, Field, Fold, Text, column, explain, form, heading, set_tone
from ..panel import Panel

LISTED = solvers.METHODS | FOREIGN
AUTOMATIC = "The most reliable method for this model, chosen before the run."
SETTINGS = {
    "max_iter": ("Iteration limit", "The run stops after this many iterations."),
    "tol": ("Tolerance", "How close to an optimum is close enough, such as 1e-8."),
    "seed": ("Seed", "For automatic starts and searches. The same seed gives the same result."),
}


class MethodPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace.jobs, workspace.spec_changed, workspace.state_changed, workspace.theme.changed
        )
        self._workspace = workspace
        self._described: object = ()
        self.picker = Choice("Method", ((name, name) for name in ("auto", *LISTED)))
        self.summary, self.fault = Text(tone="muted"), Text(tone="bad")
        self.fields = {name: Field(title, "automatic") for name, (title, _) in SETTINGS.items()}
        self.more = Fold("Tolerance and iteration limit")
        rows = form()
        for name, field in self.fields.items():
            rows.addRow(SETTINGS[name][0], field)
            explain(field, SETTINGS[name][1])
            field.entered.connect(partial(self._set, name))
        self.more.body.setLayout(rows)
        self.setLayout(column(heading("Method"), self.picker, self.summary, self.more, self.fault, spacing=4))
        self.picker.chosen.connect(lambda name: workspace.edit(method=name))

    def refresh(self) -> None:
        spec, problem = self._workspace.spec, self._workspace.problem
        usual = solvers.METHODS[problem.objective.method] if problem else None
        if self._described is not problem:
            self._described = problem
            self.picker.describe(
                0, f"Automatic: {short_name(usual.label)}" if usual else "Automatic", AUTOMATIC
            )
            for index, (name, each) in enumerate(LISTED.items(), 1):
                reason = solvers.unsuitable(name, problem.objective) if problem else None
                self.picker.describe(index, each.label, each.summary, reason)
        self.picker.display(spec.method.casefold())
        method = LISTED.get(spec.method.casefold(), usual)
        if method and problem and "roots" in problem.objective.offers:
            method = FOR_ROOTS.get(method.name, method)
        summary = method.summary if method else AUTOMATIC
        self.summary.say(summary if self._workspace.theme.roomy else "")
        explain(self.picker, summary)
        self.fields["max_iter"].setPlaceholderText(
            str(method.limit) if method and method.name in solvers.METHODS else "automatic"
        )
        for name, field in self.fields.items():
            field.display("" if getattr(spec, name) is None else str(getattr(spec, name)))
            set_tone(field, "")
        self.fault.say("")

    def _set(self, name: str, text: str) -> None:
        try:
            self._workspace.edit(**{name: text or (0 if name == "seed" else None)})
        except solvers.InputError as error:
            self.fault.say(str(error))
            set_tone(self.fields[name], "bad")
        else:
            self.refresh_soon()
