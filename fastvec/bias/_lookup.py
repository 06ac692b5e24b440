"""Finding listed words in a vocabulary, and naming those it lacks."""

import warnings
from collections.abc import Iterable, Sequence, Set

import numpy as np

from fastvec._checks import check_words
from fastvec._text import warn_of_merged_words
from fastvec.errors import MissingWordsWarning, OptionError
from fastvec.vectors import Ids, Vectors, check_vectors

Words = Iterable[str]
Tuples = Iterable[Sequence[str]] | Sequence[str]

_NAMED_IN_MESSAGE = 25


def as_words(name: str, words: object) -> tuple[str, ...]:
    """A list of words, or one word, as a tuple."""
    return tuple(check_words(name, [words] if isinstance(words, str) else words))


def as_tuples(name: str, tuples: object) -> tuple[tuple[str, ...], ...]:
    """A list of word tuples, or one tuple, as tuples of two or more words."""
    expected = f"{name} must be a list of word tuples, such as [('she', 'he')]"
    if isinstance(tuples, str) or not isinstance(tuples, Iterable):
        raise OptionError(f"{expected}, not {tuples!r}")
    listed = list(tuples)
    if listed and all(isinstance(item, str) for item in listed):
        listed = [tuples if isinstance(tuples, Set) else listed]
    if any(isinstance(item, Set) for item in listed):
        raise OptionError(f"{expected}; a set has no order to tell the groups apart")
    result = tuple(as_words(f"each of {name}", item) for item in listed)
    for item in result:
        if len(item) < 2:
            raise OptionError(f"{expected}, but {list(item)} has fewer than two words")
    return result


def name_some(words: Sequence[str]) -> str:
    more = len(words) - _NAMED_IN_MESSAGE
    return ", ".join(map(repr, words[:_NAMED_IN_MESSAGE])) + (f" and {more:,} more" if more > 0 else "")


class Lookup:
    """Turns lists into ids. As a context manager, it ends with one warning that names every missing word."""

    def __init__(self, vectors: Vectors) -> None:
        check_vectors(vectors)
        self.vectors = vectors
        self.missing: dict[str, None] = {}
        self._compared: dict[str, None] = {}

    def __enter__(self) -> "Lookup":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            warn_of_merged_words(self.vectors._vocabulary.spelling, self._compared)
        if self.missing and failure is None:
            words = list(self.missing)
            count = "1 listed word is" if len(words) == 1 else f"{len(words):,} listed words are"
            message = f"{count} not in the vocabulary, so skipped: {name_some(words)}"
            warnings.warn(MissingWordsWarning(message, words), stacklevel=3)

    def spelling(self, word: str) -> str | None:
        found = self.vectors._vocabulary.spelling.respell(word)
        if found is None:
            self.missing[word] = None
        return found

    def ids(self, spellings: Iterable[str]) -> Ids:
        return np.asarray(self.vectors.ids(list(spellings)), np.int64)

    def words(self, name: str, words: Words, *, required: bool = True) -> Ids:
        listed = as_words(name, words)
        found = [form for form in map(self.spelling, listed) if form is not None]
        if required and not found:
            raise self._emptied(name, listed, "word")
        if required:
            self._compared.update(dict.fromkeys(listed))
        return self.ids(found)

    def tuples(self, name: str, tuples: Tuples, *, required: bool = True) -> list[Ids]:
        """The ids of each tuple whose words are all known."""
        listed = as_tuples(name, tuples)
        for item in listed:
            warn_of_merged_words(self.vectors._vocabulary.spelling, item)
        spelled = [[form for form in map(self.spelling, item) if form is not None] for item in listed]
        found = [self.ids(forms) for forms, item in zip(spelled, listed, strict=True) if len(forms) == len(item)]
        if required and not found:
            raise self._emptied(name, [word for item in listed for word in item], "whole tuple")
        return found

    def _emptied(self, name: str, listed: Sequence[str], unit: str) -> OptionError:
        if not listed:
            return OptionError(f"{name} is empty; list at least one {unit}")
        absent = [word for word in dict.fromkeys(listed) if word in self.missing]
        return OptionError(
            f"no {unit} of {name} is in the vocabulary, which lacks {name_some(absent)}; list words that it has"
        )
