"""Finding the vocabulary's form of a word."""

import unicodedata
from collections.abc import Container
from itertools import chain

# These may lie inside a vocabulary's word: e-mail, don't, U.S., New_York, AT&T.
_JOINERS = "-'\N{RIGHT SINGLE QUOTATION MARK}._&"
_JOINERS_TO_SPACES = str.maketrans(_JOINERS, " " * len(_JOINERS))
_INSIDE_WORDS = _JOINERS + "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"


class _BreaksToSpaces(dict[int, int | None]):
    """A table for `str.translate` that keeps letters, numbers, marks and joiners, in any script."""

    def __missing__(self, code: int) -> int | None:
        kept = unicodedata.category(chr(code))[0] in "LNM" or chr(code) in _INSIDE_WORDS
        return self.setdefault(code, code if kept else ord(" "))


_BREAKS_TO_SPACES = _BreaksToSpaces({ord("\N{SOFT HYPHEN}"): None, ord("\N{WORD JOINER}"): None})


class ForeignWords(dict[str, list[str]]):
    """Splits text for vectors whose tokenizer is unknown, and remembers the words of each run of characters."""

    def __init__(self, table: dict[str, int]) -> None:
        self._table = table

    def split(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self.__getitem__, text.translate(_BREAKS_TO_SPACES).split())))

    def spelling(self, word: str) -> str:
        """The first known of: the exact form, lower case, and both with plain apostrophes and composed accents."""
        if word in self._table:
            return word
        plain = unicodedata.normalize("NFC", word).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        return find_spelling(self._table, word.lower(), plain, plain.lower()) or word

    def __missing__(self, run: str) -> list[str]:
        parts = [part for part in run.translate(_JOINERS_TO_SPACES).split() if any(map(str.isalnum, part))]
        compounds = map(self.spelling, (run, run.strip(_JOINERS)) if len(parts) > 1 else ())
        known = [compound for compound in compounds if compound in self._table]
        return self.setdefault(run, known[:1] or list(map(self.spelling, parts)))


def find_spelling(known: Container[str], *forms: str) -> str | None:
    return next(filter(known.__contains__, forms), None)
