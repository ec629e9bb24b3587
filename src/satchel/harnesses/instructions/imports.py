"""Following `@path` imports."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from satchel.base import markdown
from satchel.harnesses.instructions.files import Fault, InstructionFile, existing, read, real, walk

_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".zip")


class Syntax(Struct, frozen=True):
    """How one harness reads imports."""

    pattern: str  # its group is the path
    depth: int
    outside: str  # what becomes of an import from outside the allowed folder
    sent: Callable[[str], str] = str  # the part of a file that the model gets, on the same lines
    name: Callable[[str], str] = str  # the file that a written path stands for


# The most lenient syntax, and so what a writer may have meant.
IMPORTS = Syntax(
    pattern=r"(?:^|[\s*])@((?:[\w.~/])(?:\\ |[^\s*`\0])*)",
    depth=4,
    outside="outside the start folder, so it loads only once you approve that",
    sent=lambda text: markdown.without_comments(markdown.front_matter(text)[1]),
    name=lambda written: written.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)"),
)


def rules(config: Path, base: Path) -> Iterator[InstructionFile]:
    """The rules in a settings folder, whose `paths` are relative to `base`."""
    for path in walk(config / "rules", "*.md"):
        text = read(path)
        paths = markdown.front_matter(text)[0].get("paths", [])
        patterns = tuple(pattern for value in paths for pattern in markdown.split_commas(value))
        rule = InstructionFile(path, IMPORTS.sent(text), "rule")
        scoped = replace(rule, when="on_read", base=base, patterns=patterns, survives=False)
        yield scoped if set(patterns) - {"**"} else rule


def with_imports(file: InstructionFile, syntax: Syntax, within: Path | None) -> list[InstructionFile]:
    """A file and all that it imports, each with its faults. Imports count only inside `within`, if that is given."""
    found: dict[Path, InstructionFile] = {}

    def follow(current: InstructionFile, trail: list[Path]) -> None:
        found[real(current.path)] = current
        for written, line in _written(current.text, syntax).items():
            target = Path(os.path.normpath(real(current.path).parent / os.path.expanduser(syntax.name(written))))  # noqa: PTH111
            child = replace(file, path=target, kind="import", text="", faults=())
            fault = ""
            if not existing(target.parent, [target.name]):
                fault = _why_missing(target, written)
            elif real(target) in trail:
                fault = f"closes a circle: {' -> '.join(path.name for path in [*trail, target])}"
            elif real(target) in found or target.suffix.lower() in _NOT_TEXT:
                continue
            elif len(trail) > syntax.depth:
                fault = f"is not followed, since imports go only {syntax.depth} deep"
            elif within and not real(target).is_relative_to(within):
                found[real(target)] = replace(child, when="never", note=syntax.outside)
            else:
                follow(replace(child, text=syntax.sent(read(target))), [*trail, real(target)])
            if fault:
                current.faults += (Fault(current.path, line, "import", f"the import @{written} {fault}"),)

    follow(replace(file, text=syntax.sent(file.text)), [real(file.path)])
    return list(found.values())


def _written(text: str, syntax: Syntax) -> dict[str, int]:
    """Each imported path, and the first line that names it."""
    found: dict[str, int] = {}
    for line in markdown.lines(text):
        if line.fence is None and "@" in line.text:
            for path in re.findall(syntax.pattern, re.sub(markdown.CODE_SPAN, "`", line.text)):
                found.setdefault(path, line.number)
    return found


def _why_missing(target: Path, written: str) -> str:
    """Empty for what was never meant as an import: a person's handle, a package, a decorator, a folder."""
    bare = target.name.rstrip(".,;:!?)*")
    if bare != target.name and existing(target.parent, [bare]):
        return "fails, because the punctuation after it is read as part of the name"
    is_path = written.startswith(("./", "../", "~/")) or re.search(r"\.(mdx?|mdc|txt|rst|json|ya?ml|toml)$", bare)
    # Files in a home folder, and `.local` ones, differ from person to person, and may be absent on purpose.
    personal = written.startswith("~") or ".local." in bare
    return "names no file" if is_path and not personal and not os.path.isdir(target) else ""  # noqa: PTH112
