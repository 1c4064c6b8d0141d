"""Makes the checkout importable as `newtonscope` in an editable install."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[2])]
