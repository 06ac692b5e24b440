"""Finding listed words in a vocabulary, and naming those it lacks."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from fastvec._checks import check_words
from fastvec._linalg import Floats, Ids
from fastvec._text import warn_of_merged_words
from fastvec.errors import OptionError
from fastvec.vectors import Vectors, check_vectors, name_some, table_of, warn_of_skipped

Words = Iterable[str]
Tuples = Iterable[Sequence[str]] | Sequence[str]
NamedGroups = Mapping[str, Iterable[str]]
Runs = Vectors | Sequence[Vectors]


def as_words(name: str, words: object) -> tuple[str, ...]:
    """A list of words, or one word, as a tuple."""
    return tuple(check_words(name, [words] if isinstance(words, str) else words))


def as_tuples(name: str, tuples: object) -> tuple[tuple[str, ...], ...]:
    """A list of word tuples, or one tuple, as tuples of two or more words."""
    expected = f"{name} must be a list of word tuples, such as [('she', 'he')]"
    if isinstance(tuples, str | Mapping) or not isinstance(tuples, Iterable):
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


def as_named_groups(name: str, groups: object) -> dict[str, tuple[str, ...]]:
    """Two or more lists of words, of any lengths, by name."""
    if not isinstance(groups, Mapping) or len(groups) < 2 or not all(isinstance(key, str) for key in groups):
        example = "{'female': ['she', 'her'], 'male': ['he']}"
        raise OptionError(f"{name} must name two or more lists of words, such as {example}, not {groups!r:.80}")
    named = {key: as_words(f"{key!r} of {name}", words) for key, words in groups.items()}
    for key, words in named.items():
        if not words:
            raise OptionError(f"{key!r} of {name} is empty; list its words")
    return named


def as_runs(name: str, vectors: object) -> list[Vectors]:
    """Vectors, or a list of them from several training runs."""
    runs: list[Any] = list(vectors) if isinstance(vectors, list | tuple) else [vectors]
    if not runs:
        raise OptionError(f"{name} is an empty list; give the vectors of at least one run")
    for run in runs:
        check_vectors(run, name)
    return runs


class Lookup:
    """Turns lists into ids. As a context manager, it ends with one warning that names every missing word.

    A word that one of the `other_runs` lacks is missing too.
    """

    def __init__(self, vectors: Vectors, *other_runs: Vectors) -> None:
        check_vectors(vectors)
        self.vectors = vectors
        self._spelling = table_of(vectors).vocabulary.spelling
        self._other_runs = other_runs
        self.missing: dict[str, None] = {}
        self._compared: dict[str, None] = {}

    def __enter__(self) -> "Lookup":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is not None:
            return
        warn_of_merged_words(self._spelling, self._compared)
        if self.missing:
            words = list(self.missing)
            count = "1 listed word is" if len(words) == 1 else f"{len(words):,} listed words are"
            warn_of_skipped(f"{count} not in the vocabulary", words)

    def spelling(self, word: str) -> str | None:
        found = self._spelling.respell(word)
        if found is None or any(table_of(run).vocabulary.spelling.find(word) < 0 for run in self._other_runs):
            self.missing[word] = None
            return None
        return found

    def distinct(self, words: Iterable[str]) -> tuple[str, ...]:
        """Without the words that find the same row as an earlier one, as "Rose" and "rose" may."""
        first: dict[str, str] = {}
        for word in words:
            first.setdefault(self._spelling.respell(word) or word, word)
        return tuple(first.values())

    def words(self, name: str, words: Words, *, required: bool = True) -> Ids:
        listed = as_words(name, words)
        found = [form for form in map(self.spelling, listed) if form is not None]
        if required and not found:
            raise self._emptied(name, listed, "word")
        if required:
            self._compared.update(dict.fromkeys(listed))
        return self.vectors.ids(found)

    def rows(self, name: str, words: Sequence[str], *, required: bool = True) -> list[Floats]:
        """For each run, the rows of the words that all have."""
        ids = self.words(name, words, required=required)
        known = [word for word in words if word not in self.missing]
        others = (run.matrix[Lookup(run).words(name, known, required=False)] for run in self._other_runs)
        return [self.vectors.matrix[ids], *others]

    def tuples(self, name: str, tuples: Tuples, *, required: bool = True) -> list[Ids]:
        """The ids of each tuple whose words are all known."""
        listed = as_tuples(name, tuples)
        for item in listed:
            warn_of_merged_words(self._spelling, item)
        spelled = [[form for form in map(self.spelling, item) if form is not None] for item in listed]
        found = [
            self.vectors.ids(forms) for forms, item in zip(spelled, listed, strict=True) if len(forms) == len(item)
        ]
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
