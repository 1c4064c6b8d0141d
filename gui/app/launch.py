"""Starting Qt, or saying why it cannot start. Importing this loads no Qt."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from ..state.request import Request

if TYPE_CHECKING:
    from PySide6.QtCore import QMessageLogContext, QtMsgType

WITHOUT_A_WINDOW = "`newtonscope fit` works in the terminal, and `--screenshot OUT.png` needs no display."
LIBRARIES = (
    "On Debian or Ubuntu: sudo apt install libegl1 libgl1 libxcb-cursor0 libxkbcommon-x11-0 libxcb-icccm4 "
    "libxcb-keysyms1 libxcb-shape0 libdbus-1-3 libfontconfig1 libglib2.0-0."
)


def launch(request: Request) -> int:
    """Open the window, and give the exit status. For a screenshot, bad input raises its error instead."""
    try:
        from PySide6.QtCore import qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        _say(f"Qt cannot be loaded: {error}. {LIBRARIES} `newtonscope fit` works without Qt.")
        return 2
    qInstallMessageHandler(_hear)
    offscreen = ["-platform", "offscreen"] if request.screenshot and not _wants_opengl(request) else []
    application = QApplication.instance() or QApplication(["newtonscope", *offscreen])
    application.setApplicationName("Newtonscope")
    QApplication.setStyle("Fusion")

    from .session import interact, take_screenshot

    return take_screenshot(request) if request.screenshot else interact(request)


def _has_display() -> bool:
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _wants_opengl(request: Request) -> bool:
    """Offscreen there is none."""
    return request.view == "3d" and _has_display()


def _hear(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    """Qt's warnings are of no use to users. After a fatal one it would abort, so leave first."""
    if kind != type(kind).QtFatalMsg:
        return
    if "platform plugin" not in message:
        _say(f"Qt has stopped: {message}")
    elif _has_display():
        _say(f"Qt cannot open the display, or lacks a system library. {LIBRARIES} {WITHOUT_A_WINDOW}")
    else:
        _say(f"There is no display for the window. Use a desktop, or `ssh -X`. {WITHOUT_A_WINDOW}")
    os._exit(2)


def _say(message: str) -> None:
    print(f"newtonscope: error: {message}", file=sys.stderr, flush=True)
