"""The languages that are parsed, and all that is particular to each."""

import re

from msgspec import Struct


class Language(Struct, frozen=True):
    name: str
    suffixes: str
    family: str  # languages of one family use each other's names
    grammar: str = ""  # the wheel's module and function, if they are not tree_sitter_NAME.language
    queries: str = ""  # the files in syntax/queries, if they are not just NAME.scm
    programs: str = ""  # that a #! line may name
    constructor: str = ""  # the method that naming a class calls, if it is not named after the class

    @property
    def is_resolved(self) -> bool:
        """Whether scopes/ has a reader for it. In the others a use is matched by its name alone."""
        return self.family in ("python", "javascript", "go", "java", "rust")


def _script(name: str, suffixes: str, grammar: str, queries: str, programs: str = "") -> Language:
    return Language(name, suffixes, "javascript", grammar, f"javascript {queries}", programs, "constructor")


LANGUAGES = {
    language.name: language
    for language in (
        Language("python", "py pyi pyw ipynb", "python", programs="python uv", constructor="__init__"),
        _script("javascript", "js jsx mjs cjs", "", "ecmascript jsx", "node"),
        _script("typescript", "ts mts cts", "typescript.language_typescript", "typescript", "deno bun tsx ts-node"),
        _script("tsx", "tsx", "typescript.language_tsx", "typescript jsx"),
        _script("component", "vue svelte", "typescript.language_typescript", "typescript"),
        Language("go", "go", "go"),
        Language("rust", "rs", "rust"),
        Language("java", "java", "java"),
        Language("c", "c h", "c"),
        Language("cpp", "cc cpp cxx hh hpp hxx", "c", queries="c cpp"),
        Language("c_sharp", "cs", "c_sharp"),
        Language("ruby", "rb rake", "ruby", programs="ruby", constructor="initialize"),
        Language("php", "php", "php", grammar="php.language_php", programs="php", constructor="__construct"),
        Language("bash", "sh bash zsh bats", "bash", programs="sh bash zsh dash ksh bats"),
        Language("kotlin", "kt kts", "kotlin"),
        Language("swift", "swift", "swift", constructor="init"),
        Language("sql", "sql", "sql"),
        Language("lua", "lua", "lua", programs="lua luajit"),
        Language("hcl", "tf hcl", "hcl"),
    )
}
_BY_SUFFIX = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes.split()}
_CPP = r"""(?mx) ^[ \t]* (?: (?:enum[ ]+)?class[ ]+\w | (?:inline[ ]+)?namespace\b[\s\w:]{0,200}[{=] | template\s*<
    | using[ ]+\w[^;\n]*; | (?:public|private|protected): | virtual[ ] | struct[ ]+\w+[ ]*:[ ]*[A-Za-z]
    | \#[ ]*include[ ]*<[a-z_]+> ) | ^[^/*"\#\n]* \w::[\w~]"""


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def language_of(path: str, text: str = "") -> Language | None:
    """By the file's name, and by its text where that is given and the name leaves it open."""
    suffix = suffix_of(path)
    if suffix == "h" and text and re.search(_CPP, text):
        return LANGUAGES["cpp"]
    if suffix not in _BY_SUFFIX and text.startswith("#!"):
        words = {word.rstrip("0123456789.") for word in re.split(r"[\s/]", text[:200].partition("\n")[0])}
        return next((found for found in LANGUAGES.values() if words.intersection(found.programs.split())), None)
    return _BY_SUFFIX.get(suffix)
