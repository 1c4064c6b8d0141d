"""The method, and when it stops."""

from functools import partial

import solvers
from solvers.optimize.methods import FOR_ROOTS, FOREIGN

from ...state.document import short_name
from ...state.workspace import Workspace
from ...widgets import Choice, Field, Fold, Text, column, explain, form, heading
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
        super().__init__(workspace)
        self.picker = Choice("Method", (), lambda name: workspace.edit(method=name))
        self.summary, self.fault = Text(tone="muted"), Text()
        self.fields = {
            name: Field(title, "automatic", partial(self._set, name), tip, self.fault)
            for name, (title, tip) in SETTINGS.items()
        }
        more = Fold("Tolerance and iteration limit", form(*self.fields.values()))
        self.setLayout(column(heading("Method"), self.picker, self.summary, more, self.fault, spacing=4))

    def refresh(self) -> None:
        spec, problem = self.workspace.spec, self.workspace.problem
        usual = solvers.METHODS[problem.objective.method] if problem else None
        automatic = f"Automatic: {short_name(usual.label)}" if usual else "Automatic"
        others = (
            (method.label, name, method.summary, problem and solvers.unsuitable(name, problem.objective))
            for name, method in LISTED.items()
        )
        self.picker.offer([(automatic, "auto", AUTOMATIC), *others])
        self.picker.display(spec.method.casefold())
        method = LISTED.get(spec.method.casefold(), usual)
        if method and problem and "roots" in problem.objective.offers:
            method = FOR_ROOTS.get(method.name, method)
        explain(self.picker, summary := method.summary if method else AUTOMATIC)
        self.summary.say(summary if self.workspace.theme.roomy else "")
        limit = method.limit if method and method.name in solvers.METHODS else "automatic"
        self.fields["max_iter"].setPlaceholderText(str(limit))
        for name, field in self.fields.items():
            field.display(getattr(spec, name))

    def _set(self, name: str, text: str) -> None:
        self.workspace.edit(**{name: text or (0 if name == "seed" else None)})
        self.refresh_soon()
