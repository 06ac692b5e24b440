"""The labels that a caller gives beside the texts."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec.errors import CorpusError

Label = str | int | float | bool
_SEVERAL = list, tuple, set, frozenset, np.ndarray
_MATRIX = "labels is a matrix; give each text a list of its labels, as [np.flatnonzero(row), ...] does"


def label_lists(labels: Any) -> list[list[Label]]:
    """Each text's labels as plain Python values, all of one type."""
    if hasattr(labels, "columns"):
        labels = np.asarray(labels)
    if getattr(labels, "ndim", 1) > 1 and labels.shape[1] > 1 and getattr(labels.dtype, "kind", "") in "biuf":
        raise CorpusError(_MATRIX)
    if isinstance(labels, str | bytes | Mapping | set) or not isinstance(labels, Iterable):
        raise CorpusError(f"labels must be a list with an entry for each text, not {reprlib.repr(labels)}")
    items = next((getattr(labels, name)() for name in ("to_pylist", "tolist") if hasattr(labels, name)), labels)
    lists = [_several(item) if isinstance(item, _SEVERAL) else [item] for item in items]
    kinds = set(map(type, chain.from_iterable(lists)))
    if not kinds <= {str, int, bool}:
        lists = [[_plain(label, number) for label in own] for number, own in enumerate(lists)]
        kinds = set(map(type, chain.from_iterable(lists)))
    if len(kinds) > 1:
        raise CorpusError(f"the labels mix {' and '.join(sorted(k.__name__ for k in kinds))}; make them all one type")
    if _are_indicators(lists):
        raise CorpusError(_MATRIX)
    return lists


def label_array(labels: Sequence[Label]) -> NDArray[Any]:
    """Of objects where NumPy's own types would change a label, as they round 64-bit hashes."""
    array = np.array(labels)
    is_exact = all(type(a) is type(b) and a == b for a, b in zip(array.tolist(), labels, strict=True))
    return array if is_exact else np.array(labels, object)


def _are_indicators(lists: list[list[Label]]) -> bool:
    """Whether these are differing rows of a table with a column of 0 and 1 for each class."""
    width = len(lists[0]) if lists else 0
    is_table = width > 1 and all(len(own) == width and set(own) <= {0, 1} for own in lists)
    return is_table and any(own != lists[0] for own in lists)


def _several(labels: Any) -> list[Any]:
    return sorted(labels, key=repr) if isinstance(labels, set | frozenset) else list(labels)


def _plain(label: Any, number: int) -> Label:
    value = label.item() if isinstance(label, np.generic) else label
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return value if isinstance(value, bool) else int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    raise CorpusError(f"the label of text {number} is {reprlib.repr(label)}; labels are str, numbers or bool")
