"""Changing text wherever a log holds it: to mask it by newer rules, or to forget a secret."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from satchel.base import masking
from satchel.log import database, rows
from satchel.log.forget import for_good
from satchel.log.store import Log

_PAGE = 500
_NO_TEXT = ("meta", "sessions", "requests", "quarters")


def remask(log: Log) -> None:
    """Apply rules that are newer than the log. Each page is a transaction, so a hook never waits long."""
    if log.is_masked or not log.writable:
        return
    if rewrite(log, masking.mask) or log.get("remasking"):
        with for_good(log):
            log.set("remasking", None)
    log.set("masking", masking.VERSION)
    log.is_masked = True


def rewrite(log: Log, change: rows.Rewrite, holding: Sequence[str] = (), *, dry: bool = False) -> int:
    """How many rows change. With `holding`, only rows that have one of those texts are looked at."""
    count = 0
    for table, keys, columns in _tables(log):
        assigned, place = ", ".join(f"{name} = ?" for name in columns), " AND ".join(f"{key} = ?" for key in keys)
        for page in _pages(log, table, keys, columns, holding):
            for row in page:
                old = list(row[len(keys) :])
                if (new := [_changed(name, value, change) for name, value in zip(columns, old, strict=True)]) == old:
                    continue
                count += 1
                if not dry:
                    with log.transaction():
                        if not holding:
                            log.set("remasking", 1)  # if this is cut short, the next try must still clear the copies
                        unchanged = "".join(f" AND {name} IS ?" for name in columns)
                        update = f"UPDATE {table} SET {assigned} WHERE {place}{unchanged}"
                        log.db.execute(update, [*new, *row])
    return count


def _tables(log: Log) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each table's keys and columns of text. They are looked up, so that a new table cannot be overlooked."""
    for table in database.tables(log.db):
        found = log.db.execute("SELECT name, type, pk FROM pragma_table_info(?) ORDER BY pk", [table]).fetchall()
        columns = [name for name, kind, key in found if kind == "TEXT" and not key and name not in rows.FIXED]
        if columns and table not in _NO_TEXT:
            yield table, [name for name, _, key in found if key] or ["rowid"], columns


def _pages(log: Log, table: str, keys: list[str], columns: list[str], holding: Sequence[str]) -> Iterator[list[Any]]:
    forms = list({form for text in holding for form in (text, *(_in_json(text, a) for a in (True, False)))})
    holds = " OR ".join(f"instr({name}, ?)" for name in columns for _ in forms) or "1"
    order, after = ", ".join(keys), [-1] * len(keys)  # every key is a number from 0 up, or text, which sorts later
    query = f"""SELECT {order}, {", ".join(columns)} FROM {table}
        WHERE ({order}) > ({", ".join("?" * len(keys))}) AND ({holds}) ORDER BY {order} LIMIT {_PAGE}"""
    while page := log.db.execute(query, [*after, *forms * len(columns)]).fetchall():
        yield page
        after = page[-1][: len(keys)]


def _in_json(text: str, only_ascii: bool) -> str:
    return json.dumps(text, ensure_ascii=only_ascii)[1:-1]


def _changed(column: str, value: Any, change: rows.Rewrite) -> Any:
    if not isinstance(value, str):
        return value
    if column not in ("text", "title") and value.startswith(("{", "[")):
        try:
            old = json.loads(value)
        except ValueError:
            return change(value)
        new = rows.changed(old, change)
        return value if new == old else json.dumps(new, ensure_ascii=False, separators=(",", ":"))
    return change(value)
