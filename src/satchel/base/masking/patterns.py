"""Where secrets are found. These are for RE2, which runs in linear time on any text."""

from typing import Literal

# sure: plain words count too. setting: so they do, unless the line is code. name: the value must look made up.
# loose: the name says little, so the value must look like a key. url: sure, and it ends at the host.
Place = Literal["sure", "setting", "name", "loose", "url"]

_BASE64 = "[A-Za-z0-9+/=]"
_BREAK = r"(?:[\s+>\"',]|\\[nr]|\d+[→\t|:])"  # between a key's lines, as code, diffs and numbered listings show them
# Secrets that are known by their own form. Each pattern's one group is the secret.
SHAPES = [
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
    r"://([0-9a-f]{32,})@",
    r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})",
]

_PASSWORD = r"(?:(?i:passw(?:or)?d|passphrase)|_(?i:pass|pwd?)|\b(?:pass|pwd?)|Pass|Pwd)"
_KEY = r"(?:api|access|secret|private|account|auth|encryption|signing|master)[_ -]?key(?:_base)?"
_NAME = rf"(?:{_PASSWORD}|(?i:secret|token|credentials?|{_KEY}))"
_QUOTE = r"\\?[\"']"
_TYPE = r"(?: ?: ?&?(?i:(?:secret)?str(?:ing)?)| string|\[\])?"
_IS = r"(?:[ \t]*(?::=|=>|[?:]?=|: )|:)[ \t]*"
_NEXT_LINE = r"(?:\r?\n|\\n)[ \t+-]*(?:\d+[→\t|:] *)?"  # also in a diff or a numbered listing

# What stands before a secret. Each pattern's one group is the first character of the value.
PLACES: list[tuple[str, Place]] = [
    (r"://[^\s:/@\"'`]*:(\S)", "url"),
    (rf"(?i:authorization)(?:{_QUOTE})?\s?[:=]\s?(?:{_QUOTE})?(?i:bearer|basic|token) (\w)[\w.+/~=-]{{11}}", "sure"),
    (r"\b(?:mysql(?:dump)? (?:[^\n|;&]* )?-p|sshpass -p ?)(\S)", "sure"),
    (r"(?:\bcurl (?:[^\n|;&]* )?(?:-u|--user) \S[^\s:]*:)(\S)", "sure"),
    (rf"(?:(?i:<password>)|\brequirepass |\bENV \w*{_PASSWORD} +)([^\s<])", "sure"),
    (r"(?m:^)[\w.*-]+:(?:\d{4,5}|\*):[a-z*][\w-]*:[a-z*][\w.-]*:([^\s:])", "name"),  # .pgpass
    (rf"(?i:\bpassword[ (]|\bidentified (?:with \w+ )?by )[NE]?({_QUOTE})", "name"),  # SQL
    (rf"{_NAME}(?:{_QUOTE})?,?(?:{_NEXT_LINE}| )[\"']?(?i:value)[\"']?{_IS}(\S)", "name"),
    (rf"(?:(?:{_PASSWORD}|SECRET|SECRET_KEY)=|(?:PASSWORD|SECRET): +)([^\s|>])", "setting"),
    (rf"{_NAME}(?:{_QUOTE})?:(?: [|>][+-]?)?{_NEXT_LINE}([^\s\"'-])", "loose"),  # YAML's value on the next line
    (rf"{_NAME}(?:{_QUOTE})?\]?{_TYPE}{_IS}(\S)", "name"),
    (rf"(?:{_NAME}(?: is:?|{_QUOTE},)|(?:--[a-z-]*(?:password|token|secret|api-key)|\bpassword))[ \t]+(\S)", "name"),
    (rf"(?:{_NAME}\(|(?:auth ?= ?|Auth|login)\({_QUOTE}[^\s\"']+{_QUOTE}, ?)({_QUOTE})", "name"),
    (rf"(?:(?i:password|secret)\w+|[A-Z]_KEY|\"auth|-key-data)(?:{_QUOTE})?(?:,|{_IS}) ?(\S)", "loose"),
    (r"(?:\bBearer |[?&](?:key|sig|X-Amz-Signature)=|Cookie: .*(?i:session\w*|sid)=)(\S)", "loose"),
]
