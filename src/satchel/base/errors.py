"""Errors that a person can act on. Each message names the cause and the next step."""


class SatchelError(Exception):
    """Bad input or set-up. The command line prints it as one line and exits 2."""


class UnknownNameError(SatchelError):
    """A name or number stands for nothing. That is bad input, and not a search that found nothing."""


class NotFoundError(SatchelError):
    """The question was sound and has no answer. The command line exits 1."""
