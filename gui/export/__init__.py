"""Pictures, animations and reports out."""

from .actions import add_export_actions

__all__ = ["add_export_actions"]
