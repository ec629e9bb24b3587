"""What Claude Code loads."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from satchel.base import markdown
from satchel.base.project import find_project
from satchel.harnesses.instructions.files import (
    Fault,
    InstructionFile,
    Place,
    existing,
    home,
    json_value,
    matcher,
    read,
    setting,
    unique,
    walk,
    whole,
)
from satchel.harnesses.instructions.imports import Syntax, with_imports

FILE = "CLAUDE.md"
SIGNS = ("CLAUDE.md", "CLAUDE.local.md", ".claude")
SKILLS = ".claude/skills"
OWN = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
FALLBACK = ("AGENTS.md", ".claude/AGENTS.md")
MEMORY_LINES = 200
MEMORY_CHARACTERS = 25_000
IMPORTS = Syntax(
    pattern=r"(?:^|[\s*])@((?:[\w.~/])(?:\\ |[^\s*`\0])*)",
    depth=4,
    outside="outside the start folder, so it loads only once you approve that",
    sent=lambda text: markdown.without_comments(markdown.front_matter(text)[1]),
    name=lambda written: written.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)"),
)


def load(place: Place) -> list[InstructionFile]:
    user = _user_folder()
    above = [*reversed(place.folder.parents), place.folder]
    # One file of its own, in any folder above the start, and it reads AGENTS.md nowhere.
    own = {folder: [path for path in existing(folder, OWN) if path != user / FILE] for folder in above}
    excludes = tuple(_setting(place, "claudeMdExcludes"))
    files = []
    for file in [*map(whole, existing(user, [FILE])), *rules(user, place.folder)]:
        files += with_imports(file, IMPORTS, None)
    for folder in [*above, *place.below]:
        paths = own.get(folder, existing(folder, OWN)) or ([] if any(own.values()) else existing(folder, FALLBACK))
        for file in [*map(whole, paths), *rules(folder / ".claude", folder)]:
            late = replace(file, when="on_read", base=folder, survives=False)
            if excludes and matcher(excludes)(file.path.as_posix()):
                files.append(replace(file, when="never", note="named in claudeMdExcludes"))
            else:
                files += with_imports(file if folder in above else late, IMPORTS, place.folder)
    if _setting(place, "autoMemoryEnabled")[:1] != ["false"]:
        files += _memory_index(place.root)
    for folder in [user, *(folder / ".claude" for folder in place.chain)]:
        files += _skills(folder)
    for folder in place.below:
        listed = (skill for skill in _skills(folder / ".claude") if skill.when == "always")
        files += [replace(skill, when="on_read", base=folder, survives=False) for skill in listed]
    return unique([*files, *_plugin_skills(place)])


def rules(config: Path, base: Path) -> Iterator[InstructionFile]:
    """The rules in a `.claude` folder, whose `paths` are relative to `base`."""
    for path in walk(config / "rules", "*.md"):
        text = read(path)
        paths = markdown.front_matter(text)[0].get("paths", [])
        patterns = tuple(pattern for value in paths for pattern in markdown.split_commas(value))
        rule = InstructionFile(path, IMPORTS.sent(text), "rule")
        scoped = replace(rule, when="on_read", base=base, patterns=patterns, survives=False)
        yield scoped if set(patterns) - {"**"} else rule


def memory_folder(root: Path) -> Path:
    """Where it keeps the notes that it writes by itself. A repository's worktrees share them."""
    if moved := setting(_user_folder() / "settings.json", "autoMemoryDirectory"):
        return Path(os.path.expanduser(moved[0]))  # noqa: PTH111 (it never raises)
    git_dir = find_project(root).git_dir
    main = git_dir.parent if git_dir and git_dir.name == ".git" else root
    return _user_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(main)) / "memory"


def _user_folder() -> Path:
    return home("CLAUDE_CONFIG_DIR", ".claude")


def _setting(place: Place, *keys: str) -> list[str]:
    """A setting's values, the one that wins first."""
    personal = [folder / ".claude/settings.local.json" for folder in (place.root, place.folder)]
    files = [*personal, place.folder / ".claude/settings.json", _user_folder() / "settings.json"]
    return [value for path in files for value in setting(path, *keys)]


def _memory_index(root: Path) -> Iterator[InstructionFile]:
    for path in existing(memory_folder(root), ["MEMORY.md"]):
        text = read(path).rstrip()
        kept = text.split("\n")[:MEMORY_LINES]
        cap = f"{MEMORY_LINES} lines"
        if len("\n".join(kept)) > MEMORY_CHARACTERS:
            kept, cap = text[: MEMORY_CHARACTERS + 1].split("\n")[:-1], f"{MEMORY_CHARACTERS:,} characters"
        index = InstructionFile(path, "\n".join(kept), "memory")
        if lost := text.count("\n") + 1 - len(kept):
            index.note = f"cut at line {len(kept) + 1}"
            last = f"the last {lost} lines" if lost > 1 else "the last line"
            message = f"Claude Code reads only the first {cap}: {last}, from here on, will not load"
            index.faults = (Fault(path, len(kept) + 1, "cap", message),)
        yield index


def _plugin_skills(place: Place) -> Iterator[InstructionFile]:
    installed = json_value(_user_folder() / "plugins/installed_plugins.json", "plugins")
    for name, copies in installed.items() if isinstance(installed, dict) else ():
        if _setting(place, "enabledPlugins", name)[:1] == ["true"] and isinstance(copies, list):
            folders = [str(copy["installPath"]) for copy in copies if isinstance(copy, dict) and "installPath" in copy]
            for skill in _skills(Path(folders[-1])) if folders else ():
                text = skill.text.replace("- ", f"- {name.partition('@')[0]}:", 1)
                yield replace(skill, kind="plugin", text=text)


def _skills(config: Path) -> Iterator[InstructionFile]:
    """Skills and commands, which share one list. Without a description, the first line stands for one."""
    for path in [*sorted(config.glob("skills/*/SKILL.md")), *walk(config / "commands", "*.md")]:
        fields, body = markdown.front_matter(read(path))
        name = path.parent.name if path.name == "SKILL.md" else path.stem
        description = " ".join(fields.get("description", [])) or body.strip().partition("\n")[0].lstrip("# ")
        skill = InstructionFile(path, f"- {name}: {description}", "skill", name=name, description=description)
        hidden = fields.get("disable-model-invocation") == ["true"]
        yield replace(skill, text="", when="never", note="only you can call it") if hidden else skill
