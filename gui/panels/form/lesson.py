"""What to look at in the open example."""

from ...state.files import Files
from ...state.workspace import Workspace
from ...widgets import Text, column, heading
from ..panel import Panel


class LessonPanel(Panel):
    def __init__(self, workspace: Workspace, files: Files) -> None:
        super().__init__(workspace.jobs, files.changed)
        self._files = files
        self.heading, self.text, self.credit = heading("About this example"), Text(), Text(tone="muted")
        self.setLayout(column(self.heading, self.text, self.credit, spacing=3))

    def refresh(self) -> None:
        origin = self._files.origin
        same_model = self._files.present.spec.model == origin.spec.model
        example = origin.example if same_model else None
        self.heading.setVisible(example is not None)
        self.text.say(example.description if example else "")
        self.credit.say(f"Data: {example.credit}." if example and example.credit else "")
