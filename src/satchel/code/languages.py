"""The languages that are parsed, and all that is particular to each."""

from msgspec import Struct


class Language(Struct, frozen=True):
    name: str
    suffixes: str
    grammar: str = ""  # the wheel's module and function, if they are not tree_sitter_NAME.language
    queries: str = ""  # the files in syntax/queries, if there are more than NAME.scm
    family: str = ""  # languages of one family use each other's names
    imports_files: bool = False  # a file sees nothing of its neighbours unless it imports them
    constructor: str = ""  # the method that naming a class calls


LANGUAGES = {
    language.name: language
    for language in (
        Language("python", "py pyi pyw", imports_files=True, constructor="__init__"),
        Language("javascript", "js jsx mjs cjs", "", "javascript ecmascript jsx", "javascript", True, "constructor"),
        Language(
            "typescript",
            "ts mts cts",
            "typescript.language_typescript",
            "javascript typescript",
            "javascript",
            True,
            "constructor",
        ),
        Language(
            "tsx", "tsx", "typescript.language_tsx", "javascript typescript jsx", "javascript", True, "constructor"
        ),
        Language("go", "go"),
        Language("rust", "rs"),
        Language("java", "java"),
        Language("c", "c h", family="c"),
        Language("cpp", "cc cpp cxx hh hpp hxx", queries="c cpp", family="c"),
        Language("c_sharp", "cs"),
        Language("ruby", "rb rake", constructor="initialize"),
        Language("php", "php", grammar="php.language_php", constructor="__construct"),
    )
}
_BY_SUFFIX = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes.split()}


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(suffix_of(path))
