"""Words and their ids."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, product
from typing import Any, NoReturn

from fastvec._text import Spelling
from fastvec.errors import MissingWordsWarning, UnknownWordError

# Building the table of ids costs more than this many searches through the words.
_SEARCHES_BEFORE_TABLE = 6
_LONGEST_MISSPELLING = 40
_NAMED_IN_MESSAGE = 25
_PREFIX = re.compile(r".*[/:](?=.)|[a-z]{2,3}_(?=.)|[^\w\s]+(?=\w)|Ġ(?=.)")
_SUFFIX = re.compile(r"(?<=.)(?:[_|/#%.:-][\w$]+(?:\.\d+)?|</w>)$")


def name_some(words: Sequence[str]) -> str:
    more = len(words) - _NAMED_IN_MESSAGE
    named = ", ".join(f"{word!r:.80}" for word in words[:_NAMED_IN_MESSAGE])
    return f"{named} and {more:,} more" if more > 0 else named


def warn_of_skipped(reason: str, words: list[str], stacklevel: int) -> None:
    """The message names the first few words, and `.words` all. `stacklevel` counts from the caller."""
    message = f"{reason}, so skipped: {name_some(words)}"
    warnings.warn(MissingWordsWarning(message, words), stacklevel=stacklevel + 1)


class FrozenWords(list[str]):
    """A list that refuses to change, since its order is that of the matrix."""

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("the words of Vectors cannot be changed; make a copy with list(vectors.words)")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)


class Vocabulary:
    """Distinct words in order. The list and the table are built on demand, so that a first answer needs neither."""

    def __init__(self, words: Sequence[str]) -> None:
        self.sequence = FrozenWords(words) if isinstance(words, list) else words
        self._table: dict[str, int] | None = None
        self._spelling: Spelling | None = None
        self._searches = 0

    @property
    def words(self) -> list[str]:
        words = self.sequence
        if not isinstance(words, FrozenWords):
            words = self.sequence = FrozenWords(words)
        return words

    @property
    def table(self) -> dict[str, int]:
        if self._table is None:
            self._table = dict(zip(self.words, range(len(self.sequence)), strict=True))
        return self._table

    @property
    def spelling(self) -> Spelling:
        if self._spelling is None:
            packed = getattr(self.sequence, "packed", None)  # A native file's words need no decoding.
            self._spelling = Spelling(self.sequence, None if packed is None else packed.tobytes())
        return self._spelling

    def find(self, word: str) -> int | None:
        if self._table is not None or self._searches >= _SEARCHES_BEFORE_TABLE:
            return self.table.get(word)
        self._searches += 1
        try:
            return self.sequence.index(word)
        except ValueError:
            return None

    def unknown(self, word: str) -> UnknownWordError:
        """The error for a missing word, with up to three near ones: cases and longer keys, then single edits."""
        lower = word.lower()
        near = self._known([lower, word.title(), word.upper(), word.strip(), "_".join(word.split())])
        near += self._decorated(word)
        if len(word) <= _LONGEST_MISSPELLING:
            near += self._known(edit for form in {word, lower} for edit in _single_edits(form, self._alphabet))
        return UnknownWordError(word, list(dict.fromkeys(near))[:3])

    def _decorated(self, word: str) -> list[str]:
        """Keys that hold the word between marks such as those of the first keys: /c/en/cat, cat_NOUN, cat|NOUN."""
        forms = {form for cased in (word, word.lower()) for form in (cased, cased.replace(" ", "_"))}
        before, after = self._affixes
        return self._known(map("".join, chain(product(before, forms), product(forms, after))))

    @cached_property
    def _affixes(self) -> tuple[set[str], set[str]]:
        sample = [*self.words[:1000], *self.words[:: len(self.words) // 4000 + 1]]
        before = {match[0] for word in sample if (match := _PREFIX.match(word[:40]))}
        return before, {match[0] for word in sample if (match := _SUFFIX.search(word[-40:]))}

    def _known(self, words: Iterable[str]) -> list[str]:
        return sorted(self.table.keys() & words, key=self.table.__getitem__)

    @cached_property
    def _alphabet(self) -> list[str]:
        return [letter for letter, _ in Counter("".join(self.words[:5000])).most_common(64)]


def _single_edits(word: str, alphabet: list[str]) -> Iterable[str]:
    for cut in range(len(word) + 1):
        head, tail, rest = word[:cut], word[cut:], word[cut + 1 :]
        yield head + rest
        yield head + rest[:1] + tail[:1] + rest[1:]
        for letter in alphabet:
            yield head + letter + tail
            yield head + letter + rest
