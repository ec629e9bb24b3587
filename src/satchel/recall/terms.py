"""Text as search terms. Code, conversations and queries go through the same steps."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from Stemmer import Stemmer

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Japanese, Chinese and Korean
_DOER = re.compile(r"(?<=....)(?:er|(?<=[st])or)s?$")
_BRITISH = re.compile(r"(?<=....)is(?=e[sdr]?$|ing$|ation)")
_english = Stemmer("english", 0).stemWord


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """One form for parse, parsing and parser, given in lower case. Code names the doer after the verb."""
    root: str = _english(_DOER.sub("ing", _BRITISH.sub("iz", word)))
    return _english(_DOER.sub("ing", root)) if _DOER.search(root) else root  # "rendered" must go as far as "render"


def stem_prefix(word: str) -> str:
    """The start that a word's forms share, for looking in text that is not stemmed."""
    root = stem(word) if word.isalpha() else word
    return root if word.startswith(root) else root[:-1]  # the stemmer writes the y of "copy" as i


@lru_cache(maxsize=200_000)
def _word_terms(word: bytes) -> tuple[str, ...]:
    text = word.decode("utf-8", "replace")
    if not text.isascii():
        return tuple(_foreign_terms(text))
    if len(text) > 80 or (text[0].isdigit() and len(text) > 6):  # data, such as a hash or a table of numbers
        return ()
    parts = _PART.findall(text)
    whole = ["".join(parts)] if len(parts) > 1 else []
    return tuple(stem(part.lower()) for part in ([] if text[0].isdigit() and whole else parts) + whole)


def _foreign_terms(text: str) -> Iterator[str]:
    for unspaced, word in re.findall(rf"([{_UNSPACED}]+)|([^\W{_UNSPACED}]+)", text):
        if unspaced:  # nothing marks where its words end, so every pair of characters counts as one
            yield from (unspaced[n : n + 2] for n in range(max(len(unspaced) - 1, 1)))
        elif word.isascii():
            yield from _word_terms(word.encode())
        else:
            yield from filter(None, word.casefold()[:80].split("_"))


def terms(text: str) -> list[str]:
    """`getUserName` gives get, user and name, and then the whole, which also matches `get_user_name`."""
    words = text.encode("utf-8", "replace").translate(_SEPARATORS).split()
    return list(chain.from_iterable(map(_word_terms, words)))
