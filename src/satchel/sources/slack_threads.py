"""A Slack channel's messages as threads of plain text."""

import re
from collections.abc import Iterator

from msgspec import Struct

from satchel.log.tables.threads import Post, Thread

_PAUSE = 600  # seconds of silence that end a conversation outside threads
# Events that nobody said, and the log of edits, which `_edited` applies.
_NOISE = r"(channel|group)_\w+|(un)?pinned_item|bot_(add|remove)|reminder_add|tombstone|message_(changed|deleted)"


class Profile(Struct):
    real_name: str | None = None
    display_name: str | None = None
    name: str | None = None


class Attachment(Struct):
    """A file, a shared message, or a bot's card."""

    name: str | None = None
    title: str | None = None
    text: str | None = None
    fallback: str | None = None
    permalink: str | None = None


class SlackMessage(Struct):
    ts: str | float | None = None
    thread_ts: str | float | None = None
    subtype: str | None = None
    text: str | None = None
    user: str | None = None
    username: str | None = None
    user_profile: Profile | None = None
    bot_profile: Profile | None = None
    files: list[Attachment | None] | None = None
    attachments: list[Attachment | None] | None = None
    # In the log of edits, exports name the message by `original_ts`, and Slack's events by the other two.
    original_ts: str | float | None = None
    deleted_ts: str | float | None = None
    message: "SlackMessage | None" = None


def threads(channel: str, place: str, messages: list[SlackMessage], names: dict[str, str]) -> Iterator[Thread]:
    """`place` is such as "#billing", and `names` has those of people and channels by id."""
    for start, (kind, group) in _grouped(messages).items():
        posts = [post for message in group if (post := _post(channel, message, names)).text]
        if posts:
            yield Thread(f"{channel}/{start}", "", f"Slack {kind} in {place}", "", posts)


def _grouped(messages: list[SlackMessage]) -> dict[str, tuple[str, list[SlackMessage]]]:
    """By the time of their first message. An answer often follows its question with no thread, so those join too."""
    said = _edited([message for message in messages if re.fullmatch(r"[0-9]{1,11}(\.[0-9]+)?", str(message.ts))])
    parents = {str(message.thread_ts) for message in said.values() if message.thread_ts}
    groups: dict[str, tuple[str, list[SlackMessage]]] = {}
    start, last = "", 0.0
    for ts, message in sorted(said.items(), key=lambda item: float(item[0])):
        if message.thread_ts or ts in parents:
            groups.setdefault(str(message.thread_ts or ts), ("thread", []))[1].append(message)
        else:
            start, last = start if start and float(ts) - last < _PAUSE else ts, float(ts)
            groups.setdefault(start, ("conversation", []))[1].append(message)
    return groups


def _edited(messages: list[SlackMessage]) -> dict[str, SlackMessage]:
    """What was said, by its time, as its author left it."""
    said = {str(message.ts): message for message in messages if not re.fullmatch(_NOISE, message.subtype or "")}
    for edit in sorted(messages, key=lambda message: float(message.ts or 0)):
        if edit.subtype == "message_deleted":
            said.pop(str(edit.original_ts or edit.deleted_ts), None)
        elif edit.subtype == "message_changed":
            new = edit.message or edit
            if (old := said.get(str(edit.original_ts or new.ts))) and new.text is not None:
                old.text = new.text
    return said


def _post(channel: str, message: SlackMessage, names: dict[str, str]) -> Post:
    profile = message.user_profile or message.bot_profile or Profile()
    author = names.get(message.user or "") or profile.real_name or message.username or profile.name or message.user
    lines = [message.text or ""]
    for item in filter(None, [*(message.files or []), *(message.attachments or [])]):
        if words := " ".join(filter(None, [item.title or item.name, item.text, item.permalink])) or item.fallback:
            lines.append(f"[attached: {words}]")
    link = f"https://slack.com/archives/{channel}/p{str(message.ts).replace('.', '')}"
    if message.thread_ts not in (None, message.ts):
        link += f"?thread_ts={message.thread_ts}"
    return Post(author or "", float(message.ts or 0), link, _plain("\n".join(lines), names).strip())


def _plain(text: str, names: dict[str, str]) -> str:
    def spell(match: re.Match[str]) -> str:
        sign, target, label = match[1], match[2], (match[3] or "").lstrip("@#")
        if sign:
            return sign.replace("!", "@") + (names.get(target) or label or target)
        return f"{label} ({target})" if label and label not in target else target

    text = re.sub(r"<([@#!]|(?=\w+:))([^<>|]+)(?:\|([^<>]*))?>", spell, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")  # the only three that Slack escapes
