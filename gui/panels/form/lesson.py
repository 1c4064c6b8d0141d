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
        example = self._workspace.document.example
        if example and example.spec["model"] != self._workspace.spec.model:
            example = None
        self.heading.setVisible(example is not None)
        self.text.say(example.description if example else "")
        self.credit.say(f"Data: {example.credit}." if example and example.credit else "")
