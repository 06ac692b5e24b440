"""The one rule for finding a vocabulary's words in text.

Each answer depends on one token and the vocabulary alone, so it can be remembered.
_kernels/text/spelling.pyx is the same rule for ASCII.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from fastvec._checks import warn
from fastvec._kernels.text import WordRows, pack_words
from fastvec.errors import OptionError

MAX_TOKEN_CHARACTERS = 5_000_000  # To be taken apart here, at some microseconds a part.
_PLAIN = str.maketrans("‘’“”", "''\"\"", "\N{SOFT HYPHEN}\N{WORD JOINER}")
_TURKISH = str.maketrans("İI", "iı")
_LONGEST_TURKISH = 100
_INSIDE_WORDS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}\N{SOFT HYPHEN}\N{WORD JOINER}"
_JOINERS = "-'’._&"  # As in e-mail, don't, U.S., New_York and AT&T.
# The characters that may stay before and after a word's letters, most first: .NET, C++, U.S., $5, 5%.
_MARGINS = ((1, 2), (1, 1), (0, 2), (0, 1), (1, 0), (0, 0))
_CLITIC = re.compile(r"(?ai:n['’]t|['’](?:s|re|ve|ll|d|m))\Z")
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)+")
_CORE = re.compile("a(?:.*[am])?")
_BETWEEN_BREAKS, _BETWEEN_JOINERS = re.compile("[^,]+|,"), re.compile("[^-]+|-")


class _Kinds(dict[int, str]):
    """For `str.translate`: "a" is a letter or digit, "m" only continues a word, "-" may join two, "," breaks."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        category = unicodedata.category(char)[0]
        if category in "LN":
            kind = "a"
        elif category == "M" or char in _INSIDE_WORDS:
            kind = "m"
        else:
            kind = "-" if char in _JOINERS else ","
        return self.setdefault(code, kind)


_KINDS = _Kinds()


def is_word(token: str) -> bool:
    """Whether a token has a letter or a digit."""
    return token[:1].isalnum() or "a" in token.translate(_KINDS)


def _plain(word: str) -> str:
    return unicodedata.normalize("NFC", word.translate(_PLAIN))


class Spelling:
    """Finds words among `words`, which are distinct and most frequent first. `packed` spares packing them again."""

    def __init__(self, words: Sequence[str], packed: bytes | None = None) -> None:
        self.words = words
        self.rows = WordRows(pack_words(words) if packed is None else packed + bytes(8), len(words))

    def __contains__(self, word: object) -> bool:
        """Whether it has a row just as it is written."""
        return isinstance(word, str) and self.rows.find(word) >= 0

    def find(self, word: str) -> int:
        """The row of the first that is known, or -1: the word as written, with plain quotes and accents, and with
        `_` for spaces; those in lower case; in any other case; in Turkish lower case.
        """
        exact = self.rows.find
        if (row := exact(word)) >= 0:
            return row
        forms = [word]
        if not word.isascii() and _plain(word) != word:
            forms.append(_plain(word))
        if " " in word:
            forms += [form.replace(" ", "_") for form in forms]
        for form in (*forms[1:], *map(str.lower, forms)):
            if (row := exact(form)) >= 0:
                return row
        for form in forms:
            row = exact(form, True) if form.isascii() else self._other_cases.get(form.lower(), -1)
            if row >= 0:
                return row
        if len(word) <= _LONGEST_TURKISH and ("I" in forms[-1] or "İ" in forms[-1]):
            for form in forms:
                if (row := exact(form.translate(_TURKISH).lower())) >= 0:
                    return row
        return -1

    def respell(self, word: str) -> str | None:
        """The vocabulary's form of a word."""
        return self.words[row] if (row := self.find(word)) >= 0 else None

    def split(self, token: str) -> list[str]:
        """Parts that, joined, are the token again: it stays whole if it is known, and else comes apart by steps."""
        if token.isalpha() or self.find(token) >= 0:
            return [token]
        if len(token) > MAX_TOKEN_CHARACTERS:
            raise OptionError(
                f"a text has {len(token):,} characters without white space, from {token[:20]!r} on, and the limit is "
                f"{MAX_TOKEN_CHARACTERS:,}; put spaces or line ends in it, or pass a function as tokenizer"
            )
        kinds = token.translate(_KINDS)
        if not (core := _CORE.search(kinds)):
            return list(token)
        start, end = core.span()
        for before, after in _MARGINS:
            first, stop = start - before, end + after
            if first >= 0 and stop <= len(token) and stop - first < len(token) and self.find(token[first:stop]) >= 0:
                return [*token[:first], token[first:stop], *token[stop:]]
        return [*token[:start], *self._split_core(token[start:end], kinds[start:end]), *token[end:]]

    def _split_core(self, core: str, kinds: str) -> list[str]:
        if _NUMBER.fullmatch(core):
            return [core]
        if "," in kinds:
            parts = (core[slice(*part.span())] for part in _BETWEEN_BREAKS.finditer(kinds))
            return [word for part in parts for word in self.split(part)]
        clitic = _CLITIC.search(core, max(1, len(core) - 3))
        ending = []
        if clitic and kinds[clitic.start() - 1] != "-" and self.find(clitic[0]) >= 0:
            core, kinds = core[: clitic.start()], kinds[: clitic.start()]
            ending = [clitic[0]]
            if self.find(core) >= 0:
                return [core, *ending]
        return [core[slice(*part.span())] for part in _BETWEEN_JOINERS.finditer(kinds)] + ending

    @cached_property
    def _other_cases(self) -> dict[str, int]:
        """The first row for each lower case, with composed accents, of the words beyond ASCII that are not so."""
        rows = self.rows.beyond_ascii[::-1]
        known = self.words[:] if 20 * len(rows) > len(self.words) else self.words  # Decoding all at once is quicker.
        words = list(map(known.__getitem__, rows))
        keys = map(str.lower, map(partial(unicodedata.normalize, "NFC"), words))
        return {key: row for key, word, row in zip(keys, words, rows, strict=True) if key != word}


def warn_of_merged_words(spelling: Spelling, words: Iterable[str]) -> None:
    """For words that are meant to differ, such as those of a rated pair."""
    first: dict[int, str] = {}
    for word in words:
        if (row := spelling.find(word)) >= 0 and first.setdefault(row, word) != word:
            message = f"{first[row]!r} and {word!r} count as one word, {spelling.words[row]!r}, and get its vector"
            warn(message)
            return
