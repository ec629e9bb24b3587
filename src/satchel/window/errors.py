"""What a Window raises."""

from satchel.base.errors import SatchelError


class WindowError(SatchelError):
    """The window cannot do what was asked, most often because something will not fit."""


class HistoryError(WindowError):
    """A message is malformed, or the provider would refuse the history."""
