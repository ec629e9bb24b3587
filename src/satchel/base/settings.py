"""Optional settings: `satchel.toml` in the project, over the one in the user's config folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import msgspec

from satchel.base.errors import SatchelError
from satchel.base.project import satchel_folder
from satchel.base.text import read_text

SECTIONS = ("log", "brief", "prices", "windows", "memory", "recall", "agent", "tasks")
MAX_BYTES = 256 << 10

T = TypeVar("T")


def load(section: str, shape: type[T], root: Path | None) -> T:
    """One section as a typed record. With no `root` only the user's own file counts, never a repository's."""
    values: dict[str, Any] = {}
    for path in dict.fromkeys([file(None), file(root)]):
        table = read(path).get(section, {})
        check(path, section, table, shape)
        values |= table
    return msgspec.convert(values, shape, strict=False)


def file(root: Path | None) -> Path:
    """A project's settings, or the user's own."""
    return (root or satchel_folder("config")) / "satchel.toml"


def exist(root: Path) -> bool:
    """Whether the user or the project has any."""
    return file(None).exists() or file(root).exists()


def check(path: Path, section: str, table: dict[str, Any], shape: Any) -> None:
    if not table:
        return
    _check_names(path, section, table, shape)
    try:
        msgspec.convert(table, shape, strict=False)
    except msgspec.ValidationError as error:
        raise SatchelError(f"{path}: {str(error).replace('`$', f'`{section}')}. Correct that setting.") from error


def read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_BYTES:
        raise SatchelError(f"{path} is over {MAX_BYTES >> 10} KiB, which no settings need. Check that file.")
    import tomllib

    try:
        tables = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise SatchelError(f"{path} is not valid TOML: {error}. Correct it or remove it.") from error
    _reject_unknown(path, tables, SECTIONS, "")
    if loose := [name for name, table in tables.items() if not isinstance(table, dict)]:
        raise SatchelError(f"{path}: {loose[0]} is a section. Write it as [{loose[0]}], with its settings below.")
    return tables


def _check_names(path: Path, name: str, value: object, shape: Any) -> None:
    """Look for unknown keys at every depth, as in [prices.MODEL] and [[tasks.github]]."""
    inner = get_args(shape)
    if isinstance(value, list) and inner:
        for item in value:
            _check_names(path, name, item, inner[0])
    elif isinstance(value, dict) and (inner or hasattr(shape, "__struct_fields__")):
        fields = dict.fromkeys(value, inner[-1]) if inner else get_type_hints(shape)
        _reject_unknown(path, value, tuple(fields), f"{name}.")
        for key, item in value.items():
            _check_names(path, f"{name}.{key}", item, fields[key])


def _reject_unknown(path: Path, names: Iterable[str], known: tuple[str, ...], prefix: str) -> None:
    for name in names:
        if name not in known:
            from difflib import get_close_matches

            near = get_close_matches(name.lower(), known, n=1)
            hint = f"Did you mean {prefix}{near[0]}?" if near else f"Choose from {', '.join(known)}."
            raise SatchelError(f"{path}: there is no setting {prefix}{name}. {hint}")
