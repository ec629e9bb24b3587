"""A first `usage`: the counts alone, from transcripts that the log has not read, on every core."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from satchel.base.progress import Progress
from satchel.base.project import Project, find_project
from satchel.gauge.cost.quota import latest
from satchel.gauge.cost.tally import Tally, quarters
from satchel.harnesses import records, registry
from satchel.harnesses.transcript import Transcript
from satchel.history.ingest import READING, catch_up, file_stamp, is_sound
from satchel.history.projects import project_folder, unread_by_log
from satchel.history.sessions import expire, open_log
from satchel.log.derived import Derived
from satchel.log.events import Event, Quota, Usage
from satchel.log.store import Log
from satchel.log.tables import cursors

WORTH_SKIMMING = 30 << 20  # bytes. Less is simply read into the log.
_BATCH = 4  # sessions

Tallies = dict[tuple[str, str], Tally]  # by the harness and its id for the session


def visit_spending(only: Project | None, visit: Callable[[Log, Path, list[Tally]], None], progress: Progress) -> None:
    """As `visit_projects`, but with tallies for the sessions that are too many to read now."""
    kept: dict[Path | None, Tallies] = {}

    def stamps(log: Log) -> dict[str, str]:
        kept[log.path] = _unread(log, _load(log))
        return cursors.stamps(log) | {
            path: one for tally in kept[log.path].values() for path, one in tally.stamps.items()
        }

    logs = unread_by_log(only, stamps)
    fresh = _skim_all(_worth_skimming(logs), progress)
    for path, transcripts in logs.items():
        with open_log(path) as log:
            store, tallies = Derived(log, "usage", READING), kept.get(path, {})
            for done, transcript in enumerate(transcripts, 1):
                if transcript in fresh:
                    tallies[transcript.harness, transcript.session] = fresh[transcript]
                else:
                    progress("Reading transcripts", done, len(transcripts))
                    catch_up(log, transcript)
            unread = list(_unread(log, tallies).values())
            if not fresh.keys().isdisjoint(transcripts):
                store.save("tallies", msgspec.msgpack.encode(unread))
            expire(log)
            folder = only.root if only else project_folder(log) or (unread and find_project(unread[0].cwd).main_root)
            if folder:
                visit(log, folder, unread)


def _load(log: Log) -> Tallies:
    with suppress(msgspec.DecodeError):
        found = msgspec.msgpack.decode(Derived(log, "usage", READING).load("tallies") or b"", type=list[Tally])
        return {(tally.harness, tally.session): tally for tally in found}
    return {}


def _unread(log: Log, tallies: Tallies) -> Tallies:
    read = {(session.harness, session.native_id) for session in log.every_session()} if tallies else set()
    return {key: tally for key, tally in tallies.items() if key not in read}


def _worth_skimming(logs: Mapping[Path, list[Transcript]]) -> list[Transcript]:
    """The sessions of which the log has nothing, if there are enough. Only the log knows what to leave forgotten."""
    found, size = [], 0
    for path, transcripts in logs.items():
        if transcripts:
            with open_log(path) as log:
                for one in () if log.horizon else transcripts:
                    if one.layout == "lines" and not log.session(one.harness, one.session):
                        with suppress(OSError):
                            size += one.path.stat().st_size
                            found.append(one)
    return found if size >= WORTH_SKIMMING else []


def _skim_all(transcripts: list[Transcript], progress: Progress) -> dict[Transcript, Tally]:
    if not transcripts:
        return {}
    from satchel.base.parallel import in_parallel

    found: list[Tally] = []
    for batch in in_parallel(_skim, [transcripts[at : at + _BATCH] for at in range(0, len(transcripts), _BATCH)]):
        found += msgspec.msgpack.decode(batch, type=list[Tally])
        progress("Reading transcripts", len(found), len(transcripts))
    return dict(zip(transcripts, found, strict=True))


def _skim(transcripts: list[Transcript]) -> bytes:
    found = []
    for one in transcripts:
        stamps: dict[str, str] = {}
        parts = [one, *registry.harness(one.harness).transcripts.subagents(one)]
        # As in the log, an event whose key comes again is replaced.
        last = {event.key: event for part in parts for event in _events(part, stamps)}
        requests = (event for event in last.values() if isinstance(event, Usage) and is_sound(event))
        quotas = (event for event in last.values() if isinstance(event, Quota) and is_sound(event))
        found.append(Tally(one.harness, one.session, one.cwd, stamps, quarters(requests), latest(quotas)))
    return msgspec.msgpack.encode(found)


def _events(transcript: Transcript, stamps: dict[str, str]) -> list[Event]:
    reader, events = registry.harness(transcript.harness).reader()(), list[Event]()
    with suppress(*records.DAMAGED), records.open_bytes(transcript.path) as file:
        stamps[str(transcript.path)] = file_stamp(transcript.path.stat())
        for record, _ in records.lines(file, reader.may_count):
            with suppress(*records.MALFORMED):
                events += [e for e in reader.skim(record, transcript) if isinstance(e, Usage | Quota)] if record else ()
    return events
