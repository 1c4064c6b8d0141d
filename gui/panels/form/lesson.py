"""What to look at in the open example."""

from ...state.workspace import Workspace
from ...widgets import Text, column, heading
from ..panel import Panel


class LessonPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.jobs, workspace.document_changed)
        self._workspace = workspace
        self.heading, self.text, self.credit = heading("About this example"), Text(), Text(tone="muted")
        self.setLayout(column(self.heading, self.text, self.credit, spacing=3))

    def refresh(self) -> None:
        example = self._workspace.document.lesson
        self.heading.setVisible(example is not None)
        self.text.say(example.description if example else "")
        source = self._workspace.document.example  # The data keep their credit under any formula.
        self.credit.say(f"Data: {source.credit}." if source and source.credit else "")
