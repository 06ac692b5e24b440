"""Texts to the means of their word vectors."""

import reprlib
from collections.abc import Callable, Iterable
from itertools import chain, islice, repeat

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import check_words
from fastvec._kernels.text import sum_rows
from fastvec._text import ForeignWords, Tokenizer, resolve_tokenizer
from fastvec.errors import OptionError
from fastvec.formats import Extras
from fastvec.vectors._compose import compose

Text = str | Iterable[str]

_TEXTS_AT_ONCE = 1024


def _splitter(tokenizer: Tokenizer | None, table: dict[str, int], extras: Extras) -> Callable[[Text], list[str]]:
    foreign = ForeignWords(table)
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
