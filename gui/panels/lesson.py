"""What to look at in the open example."""

from ..document import Document
from ..widgets import Panel, Text, column, heading
from ..workspace import Workspace


class LessonPanel(Panel):
    def __init__(self, workspace: Workspace, document: Document) -> None:
        super().__init__(workspace.jobs, document.changed)
        self._document = document
        self.heading, self.text, self.credit = heading("About this example"), Text(), Text(tone="muted")
        self.setLayout(column(self.heading, self.text, self.credit, spacing=3))

    def refresh(self) -> None:
        origin = self._document.origin
        same_model = self._document.present.spec.model == origin.spec.model
        example = origin.example if same_model else None
        self.heading.setVisible(example is not None)
        self.text.say(example.description if example else "")
        self.credit.say(f"Data: {example.credit}." if example and example.credit else "")
