"""Exceptions and warnings. Each error is also the built-in that callers would expect."""

from collections.abc import Iterable

__all__ = [
    "CorpusError",
    "DatasetError",
    "FastvecError",
    "FastvecWarning",
    "FileError",
    "FormatError",
    "MissingExtraError",
    "MissingFileError",
    "MissingWordsWarning",
    "OptionError",
    "OutOfMemoryError",
    "TrainingError",
    "UnknownWordError",
]


class FastvecError(Exception):
    """The base of every error that fastvec raises on purpose."""


class OptionError(FastvecError, ValueError):
    """An option or argument is out of range, or not available in this combination."""


class CorpusError(FastvecError, ValueError):
    """The training data cannot be read, or holds nothing to learn from."""


class FormatError(FastvecError, ValueError):
    """A file is damaged, or is not what it should be."""


class TrainingError(FastvecError, RuntimeError):
    """Training diverged, or a model was used before it was trained."""


class OutOfMemoryError(OptionError, MemoryError):
    """The options ask for more memory than this machine has."""


class FileError(FastvecError, OSError):
    """A file cannot be opened or written, as on a full disk."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class DatasetError(FastvecError, OSError):
    """A named data set or model is not cached and cannot be fetched."""


class MissingExtraError(FastvecError, ImportError):
    """An optional dependency is not installed."""


class UnknownWordError(FastvecError, KeyError):
    """A word is not in the vocabulary; `suggestions` holds near spellings."""

    def __init__(self, word: str, suggestions: Iterable[str] = ()) -> None:
        self.word = word
        self.suggestions = list(suggestions)
        super().__init__(word, self.suggestions)

    def __str__(self) -> str:
        hint = f"; did you mean {', '.join(map(repr, self.suggestions))}?" if self.suggestions else ""
        return f"{self.word!r} is not in the vocabulary{hint}"


class FastvecWarning(UserWarning):
    """The base of every warning that fastvec gives."""


class MissingWordsWarning(FastvecWarning):
    """Listed words were skipped because the vocabulary lacks them; `words` holds them all."""

    def __init__(self, message: str, words: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.words = list(words)
