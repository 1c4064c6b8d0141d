"""A message that stays above the plots until it is dealt with, and blocks nothing."""

from collections.abc import Callable
from functools import partial

from .controls import button
from .layout import clear, row
from .text import Card, Text, set_tone


class Banner(Card):
    def __init__(self) -> None:
        super().__init__()
        self.text = Text()
        self._buttons = row()
        layout = row(self.text, self._buttons, margin=7)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def tell(
        self, text: str, offers: dict[str, Callable[[], object]] | None = None, tone: str = "bad"
    ) -> None:
        self.text.say(text)
        set_tone(self, tone)
        clear(self._buttons)
        for title, act in {**(offers or {}), "Dismiss": lambda: None}.items():
            self._buttons.addWidget(button(title, partial(self._choose, act)))
        self.show()

    def _choose(self, act: Callable[[], object]) -> None:
        self.hide()
        act()
