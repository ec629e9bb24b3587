"""Words for FTS5, whose tokenizer splits neither camelCase nor scripts that are written without spaces."""

import re

# Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul, where particles join their word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
_UNSPACED += "\U00020000-\U0003ffff"
_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"


def parts(text: str) -> str:
    """The words that hide others, split up. Unspaced text becomes single characters, and is sought as a phrase."""
    words = (word for word in dict.fromkeys(text.split()) if not (word.isascii() and word[1:] == word[1:].lower()))
    return " ".join(pieces for word in words if (pieces := _split(word)) != word)


def expression(term: str) -> str:
    """What finds a word or a phrase, whole or in parts. Quoted, since a user's text must never be read as syntax."""
    forms = dict.fromkeys([term, _split(term)])
    return "(" + " OR ".join('"' + form.replace('"', '""') + '"' for form in forms) + ")"


def _split(word: str) -> str:
    word = re.sub(_HUMP, " ", word)
    return word if word.isascii() else re.sub(f"[{_UNSPACED}]", r" \g<0> ", word)
