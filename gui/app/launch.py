"""Starting Qt, or saying why it cannot start. Importing this loads no Qt."""

import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

lazy from PySide6.QtCore import QMessageLogContext, QtMsgType, qInstallMessageHandler
lazy from PySide6.QtGui import QFontMetrics
lazy from PySide6.QtWidgets import QApplication

from solvers import InputError

WITHOUT_A_WINDOW = "`newtonscope fit` works in the terminal, and `--screenshot OUT.png` needs no display."
XCB = "xcb-util-cursor xcb-util-keysyms xcb-util-wm libxkbcommon-x11"
# By Python's name for the system, or the distribution's own.
ADVICE = {
    "debian": "Run: sudo apt install libegl1 libgl1 libxcb-cursor0 libxkbcommon-x11-0 libxcb-icccm4 "
    "libxcb-keysyms1 libxcb-shape0 libdbus-1-3 libfontconfig1 libglib2.0-0 fonts-dejavu-core",
    "fedora": f"Run: sudo dnf install mesa-libEGL mesa-libGL {XCB} dbus-libs fontconfig glib2 "
    "dejavu-sans-fonts",
    "arch": f"Run: sudo pacman -S libglvnd {XCB} dbus fontconfig glib2 ttf-dejavu",
    "darwin": "Qt needs macOS 14 or later. If you have that, reinstall PySide6-Essentials with pip",
    "win32": "Install Microsoft's Visual C++ Redistributable, and reinstall PySide6-Essentials with pip",
}
GENERAL_ADVICE = f"Install your system's packages for EGL, OpenGL, D-Bus, GLib, fontconfig, a font, and {XCB}"


def start_qt(offscreen: bool) -> None:
    try:
        qInstallMessageHandler(_hear)
        running = QApplication.instance()
    except ImportError as error:
        raise InputError(
            f"Qt cannot be loaded: {error}. {advice()}. `newtonscope fit` works without Qt."
        ) from error
    if sys.platform == "win32":  # Offscreen, Qt looks for fonts only in this folder.
        os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["SYSTEMROOT"], "Fonts")))
    application = running or QApplication(["newtonscope", *["-platform", "offscreen"] * offscreen])
    application.setApplicationName("Newtonscope")
    QApplication.setStyle("Fusion")
    if not QFontMetrics(QApplication.font()).inFontUcs4(ord("a")):
        remedy = advice() if sys.platform == "linux" else "Set QT_QPA_FONTDIR to a folder of TrueType fonts"
        raise InputError(f"Qt finds no font, so every letter would be drawn as a box. {remedy}.")


def advice() -> str:
    """How to get what Qt needs, on this system."""
    systems: list[str] = [sys.platform]
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        systems += [release["ID"], *release.get("ID_LIKE", "").split()]
    return next((ADVICE[system] for system in systems if system in ADVICE), GENERAL_ADVICE)


def has_display() -> bool:
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _hear(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    """Qt's warnings are of no use to users. After a fatal one it would abort, so leave first."""
    if kind != QtMsgType.QtFatalMsg:
        return
    if "platform plugin" not in message:
        reason = f"Qt has stopped: {message}"
    elif has_display():
        reason = f"Qt cannot open the display, or lacks a system library. {advice()}. {WITHOUT_A_WINDOW}"
    else:
        reason = f"There is no display for the window. Use a desktop, or `ssh -X`. {WITHOUT_A_WINDOW}"
    print(f"newtonscope: error: {reason}", file=sys.stderr, flush=True)
    os._exit(2)
