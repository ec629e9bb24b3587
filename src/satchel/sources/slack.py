"""A Slack export's conversations. Only what a list names as public is read, unless more was asked for."""

import re
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from satchel.base.errors import SatchelError
from satchel.log.tables.threads import Source
from satchel.sources.mirror import Mirror
from satchel.sources.slack_export import LISTS, Export, ExportFile, folder_name, open_export
from satchel.sources.slack_threads import Profile, SlackMessage, threads

T = TypeVar("T")


class Person(Struct):
    id: str
    name: str | None = None
    real_name: str | None = None
    profile: Profile | None = None


class Channel(Struct):
    id: str
    name: str | None = None  # a direct message has none, and its folder is named by its id
    members: list[str] | None = None
    is_private: bool | None = None
    is_im: bool | None = None
    is_mpim: bool | None = None


def locate(location: str, root: Path) -> str:
    if not location:
        raise SatchelError("Name the export: satchel sources add slack export.zip")
    path = Path(location).expanduser().resolve()
    with open_export(path):
        return str(path)


def sync(mirror: Mirror, root: Path) -> None:
    path = Path(mirror.source.location)
    if not path.exists():  # a download is soon cleared away, which is no reason for every later sync to fail
        step = f"For a newer one: satchel sources add slack EXPORT --name {mirror.source.name}"
        mirror.changes.skipped.append(f"{path}: it is gone, and its threads are kept. {step}")
        return
    with open_export(path) as export:
        names = _names(export)
        channels = _channels(export, mirror.source, names)
        held: dict[str, set[str]] = {}
        for key in mirror.versions:
            held.setdefault(key.partition("/")[0], set()).add(key)
        # What is no longer wanted goes first, so that no later error keeps a private channel.
        for gone in (held.keys() | mirror.state.keys()) - channels.keys():
            mirror.state.pop(gone, None)
            mirror.save()
            mirror.drop(held.get(gone, ()))
        people = sha256(ascii(sorted(names.items())).encode()).hexdigest()
        for channel, (place, days) in channels.items():
            stamp = sha256(ascii([people, place, [(d.path.name, d.size, d.stamp) for d in days]]).encode()).hexdigest()
            if mirror.state.get(channel) == stamp:
                continue
            try:
                messages = [message for day in days for message in day.records(SlackMessage)]
            except SatchelError as error:  # a thread may span days, so the channel stays as it was
                mirror.changes.skipped.append(f"{place}: {error}")
                continue
            mirror.state.pop(channel, None)
            stale = held.get(channel, set())
            for thread in threads(channel, place, messages, names):
                mirror.put(thread)
                stale.discard(thread.key)
            mirror.drop(stale)
            mirror.state[channel] = stamp


def _channels(export: Export, source: Source, names: dict[str, str]) -> dict[str, tuple[str, list[ExportFile]]]:
    """Those to read, by id: the words for where each is, and its days."""
    found: dict[str, tuple[str, list[ExportFile]]] = {}
    for listing in LISTS:
        for folder, channel in _listed(export, listing, Channel):
            if listing in ("dms.json", "mpims.json") or channel.is_im or channel.is_mpim:
                people = ", ".join(names.get(member, member) for member in channel.members or [])
                wanted, place = source.direct_messages, f"direct messages of {people or channel.name or channel.id}"
            elif listing == "groups.json" or channel.is_private:
                wanted, place = source.private_channels, f"private #{channel.name}"
            else:
                wanted, place = True, f"#{channel.name}"
            days = export.get(folder_name(f"{folder}/{channel.name or channel.id}".removeprefix("/")), {})
            if wanted:  # each workspace that shares a channel may list it
                found.setdefault(channel.id, (place, []))[1].extend(days[name] for name in sorted(days))
    return found


def _names(export: Export) -> dict[str, str]:
    names = {channel.id: channel.name or "" for _, channel in _listed(export, "channels.json", Channel)}
    for _, person in _listed(export, "org_users.json", Person) + _listed(export, "users.json", Person):
        profile = person.profile or Profile()
        names[person.id] = person.real_name or profile.real_name or profile.display_name or person.name or person.id
    return names


def _listed(export: Export, name: str, shape: type[T]) -> list[tuple[str, T]]:
    """The entries of a list, each with the folder of its workspace."""
    tops = [folder for folder in sorted(export) if name in export[folder] and re.fullmatch("|teams/[^/]+", folder)]
    return [(folder, item) for folder in tops for item in export[folder][name].records(shape)]
