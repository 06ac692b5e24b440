"""Texts to the means of their word vectors."""

import reprlib
import unicodedata
from collections.abc import Callable, Iterable
from itertools import chain, islice, repeat

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.pooling import sum_rows
from fastvec.corpus._tokenizers import Tokenizer, resolve_tokenizer
from fastvec.errors import OptionError
from fastvec.formats._contents import Extras
from fastvec.vectors._arguments import check_words
from fastvec.vectors._compose import compose

Text = str | Iterable[str]

_TEXTS_AT_ONCE = 1024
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


class _ForeignWords(dict[str, list[str]]):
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
        return next(filter(self._table.__contains__, (word.lower(), plain, plain.lower())), word)

    def __missing__(self, run: str) -> list[str]:
        parts = [part for part in run.translate(_JOINERS_TO_SPACES).split() if any(map(str.isalnum, part))]
        compounds = map(self.spelling, (run, run.strip(_JOINERS)) if len(parts) > 1 else ())
        known = [compound for compound in compounds if compound in self._table]
        return self.setdefault(run, known[:1] or list(map(self.spelling, parts)))


def _splitter(tokenizer: Tokenizer | None, table: dict[str, int], extras: Extras) -> Callable[[Text], list[str]]:
    foreign = _ForeignWords(table)
    chosen = extras.tokenizer if tokenizer is None else tokenizer
    tokenize = foreign.split if chosen is None else resolve_tokenizer(chosen)

    def finish(tokens: list[str], respell: bool) -> list[str]:
        if extras.phrases is not None:
            tokens = extras.phrases.join(tokens)
        return list(map(foreign.spelling, tokens)) if respell and extras.tokenizer is None else tokens

    def split(text: Text) -> list[str]:
        if not isinstance(text, str):
            return finish(check_words("a list of tokens", text), True)
        text = text.removeprefix("\N{BYTE ORDER MARK}")
        if extras.phrases is None:
            return finish(tokenize(text), chosen is not None)
        # As in training, no phrase spans two lines.
        return [token for line in text.split("\n") for token in finish(tokenize(line), chosen is not None)]

    return split


def _pool(
    token_lists: list[list[str]], table: dict[str, int], matrix: NDArray[np.float32], extras: Extras
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    tokens = list(chain.from_iterable(token_lists))
    offsets = np.cumsum([0, *map(len, token_lists)], dtype=np.int64)
    ids = np.fromiter(map(table.get, tokens, repeat(-1)), np.int64, len(tokens))
    sums, absent = sum_rows(matrix, ids, offsets), ids < 0
    if extras.subwords is not None and absent.any():
        unseen: dict[str, int] = {}
        unseen_ids = np.full_like(ids, -1)
        unseen_ids[absent] = [unseen.setdefault(tokens[i], len(unseen)) for i in np.flatnonzero(absent)]
        composed = compose(list(unseen), extras, matrix.shape[1])
        sums += sum_rows(composed, unseen_ids, offsets)
        absent &= np.count_nonzero(composed, axis=1)[unseen_ids] == 0
    missing = np.diff(np.searchsorted(np.flatnonzero(absent), offsets)).astype(np.int64)
    return (sums / np.maximum(np.diff(offsets) - missing, 1)[:, None]).astype(np.float32), missing


def embed(
    texts: Iterable[Text],
    tokenizer: Tokenizer | None,
    table: dict[str, int],
    matrix: NDArray[np.float32],
    extras: Extras,
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Each text's mean vector, and how many of its words had none."""
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise OptionError(f"texts must be a list of texts, not {reprlib.repr(texts)}; for one text, write [text]")
    if hasattr(texts, "columns"):  # Iterating over a data frame gives the names of its columns.
        raise OptionError("texts must be one column of a table, not the whole table")
    numbered, results = enumerate(texts), []
    while True:
        split, token_lists = _splitter(tokenizer, table, extras), []
        for number, text in islice(numbered, _TEXTS_AT_ONCE):
            if not isinstance(text, str) and (isinstance(text, bytes) or not isinstance(text, Iterable)):
                raise OptionError(f"text {number} must be a str or a list of tokens, not {reprlib.repr(text)}")
            token_lists.append(split(text))
        results.append(_pool(token_lists, table, matrix, extras))
        if len(token_lists) < _TEXTS_AT_ONCE:
            means, missing = zip(*results, strict=True)
            return np.concatenate(means), np.concatenate(missing)
