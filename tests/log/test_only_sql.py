import re
from pathlib import Path

import satchel

SOURCE = Path(satchel.__file__).parent


def test_only_the_log_package_writes_sql_against_the_log():
    schema = "".join(path.read_text(encoding="utf-8") for path in SOURCE.glob("log/schema/*.sql"))
    tables = set(re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", schema))
    assert {"events", "sessions", "proposals"} < tables
    # Other databases have tables of their own, so a name counts only where the log's connection can be had.
    reaches = re.compile(r"\b(?:\w*log|copy)\.db\b(?![\"'`.-](?!\w+\())")
    names = re.compile(rf"\b(?:FROM|INTO|UPDATE|JOIN) (?:{'|'.join(tables - {'meta'})})\b")
    found = set()
    for path in SOURCE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        if reaches.search(text) or (names.search(text) and path.relative_to(SOURCE).parts[0] != "harnesses"):
            found.add(path.relative_to(SOURCE).parts[0])
    assert found == {"log"}
