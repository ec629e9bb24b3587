"""Hiding secrets. A name such as `password` is no proof of one, so the value must look the part too."""

from functools import cache
from typing import Any

MASK = "[masked secret]"

_BASE64 = "[A-Za-z0-9+/=]"
_BREAK = r"(?:[\s+>\"',]|\\[nr]|\d+[→\t|:])"  # between a key's lines, as code, diffs and numbered listings show them
# Each alternative has one group, which holds the secret. RE2 runs in linear time on any text.
_SHAPES = [
    rf"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:{_BREAK}|[\w-]+: [^\n]*)*"
    rf"({_BASE64}{{24,}}(?:{_BREAK}+{_BASE64}{{16,}})*(?:{_BREAK}+{_BASE64}+)?)",
    r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
    r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}|glpat-[\w-]{20,})",
    r"\b(sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{16}[\w-]{16,})",
    r"\b([sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,})",
    r"\b(xox[abeprs]-[A-Za-z0-9-]{16,}|xapp-\d-[A-Za-z0-9-]{16,})",
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{30,})",
    r"\b(AIza[\w-]{35}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{20,})",
    r"\b((?:(?:npm|hf|gsk|lin_api|lin_oauth|ntn|dop_v1|shpat|sbp|r8|glsa)_|pplx-|hvs\.|AGE-SECRET-KEY-)[A-Za-z0-9]{30}\w*)",
    r"\b(dapi[0-9a-f]{32}|tskey-\w+-[\w-]{30,}|\d{8,10}:AA[\w-]{33}|secret_[A-Za-z0-9]{43}|ATTA[A-Za-z0-9]{60,})",
    r"\b(pypi-AgE[\w-]{40,}|xai-[A-Za-z0-9]{40,}|SG\.[\w-]{20,}\.[\w-]{30,})",
    r"\b(django-insecure-[^\s\"']{20,})",
    r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})",
]
_NAME = r"(?:password|passwd|passphrase|secret|token|(?:api|access|secret|private|account)[_ -]?key(?:_base)?)"
_QUOTE = r"\\?[\"']"
_BARE = r"[^\s\"'`\\,;&]"
# These find a value by its surroundings, and `_is_literal` then judges it. Here it may be plain words.
_SURE_PLACES = [
    rf"\b[A-Z0-9_]*(?:PASSWORD|PASSWD|_PASS|_PWD|SECRET|SECRET_KEY)=(?:{_QUOTE})?([^\s\"'`\\]{{4,}})",
    r"(?m:^)[ \t+-]*[A-Z0-9_]+_(?:PASSWORD|SECRET): +[\"']?([^\s\"'`\\]{4,})[\"']?\r?(?m:$)",
    r"://[^\s:/@\"'`]*:([^\s/@\"'`]{3,})@",
    rf"(?i:authorization)(?:{_QUOTE})?\s?[:=]\s?(?:{_QUOTE})?(?i:bearer|basic|token) ([\w.+/~=-]{{12,}})",
    r"\bmysql(?:dump)? (?:[^\n|;&]* )?-p([^\s\"'`\\]{4,})",
    r"\bcurl (?:[^\n|;&]* )?(?:-u|--user) [\"']?[^\s:]+:([^\s\"'`\\]{4,})",
    r"<password>([^\s<]{4,})</",
]
# And here it must look random.
_PLACES = [
    rf"(?i:{_NAME})(?:{_QUOTE})?\]?(?:: str)?[ \t]*(?::=|=>|[:=])[ \t]*{_QUOTE}([^\s\"'\\]{{8,}}){_QUOTE}",
    rf"(?i:{_NAME})(?:[ \t]*=[ \t]*|: +| is:? )({_BARE}{{8,}})",
    rf"(?:--[a-z-]*(?:password|token|secret|api-key)|login \S+ password) ({_BARE}{{8,}})",
    rf"(?:[A-Z]_KEY[:=] ?|[A-Z]_KEY = |_(?:KEY|TOKEN|SECRET){_QUOTE}, |\"auth\": |-key-data: )[\"']?({_BASE64}{{24,}})",
    r"(?:\bBearer |[?&](?:key|sig|X-Amz-Signature)=|Cookie: .*(?i:session\w*|sid)=)([\w.+/%=-]{24,})",
    r"://([0-9a-f]{32,})@",
]
_PLACEHOLDERS = ("example", "your", "xxx", "***", "...", "redacted", "placeholder", "masked", "dummy", "changeme")
_NO_VALUES = ("password", "passwd", "pass", "secret", "token", "none", "true", "false", "null", "string", "secretstr")


@cache
def _pattern() -> Any:
    import re2

    return re2.compile("|".join([*_SHAPES, *_SURE_PLACES, *_PLACES]).encode())


def _is_literal(value: str, *, by_name: bool) -> bool:
    """Tell a secret from code, a variable, a path or a placeholder in the same place."""
    if value[0] in "$<{[(%~!" or any(word in value.lower() for word in _PLACEHOLDERS):
        return False
    if any(mark in value for mark in ("(", "[", "{", "://")) or value.startswith(("self.", "process.env", "settings.")):
        return False
    if len(value) >= 20 and 0.3 < sum(map(str.isupper, value)) / len(value) < 0.7 and "Key" not in value:
        return True  # no name or path mixes its cases so evenly
    if value[0] == "/" or by_name:
        return value[0] != "/" and value.lower() not in _NO_VALUES
    words = value.rstrip(".:)}]").replace("-", "_").replace(".", "_").split("_")
    is_name = all(word.rstrip("0123456789").isalpha() or word.isdigit() or not word for word in words)
    digits = sum(map(str.isdigit, value))
    is_type = "Key" in value and value.replace(".", "").isidentifier()  # Ed25519PrivateKey
    # As in curve25519_set_secret. A password made of words has its digits apart, or at its end.
    is_symbol = is_name and value.count("_") > 1 and words[-1].isalpha() and not any(map(str.isdigit, words))
    return digits > (2 if is_name else 0) and not (value.isdigit() or is_type or is_symbol)


def find_secrets(data: bytes) -> list[tuple[int, int]]:
    """The byte spans of the secrets in UTF-8 text."""
    if not _pattern().search(data):
        return []
    spans = []
    for match in _pattern().finditer(data):
        group = match.lastindex
        value = match.group(group).decode("utf-8", "replace")
        if group <= len(_SHAPES) or _is_literal(value, by_name=group <= len(_SHAPES) + len(_SURE_PLACES)):
            spans.append(match.span(group))
        elif len(value) > 20:  # a vendor's key may sit inside a value that was passed over
            start = match.start(group)
            spans += [(start + low, start + high) for low, high in find_secrets(match.group(group)[:2000])]
    return spans


def mask(text: str) -> str:
    """Replace each secret with MASK. Line numbers stay as they were."""
    if len(text) < 12:
        return text
    data = text.encode("utf-8", "replace")
    spans = find_secrets(data)
    if not spans:
        return text
    parts, position = [], 0
    for start, end in spans:
        parts += [data[position:start], MASK.encode(), b"\n" * data.count(b"\n", start, end)]
        position = end
    return b"".join([*parts, data[position:]]).decode("utf-8", "replace")
