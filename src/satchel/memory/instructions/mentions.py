"""What an instruction file names as if it existed: in code spans, links, shell blocks, drawn trees and plain prose."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from satchel.base import markdown
from satchel.harnesses.instructions.files import read

FILE = (
    r"[\w.-]*\w\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kts?|rb|php|cs|[ch]|cc|cpp|hpp|swift|scala|exs?|dart|lua|zig|sh|ps1|sql"
    r"|vue|svelte|astro|s?css|html|proto|graphql|prisma|tf|mdx?|rst|toml|ya?ml|json|ini|cfg)"
)
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "powershell", "pwsh")
_PLAIN_PATH = rf"(?<![^\s(*])(?:\./)?(?:[\w-]+/){{1,12}}{FILE}(?=[.,;:)*]*(?:\s|$))"
# A sentence with these speaks of what need not exist: an example, a thing to make, or one that is gone.
_HYPOTHETICAL = re.compile(
    r"(?i)\b(e\.g|for example|for instance|examples?:|such as|like|creat\w+|generat\w+|writ(?:es|ten) to|saved? to|"
    r"outputs?|new|named?|no longer|removed|deleted|renamed|formerly|previously|used to|legacy|deprecated|old|"
    r"there is no|instead of|rather than|if (?:\S+ ){0,4}(?:exists?|present)|optional\w*|"
    r"(?:not|never|don['’]t|avoid)(?! (?:hand-)?(?:edit|modif|touch|chang|delet|remov|bypass|skip|forget))|"
    r"planned|future|upstream|(?:git-?)?ignored)\b|❌"
)
_SAID_GONE = (
    r"(?i)[^.;]{0,40}\b(?:(?:was|were|been|is|are) (?:removed|deleted|renamed|replaced|moved|gone|generated|created)|"
    r"no longer|not exist|if (?:it |they )?(?:exists?|present))\b| *\((?:deleted|removed|deprecated|generated|optional)"
)
_AGAINST = r"(?i)\b(do not use|don['’]t use|never use|avoid|deprecated|removed|bad|wrong|incorrect|anti-?patterns?)\b"


class Mention(Struct, frozen=True):
    path: Path
    line: int
    text: str
    prose: str  # the line without its code
    form: Literal["span", "link", "shell", "tree", "plain"]


def mentions_in(path: Path) -> Iterator[Mention]:
    label = ""  # the heading or the line ending in a colon, which a list or a block continues
    for line in markdown.lines(markdown.without_comments(markdown.front_matter(read(path))[1])):
        if not line.text.strip() or len(line.text) > 5000:
            continue
        if line.fence is not None:
            if leaf := re.search(rf"[├└]─+ *({FILE})(?:$|\s)", line.text):
                if not _HYPOTHETICAL.search(label + line.text[leaf.end() :]):
                    yield Mention(path, line.number, leaf[1], "", "tree")
            elif line.fence in _SHELLS and not re.search(_AGAINST, label):
                yield Mention(path, line.number, re.sub(r"^\s*\$ |(^|\s)#.*", "", line.text).strip(), "", "shell")
            continue
        prose = re.sub(markdown.CODE_SPAN, lambda span: "`" * len(span[0]), line.text)
        if not re.match(r"\s|[-*+] |\d+\. ", prose):
            label = prose if prose.startswith("#") or prose.rstrip("* ").endswith(":") else ""
        for link in re.finditer(r"\]\(([^\s()`#?]+)[^()]*\)", prose):
            yield Mention(path, line.number, unquote(link[1]), prose, "link")
        if re.search(_AGAINST, label):
            continue
        for span in re.finditer(markdown.CODE_SPAN, line.text):
            if _is_asserted(prose, span):
                yield Mention(path, line.number, span[2].strip(), prose, "span")
        for plain in re.finditer(_PLAIN_PATH, prose):
            if _is_asserted(prose, plain):
                yield Mention(path, line.number, plain[0], prose, "plain")


def _is_asserted(prose: str, name: re.Match[str]) -> bool:
    before = re.split(r"(?<!e\.g)[.;!?] ", prose[max(name.start() - 300, 0) : name.start()])[-1]
    return not _HYPOTHETICAL.search(before) and not re.match(_SAID_GONE, prose[name.end() :])
