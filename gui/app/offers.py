"""What the banner offers when a table opens, or will not: to stack its replicates, or correct its reading."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from datasets import Reading, preview, replicates

from ..panels.reading import ReadingDialog
from ..state.files import Files
from ..state.opening import Request
from ..state.workspace import Workspace
from ..widgets.banner import Banner

SIDE_BY_SIDE = "These columns look like replicates side by side. Stacked, they can be fitted together."


class Offers(Banner):
    def __init__(self, workspace: Workspace, files: Files) -> None:
        super().__init__()
        self._workspace, self._files = workspace, files
        workspace.warned.connect(self.tell)
        workspace.table_changed.connect(self._withdraw)
        files.opened.connect(self._welcome)
        files.unreadable.connect(self._offer_reading)

    def _withdraw(self) -> None:
        if self.property("tone") != "warning":  # Work to recover is still on offer with another table.
            self.hide()

    def _welcome(self) -> None:
        document = self._workspace.document
        if (table := document.table) is None or document.example or self._files.project:
            return
        x, origin = replicates(table.frame), table.path or document.pasted
        # Doses and times run in order. Without that, y, x1, x2 is more likely a regression's table.
        if x and ((xs := table.frame[x].dropna()).is_monotonic_increasing or xs.is_monotonic_decreasing):
            stack = partial(self._stack, replace(table.reading, stack=x))
            self.tell(SIDE_BY_SIDE, {"Stack them": stack}, "accent")
        elif origin and table.notices and self.isHidden():
            show = partial(self._show_reading, origin, table.reading, table.notices[0], self._files.reread)
            self.tell(table.notices[0], {"Show the reading…": show}, "accent")

    def _stack(self, reading: Reading) -> None:
        self._files.reread(reading)
        self._workspace.show_tabs("Fit", "Estimates")

    def _offer_reading(self, reason: str, request: Request) -> None:
        """The lines are shown at once, if there are any: a PDF or a damaged workbook has none."""
        origin, reading = request.file or request.pasted or "", request.reading

        def retry(corrected: Reading) -> None:
            self._files.open(replace(request, reading=corrected))

        show = partial(self._show_reading, origin, reading, reason, retry)
        self.tell(reason, {"Show the reading…": show})
        self._workspace.jobs.submit(
            "load", lambda job: preview(origin, reading, job.report), lambda _: show(), failed=lambda _: None
        )

    def _show_reading(
        self, origin: Path | str, reading: Reading, reason: str, then: Callable[[Reading], None]
    ) -> None:
        dialog = ReadingDialog(self.window(), self._workspace, origin, reading, reason)
        dialog.settled.connect(then)
        dialog.open()
