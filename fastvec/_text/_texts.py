"""The texts that callers pass: lists, NumPy arrays, pandas and Arrow columns and tables, files, and generators."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastvec._checks import check_words, warn
from fastvec._text._files import read_texts
from fastvec.errors import OptionError

Text = str | Iterable[str]

_TEXTS_AT_ONCE = 1 << 15
_CHARACTERS_AT_ONCE = 1 << 24
_CELLS_AT_ONCE = 1 << 10


def is_table(source: object) -> bool:
    """Whether it is a data frame or an Arrow table, which gives no rows when iterated over."""
    return hasattr(source, "columns")


def is_column(source: object) -> bool:
    """Whether it is a column of Arrow's or of a data frame."""
    return hasattr(source, "to_pylist") or hasattr(source, "to_list")


def column_of(table: Any, name: str | None, option: str, error: type[Exception]) -> Any:
    """The column of a data frame or an Arrow table that the option called `option` names."""
    names = list(getattr(table, "column_names", table.columns))
    if names.count(name) != 1:
        listed = ", ".join(f"{each!r:.30}" for each in names[:20])
        raise error(f"the table needs one column {name!r}, but has {listed or 'none'}; name one with {option}=")
    return table[name]


def cells_of(column: Any) -> Iterator[Any]:
    """A column's values as Python's own, a few at a time."""
    if not hasattr(column, "to_pylist"):
        yield from column
        return
    for start in range(0, len(column), _CELLS_AT_ONCE):
        yield from column[start : start + _CELLS_AT_ONCE].to_pylist()


def text_batches(
    texts: Any, error: type[Exception] = OptionError, text_column: str | None = "text"
) -> Iterator[list[str | list[str]]]:
    """At least one list of texts, each a str or a list of tokens. Only a batch of a generator is held at once."""
    if type(texts) is not list:
        texts = _column(texts, error, text_column)
    if isinstance(texts, list | tuple):
        yield _checked(list(texts), error)
        return
    batch: list[Any] = []
    done = size = 0
    for text in texts:
        batch.append(text if isinstance(text, str) else _tokens(text, done + len(batch), error))
        size += len(batch[-1])
        if size >= _CHARACTERS_AT_ONCE or len(batch) == _TEXTS_AT_ONCE:
            yield batch
            batch, done, size = [], done + len(batch), 0
    yield batch


def _column(texts: Any, error: type[Exception], text_column: str | None) -> Any:
    if isinstance(texts, os.PathLike):
        return (text for batch in read_texts(texts, _TEXTS_AT_ONCE, text_column=text_column) for text in batch)
    if is_table(texts):
        texts = column_of(texts, text_column, "text_column", error)
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable) or getattr(texts, "ndim", 1) == 0:
        cure = "for one text, write [text], and for a file, pathlib.Path(name)"
        raise error(f"texts must be a list of texts, not {reprlib.repr(texts)}; {cure}")
    if isinstance(texts, Mapping):
        raise error("texts must be a list of texts, not a dict, whose keys would be read; pass its values")
    if isinstance(texts, np.ndarray) and texts.ndim == 2:
        if texts.shape[1] == 1:
            return [row[0] for row in texts.tolist()]
        sizes = [len(cell.split()) for cell in texts[:100].flat if isinstance(cell, str)]
        if max(sizes, default=0) > 3 or sum(sizes) > 1.5 * len(sizes):  # Tokens are words, and a few phrases.
            raise error(f"texts has {texts.shape[1]} columns of text; pass one column, or join them into one")
    for convert in ("to_pylist", "tolist", "to_list"):
        if hasattr(texts, convert):
            return getattr(texts, convert)()
    return texts


def _checked(texts: list[Any], error: type[Exception]) -> list[str | list[str]]:
    if set(map(type, texts)) <= {str}:
        return texts
    return [text if isinstance(text, str) else _tokens(text, i, error) for i, text in enumerate(texts)]


def _tokens(text: Any, number: int, error: type[Exception]) -> list[str]:
    if isinstance(text, bytes | bytearray | Mapping) or not isinstance(text, Iterable):
        found = f"texts[{number}] is {reprlib.repr(text)}"
        raise error(f"text {number} must be a str or a list of tokens, but {found}; use '' for no text")
    try:
        tokens = check_words(f"the tokens of text {number}", text)
    except OptionError as cause:
        raise error(str(cause)) from None
    if number == 0 and len(tokens) == 1 and len(tokens[0].split(None, 3)) > 2:
        message = f"text 0 is a list, so {tokens[0]!r:.40} counts as one token; pass each text as a str, not in a list"
        warn(message)
    return tokens
