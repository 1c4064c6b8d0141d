"""The model: its picker, its own options, and the formula."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QMenu

import solvers
from solvers.core.spec import Setting
from solvers.formulas import quote
from solvers.models.parts.model import Model, Option

from ...state.preparation import with_model
from ...state.workspace import Workspace
from ...widgets import (
    Choice,
    Field,
    Fold,
    Text,
    button,
    checkbox,
    clear,
    column,
    explain,
    form,
    heading,
    set_tone,
)
from ...widgets.formula import FormulaField
from ...widgets.icons import symbol
from ...widgets.picker import ModelPicker
from ..library import LibraryDialog
from ..panel import Panel

LIST_LENGTH = 60
Control = QCheckBox | Choice | Field


class ModelPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace.jobs, workspace.spec_changed, workspace.state_changed, workspace.theme.changed
        )
        self._workspace = workspace
        self._built_for: object = None
        self._in_use: set[str] = set()  # Of the options behind "More options".
        self.picker = ModelPicker()
        self._listed_for: object = None
        self.curves = button(
            "Choose a curve…",
            lambda: LibraryDialog(self, workspace).open(),
            "Dose-response, kinetics, peaks and more",
        )
        self.formula = FormulaField()
        self.summary, self.names, self.fault = Text(tone="muted"), Text(tone="muted"), Text(tone="bad")
        self.controls: dict[str, Control] = {}
        self.more = Fold("More options")
        self._usual, self._advanced = form(), form()
        self.more.body.setLayout(self._advanced)
        parts = (self.picker, self.summary, self.curves, self._usual, self.formula, self.names, self.fault)
        self.setLayout(column(heading("Model"), *parts, self.more, spacing=4))
        self.picker.chosen.connect(self._choose_model)
        self.formula.entered.connect(lambda text: workspace.edit(formula=text))
        self.formula.marked.connect(self._name_roles)

    def refresh(self) -> None:
        space = self._workspace
        spec, error = space.spec, space.error
        model = solvers.MODELS.get(spec.model.casefold())
        if self._built_for != (model, space.table):
            self._built_for = (model, space.table)
            self._rebuild(model)
        if not space.jobs.busy("spec"):
            self.picker.display(model and model.name)
        options = model.options if model else ()
        for option in options:
            self._display(option, spec.options.get(option.name))
        in_use = {each.name for each in options if each.advanced and each.name in spec.options}
        if in_use - self._in_use:  # As by a remedy: nothing that changes the model stays out of sight.
            self.more.set_open(True)
        self._in_use = in_use
        self.summary.say(model.summary if model and space.theme.roomy else "")
        span = error.span if error else None
        self.formula.display(spec.formula, span, space.theme.colours)
        set_tone(self.formula, "bad" if span else "")
        self.fault.say(str(error) if span else "")

    def _rebuild(self, model: Model | None) -> None:
        table = self._workspace.table
        if table is not self._listed_for:
            self._listed_for = table
            self.picker.fill(table is not None)
            self._workspace.jobs.submit(
                "suggestions",
                lambda job: solvers.suggest(table.frame) if table else [],
                partial(self.picker.fill, table is not None),
            )
        clear(self._usual)
        clear(self._advanced)
        self.controls = {}
        if model is None:
            return
        explain(self.picker, model.summary)
        self.formula.setPlaceholderText(model.example)
        self.formula.set_columns(list(table.summary) if table and model.needs_data else [], model.typed)
        proposed = not (self._workspace.undo_stack or self._workspace.document.example)  # It may be wrong.
        has_curves = proposed or model.name in ("linear", "nonlinear")
        self.curves.setVisible(has_curves and len(self._number_columns()) > 1)
        for option in model.options:
            self._add(self._advanced if option.advanced else self._usual, option)
        self.more.setVisible(any(option.advanced for option in model.options))
        self.more.title = "Weights and other options" if "weights" in self.controls else "More options"
        self.more.set_open(False)
        self._in_use = set()

    def _add(self, rows: QFormLayout, option: Option) -> None:
        change = partial(self._set_option, option)
        control: Control
        if option.kind == "switch":
            control = checkbox(option.label)
            control.clicked.connect(lambda: change(control.isChecked()))
        elif option.suggestions:
            control = Field(option.label, "none")
            menu = control.addAction(
                symbol("menu", self._workspace.theme.colours.muted), Field.ActionPosition.TrailingPosition
            )
            menu.setText(f"Common {option.label.lower()}")
            menu.triggered.connect(partial(self._suggest, option))
            control.entered.connect(change)
        elif option.kind in ("choice", "column"):
            control = Choice(option.label, self._choices(option))
            control.chosen.connect(change)
        else:
            control = Field(option.label, "" if option.default is None else str(option.default))
            control.entered.connect(change)
        explain(control, option.help[:1].upper() + option.help[1:])
        self.controls[option.name] = control
        if option.kind == "switch":
            rows.addRow(control)
        else:
            rows.addRow(option.label, control)

    def _suggest(self, option: Option) -> None:
        field, response = self.controls[option.name], self._workspace.spec.formula.partition("~")[0].strip()
        response = response if response.isidentifier() or response.startswith("`") else f"({response})"
        usual = [text.format(y=response) for text in option.suggestions]
        columns = [quote(name) for name in self._number_columns() if quote(name) != response]
        menu = QMenu(field)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for text in ("", *usual, *columns[:LIST_LENGTH]):
            menu.addAction(text.replace("&", "&&") or "none", partial(self._set_option, option, text))
        menu.popup(field.mapToGlobal(field.rect().bottomLeft()))

    def _choices(self, option: Option) -> list[tuple[str, str | None]]:
        if option.kind == "choice":
            unset = [("default", None)] if option.default is None else []
            return [*unset, *((choice, choice) for choice in option.choices)]
        return [("none", None), *((name, name) for name in self._number_columns())]

    def _number_columns(self) -> list[str]:
        columns = self._workspace.table.summary if self._workspace.table else {}
        return [name for name, about in columns.items() if about.kind == "number"]

    def _display(self, option: Option, value: Setting | None) -> None:
        control = self.controls[option.name]
        setting = option.default if value is None else value
        if isinstance(control, QCheckBox):
            control.setChecked(bool(setting))
        elif isinstance(control, Choice):
            control.display(setting)
        else:
            control.display("" if value is None else str(value))

    def _set_option(self, option: Option, value: Setting | None) -> None:
        """A faulty value goes into the spec as typed, and the run says what is wrong with it."""
        options = {name: kept for name, kept in self._workspace.spec.options.items() if name != option.name}
        if value is not None and value != "" and value is not False:
            options[option.name] = value
        self._workspace.edit(options=options)

    def _choose_model(self, name: str) -> None:
        frame, spec = self._workspace.frame, self._workspace.spec
        if name != spec.model:
            self._workspace.derive(lambda: with_model(frame, spec, name), "Choosing a formula")

    def _name_roles(self) -> None:
        found, parts = dict(self.formula.names), []
        if "parameter" in found:
            if found["data"] and (table := self._workspace.table):  # Leave out derived names.
                fitted = solvers.groupings(self.formula.toPlainText(), list(table.summary))
                found["parameter"] = [name for name in found["parameter"] if name in fitted]
            for title, names in (("Data", found["data"]), ("Parameters", found["parameter"])):
                parts += [f"{title}: {_listed(names)}"] if names else []
        self.names.say(" ".join([*parts, "Press Enter to run."] if self.formula.pending else parts))


def _listed(names: list[str]) -> str:
    text = ", ".join(names)
    return f"{text}." if len(text) <= LIST_LENGTH else f"{text[:LIST_LENGTH]}… ({len(names)} in all)."
