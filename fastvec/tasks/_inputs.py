"""Checks of the vectors, texts and labels that callers pass."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec._text import text_batches
from fastvec.errors import CorpusError

Text = str | Iterable[str]
MAX_CLASSES = 1000


def as_list(name: str, values: object) -> list[Any]:
    if isinstance(values, str | bytes | os.PathLike | Mapping) or not isinstance(values, Iterable):
        raise CorpusError(f"{name} must be a list, not a single {type(values).__name__}")
    if hasattr(values, "columns"):  # Iterating over a data frame gives the names of its columns.
        raise CorpusError(f"{name} must be one column of a table, not the whole table")
    if isinstance(values, set | frozenset):
        raise CorpusError(f"{name} must be a list, not a set, which has no order")
    return list(values)


def as_tokens(name: str, tokens: object) -> list[str]:
    found = as_list(name, tokens)
    for token in found:
        if not isinstance(token, str):
            raise CorpusError(f"{name} holds {token!r}, which is not a string")
    return found


def as_texts(texts: object) -> list[str | list[str]]:
    if isinstance(texts, os.PathLike | Mapping | set | frozenset):
        as_list("texts", texts)
    return [text for batch in text_batches(texts, CorpusError) for text in batch]


def as_sentences(sentences: object, name: str = "sentences") -> list[list[str]]:
    return [as_tokens(f"{name}[{row}]", tokens) for row, tokens in enumerate(as_list(name, sentences))]


def as_labels(labels: object, count: int) -> list[Any]:
    """One plain Python label for each of `count` texts: all strings, or all numbers."""
    if getattr(labels, "ndim", 0) == 1 and hasattr(labels, "tolist"):  # A tensor's items are tensors themselves.
        labels = labels.tolist()
    found = [label.item() if isinstance(label, np.generic) else label for label in as_list("labels", labels)]
    if len(found) != count:
        raise CorpusError(f"there are {count:,} texts but {len(found):,} labels; give one label for each text")
    if not found:
        raise CorpusError("there are no labelled texts")
    for row, label in enumerate(found):
        blank = isinstance(label, str) and not label.strip()
        if label is None or blank or (isinstance(label, float) and not math.isfinite(label)):
            raise CorpusError(f"labels[{row}] is empty ({label!r}); label that row or drop it")
        if not isinstance(label, str | int | float):
            raise CorpusError(f"labels[{row}] is {label!r:.40}; a label is a string or a number")
        if isinstance(label, str) != isinstance(found[0], str):
            raise CorpusError(f"labels[{row}] is {label!r} but labels[0] is {found[0]!r}; use only strings or numbers")
    return found


def number_classes(labels: list[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The sorted classes, and each label's position among them."""
    classes = sorted(set(labels))
    if len(classes) == 1:
        raise CorpusError(f"all {len(labels):,} rows have the label {labels[0]!r}; at least two classes are needed")
    if len(classes) > MAX_CLASSES:
        raise CorpusError(
            f"there are {len(classes):,} different labels and the limit is {MAX_CLASSES:,}; is this the label column?"
        )
    position = {label: i for i, label in enumerate(classes)}
    return np.array(classes), np.array([position[label] for label in labels], np.int64)
