"""The section `[brief]` of satchel.toml."""

from pathlib import Path

from msgspec import Struct

from satchel.base import settings
from satchel.base.budget import parse_tokens
from satchel.base.errors import SatchelError


class BriefSettings(Struct):
    budget: int | str | None = None  # tokens, such as 2000 or "2k"

    def __post_init__(self) -> None:
        try:
            self.budget = None if self.budget is None else parse_tokens(str(self.budget))
        except SatchelError as error:
            raise ValueError(
                f'brief.budget is a number of tokens, such as 2000 or "2k", not {self.budget!r}'
            ) from error


def configured_tokens(root: Path) -> int | None:
    budget = settings.load("brief", BriefSettings, root).budget
    return None if budget is None else int(budget)
