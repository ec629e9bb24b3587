"""Instructions that a harness loads only when a file under them is read, and that a compaction can therefore drop."""

from pathlib import Path

from satchel.base.masking import mask
from satchel.base.text import one_line
from satchel.brief.facts import Facts
from satchel.brief.layout import Section, indented, item
from satchel.harnesses import registry
from satchel.hooks.live import Live
from satchel.log.events import Call, Notice

RULE_CHARACTERS = 600


def rules_section(live: Live, facts: Facts, folder: Path) -> Section:
    texts = _loaded_on_the_way(live, facts)
    hooks = registry.harness(live.session.harness).hooks
    if hooks and (rules := hooks().unrecorded_rules) and (folder / rules).is_dir():
        from satchel.harnesses.instructions.loading import scoped_rules

        for rule in scoped_rules(folder, [*facts.reads, *facts.changes]):
            texts[facts.relative(str(rule.path))] = mask(rule.text)
    named = {f"- {one_line(path, 200)}": indented(text, RULE_CHARACTERS) for path, text in texts.items()}
    items = [item(10, name, (4, f"{name}\n{text}".rstrip())) for name, text in named.items()]
    return Section("Rules for paths that this work touched (read them again before editing there)", items, "rule files")


def _loaded_on_the_way(live: Live, facts: Facts) -> dict[str, str]:
    """The project's files that first came after a tool call. Those sent from the start return by themselves."""
    first_call = next(live.log.events(live.session, [Call], texts=()), None)
    numbers: dict[str, list[int]] = {}
    for notice in live.log.events(live.session, [Notice], texts=()):
        if isinstance(notice, Notice) and notice.source == "instructions" and not notice.agent:
            numbers.setdefault(facts.relative(notice.path), []).append(notice.number)
    return {
        path: latest.text
        for path, seen in numbers.items()
        if first_call and seen[0] > first_call.number and "/" in path and not Path(path).is_absolute()
        if (latest := live.log.event(live.session, seen[-1]))
    }
