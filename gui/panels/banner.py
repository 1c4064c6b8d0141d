"""A message that stays above the plots until it is dealt with: a warning, or an offer about a table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from datasets import Reading, preview, replicates

from ..state.files import Files
from ..state.jobs import report
from ..state.opening import Request
from ..tasks import task
from ..widgets import Card, Text, button, clear, row
from ..widgets.text import set_tone
from .reading import ReadingDialog

SIDE_BY_SIDE = "These columns look like replicates side by side. Stacked, they can be fitted together."


class Banner(Card):
    def __init__(self, files: Files) -> None:
        text, buttons = Text(), row()
        super().__init__(row((text, 1), buttons, margin=7))
        self.text, self._buttons, self._files, self._workspace = text, buttons, files, files.workspace
        self.hide()
        files.workspace.warned.connect(self.tell)
        files.workspace.table_changed.connect(self._withdraw)
        files.opened.connect(self._welcome)
        files.unreadable.connect(self._offer_reading)

    def tell(self, text: str, offers: Mapping[str, Callable[[], object]] = {}, tone: str = "bad") -> None:
        self.text.say(text)
        set_tone(self, tone)
        clear(self._buttons)
        for title, act in {**offers, "Dismiss": self.hide}.items():
            self._buttons.addWidget(button(title, partial(self._choose, act)))
        self.show()

    def _choose(self, act: Callable[[], object]) -> None:
        self.hide()
        act()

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

    @task
    async def _offer_reading(self, reason: str, request: Request) -> None:
        """The lines are shown at once, if there are any: a PDF or a damaged workbook has none."""
        origin, reading = request.file or request.pasted or "", request.reading

        def retry(corrected: Reading) -> None:
            self._files.open(replace(request, reading=corrected))

        show = partial(self._show_reading, origin, reading, reason, retry)
        self.tell(reason, {"Show the reading…": show})
        await self._workspace.work(
            "load", partial(preview, origin, reading, report), "", failed=lambda _: None
        )
        show()

    def _show_reading(
        self, origin: Path | str, reading: Reading, why: str, then: Callable[..., None]
    ) -> None:
        dialog = ReadingDialog(self.window(), self._workspace, origin, reading, why)
        dialog.settled.connect(then)
        dialog.open()
