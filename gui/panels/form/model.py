"""The model: its picker, its own options, and the formula."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

import solvers
from solvers.core.spec import Setting
from solvers.formulas import quote
from solvers.models.parts.model import Model, Option, Question

from ...state.jobs import Job
from ...state.preparation import with_model
from ...state.workspace import Workspace
from ...widgets import Choice, Field, Fold, Text, button, checkbox, clear, column, explain, form, heading
from ...widgets.controls import Control, Item, display
from ...widgets.formula import FormulaField
from ...widgets.icons import symbol
from ...widgets.layout import holder
from ..library import LibraryDialog
from ..panel import Panel

LIST_LENGTH = 60
SUGGESTED = "Suggested for this table"


def listed_models(suggested: list[solvers.Spec], has_table: bool) -> Iterator[Item]:
    """Those that suit the table, then all of them by the kind of question."""
    groups = {SUGGESTED: [solvers.MODELS[spec.model] for spec in suggested]} if suggested else {}
    groups |= {str(each): [x for x in solvers.MODELS.values() if x.question == each] for each in Question}
    for title, models in groups.items():
        yield Item(title, title, heading=True)
        for model in models:
            reason = "open a table first" if model.needs_data and not has_table else None
            yield Item(model.label, model.name, model.summary, reason)


class ModelPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._built_for: object = None
        self._in_use: set[str] = set()  # Of the options behind "More options".
        self.picker = Choice("Model", listed_models([], False), self._choose_model)
        tip = "Dose-response, kinetics, peaks and more"
        self.curves = button("Choose a curve…", lambda: LibraryDialog(self, workspace).open(), tip)
        self.formula = FormulaField()
        self.summary, self.names, self.fault = Text(tone="muted"), Text(tone="muted"), Text(tone="bad")
        self.controls: dict[str, Control] = {}
        self._usual, self._advanced = column(), column()
        self.more = Fold("More options", self._advanced)
        parts = (self.picker, self.summary, self.curves, self._usual, self.formula, self.names, self.fault)
        self.setLayout(column(heading("Model"), *parts, self.more, spacing=4))
        self.formula.entered.connect(lambda text: workspace.edit(formula=text))
        self.formula.marked.connect(self._name_roles)
        workspace.table_changed.connect(self._suggest_models)

    def refresh(self) -> None:
        space, spec = self.workspace, self.workspace.spec
        model = solvers.MODELS.get(spec.model.casefold())
        options = model.options if model else ()
        if self._built_for != (model, space.table):
            self._built_for = (model, space.table)
            self._rebuild(model, options)
        if not space.jobs.busy("spec"):
            self.picker.display(model and model.name)
        for option in options:
            control = self.controls[option.name]  # A field shows its default in grey.
            display(
                control, spec.options.get(option.name, None if isinstance(control, Field) else option.default)
            )
        in_use = {each.name for each in options if each.advanced and each.name in spec.options}
        if in_use - self._in_use:  # As by a remedy: nothing that changes the model stays out of sight.
            self.more.set_open(True)
        self._in_use = in_use
        self.summary.say(model.summary if model and space.theme.roomy else "")
        span = space.error.span if space.error else None
        self.formula.display(spec.formula, span, space.theme.colours)
        self.fault.say(str(space.error) if span else "")

    def _suggest_models(self) -> None:
        frame = self.workspace.frame

        def work(job: Job) -> list[solvers.Spec]:
            job.give_way()
            return [] if frame is None else solvers.suggest(frame)

        def offer(suggested: list[solvers.Spec]) -> None:
            chosen = self.picker.currentData()
            self.picker.offer(listed_models(suggested, frame is not None))
            self.picker.display(chosen)

        offer([])
        self.workspace.jobs.submit("suggestions", work, offer)

    def _rebuild(self, model: Model | None, options: tuple[Option, ...]) -> None:
        space = self.workspace
        self.controls, self._in_use = {option.name: self._control(option) for option in options}, set()
        for place, advanced in ((self._usual, False), (self._advanced, True)):
            clear(place)
            if controls := [self.controls[each.name] for each in options if each.advanced == advanced]:
                place.addWidget(holder(form(*controls)))
        self.more.setVisible(any(option.advanced for option in options))
        self.more.title = "Weights and other options" if "weights" in self.controls else "More options"
        self.more.set_open(False)
        if model is None:
            return
        explain(self.picker, model.summary)
        self.formula.setPlaceholderText(model.example)
        self.formula.set_columns(
            list(space.table.summary) if space.table and model.needs_data else [], model.typed
        )
        proposed = not (space.undo_stack or space.document.example)  # It may be wrong.
        self.curves.setVisible((proposed or model.curves) and len(space.document.number_columns) > 1)

    def _control(self, option: Option) -> Control:
        change, tip = partial(self._set_option, option), option.help[:1].upper() + option.help[1:]
        match option.kind:
            case "switch":
                return checkbox(option.label, change, tip)
            case "choice":
                unset = [("default", None)] if option.default is None else []
                return Choice(option.label, [*unset, *((each, each) for each in option.choices)], change, tip)
            case "column":
                columns = ((name, name) for name in self.workspace.document.number_columns)
                return Choice(option.label, [("none", None), *columns], change, tip)
        field = Field(option.label, "" if option.default is None else str(option.default), change, tip)
        if option.suggestions:
            arrow = symbol("menu", self.workspace.theme.colours.muted)
            menu = field.addAction(arrow, Field.ActionPosition.TrailingPosition)
            menu.setText(f"Common {option.label.lower()}")
            menu.triggered.connect(partial(self._suggest_values, option))
            field.setPlaceholderText("none")
        return field

    def _suggest_values(self, option: Option) -> None:
        field, response = self.controls[option.name], self.workspace.spec.formula.partition("~")[0].strip()
        response = response if response.isidentifier() or response.startswith("`") else f"({response})"
        usual = [text.format(y=response) for text in option.suggestions]
        columns = [quote(name) for name in self.workspace.document.number_columns if quote(name) != response]
        menu = QMenu(field)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for text in ("", *usual, *columns[:LIST_LENGTH]):
            menu.addAction(text.replace("&", "&&") or "none", partial(self._set_option, option, text))
        menu.popup(field.mapToGlobal(field.rect().bottomLeft()))

    def _set_option(self, option: Option, value: Setting | None) -> None:
        """A faulty value goes into the spec as typed, and the run says what is wrong with it."""
        others = {name: kept for name, kept in self.workspace.spec.options.items() if name != option.name}
        self.workspace.edit(options=others | {option.name: value} if value else others)

    def _choose_model(self, name: str) -> None:
        space = self.workspace
        if name != space.spec.model:
            space.derive(partial(with_model, space.frame, space.spec, name), "Choosing a formula")

    def _name_roles(self) -> None:
        data, parameters = self.formula.names["data"], self.formula.names.get("parameter")
        if data and parameters and (table := self.workspace.table):  # Leave out derived names.
            fitted = solvers.groupings(self.formula.toPlainText(), list(table.summary))
            parameters = [name for name in parameters if name in fitted]
        roles = {} if parameters is None else {"Data": data, "Parameters": parameters}
        parts = [f"{title}: {_listed(names)}" for title, names in roles.items() if names]
        self.names.say(" ".join([*parts, "Press Enter to run."] if self.formula.pending else parts))


def _listed(names: list[str]) -> str:
    text = ", ".join(names)
    return f"{text}." if len(text) <= LIST_LENGTH else f"{text[:LIST_LENGTH]}… ({len(names)} in all)."
