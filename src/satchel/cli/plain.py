"""`satchel` and `satchel brief [SESSION|FILE]` with no option, which start quicker without the command-line library."""

import os
import sys
from contextlib import suppress

from satchel.base import settings
from satchel.base.errors import SatchelError
from satchel.base.project import find_project


def main() -> None:
    """Print the brief. Whatever is less plain, such as settings or an error, is left to the full command."""
    try:
        with suppress(SatchelError, OSError):
            if not settings.exist(find_project().root):
                sys.stdout.buffer.write(_brief("".join(sys.argv[2:]) or None).encode())
                sys.stdout.flush()
                os._exit(0)  # the log is closed, and taking the interpreter apart would only cost time
    except KeyboardInterrupt:
        sys.exit(130)
    from satchel.cli import main as full

    full.main()


def _brief(name: str | None) -> str:
    from satchel.brief.render import brief
    from satchel.brief.survey import session_folder
    from satchel.history.sessions import open_session, opener_for

    with open_session(name) as (log, session):
        return brief(log, session, root=session_folder(session), opener=opener_for(log, name))
