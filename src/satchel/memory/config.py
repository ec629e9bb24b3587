"""The section [memory] of the settings."""

from msgspec import Struct

from satchel.harnesses.registry import titles


class Settings(Struct):
    harnesses: list[str] | None = None
    """Those that the project uses. By default, those whose own files are at its root."""
    ignore: list[str] = []
    """Instruction files not to check, as in .gitignore."""

    def __post_init__(self) -> None:
        if unknown := set(self.harnesses or ()) - (known := titles("instructions")).keys():
            raise ValueError(f"harnesses has {min(unknown)!r}, which is none of {', '.join(known)}")
