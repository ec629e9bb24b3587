"""Looking a value up in a harness's settings, which are TOML, or JSON that may have comments."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from satchel.base import paths
from satchel.base.errors import SatchelError
from satchel.base.text import read_text


def setting(path: Path, *keys: str) -> Any:
    """None if it is not set. A file that cannot be parsed is an error."""
    if not path.is_file():
        return None
    with naming(path):
        return value_in(read_text(path), keys, is_toml=path.suffix == ".toml")


def by_folder(table: object, folder: Path) -> list[Any]:
    """A table's values under every spelling of a folder. Some harnesses keep it in lower case."""
    return [value for name, value in table.items() if paths.same(name, folder)] if isinstance(table, dict) else []


def value_in(text: str, keys: Iterable[str], *, is_toml: bool) -> Any:
    """The parsers are imported late, since every hook loads this module and few read a setting."""
    if not is_toml:
        from satchel.harnesses.settings import jsonc

        return jsonc.get(text, list(keys))
    import tomllib

    value: Any = tomllib.loads(text)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first_setting(paths: Iterable[Path], *keys: str) -> Any:
    """From the first file that sets it. One that cannot be read is skipped, as the harness would skip it."""
    for path in paths:
        with suppress(SatchelError, OSError):
            if (value := setting(path, *keys)) is not None:
                return value
    return None


def names(paths: Iterable[Path], *keys: str) -> list[str]:
    """A setting that is a name or a list of names, from all of these files."""
    values = (first_setting([path], *keys) for path in paths)
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if isinstance(item, str) and item]


def amount(value: object) -> float:
    """A positive number, which a variable gives as text, or else 0."""
    with suppress(ValueError):
        return number if 0 < (number := float(str(value))) < 1e12 else 0
    return 0


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn a parser's complaint into an error that names the file."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise SatchelError(f"{path} cannot be used: {cause}. Nothing was changed; correct it and try again.") from error
