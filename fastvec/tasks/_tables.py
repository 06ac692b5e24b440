"""A table's texts and labels, as lists."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from fastvec._checks import warn
from fastvec._io import StrPath, open_file
from fastvec._io.tables import read_columns
from fastvec.errors import FormatError

_MISSING_LABELS = ("", "n/a", "#n/a", "nan", "null", "inf", "-inf")
_STRAY_LABEL_ROWS = 20  # In a table this long, a label on one row is likelier a typo or a totals row than a class.


def read_table(
    path: StrPath,
    text_column: str = "text",
    label_column: str | None = "label",
    *,
    format: str | None = None,
    encoding: str = "utf-8",
) -> tuple[list[str], list[Any]]:
    """Read the texts and labels of a CSV, TSV, JSON Lines or Parquet file.

    Parameters
    ----------
    path : str or path
        A file or URL, packed or not. CSV may have commas, semicolons, tabs or Excel's `sep=`.
    text_column : str, default "text"
        The column of the texts. A null there is an empty text.
    label_column : str or None, default "label"
        The column of the labels; None reads none.
    format : {"csv", "tsv", "jsonl", "parquet"}, optional
        By default, the suffix tells.
    encoding : str, default "utf-8"
        The encoding of a text file.

    Returns
    -------
    texts : list of str
    labels : list
        Strings from CSV and TSV; otherwise strings or numbers, as stored.

    Raises
    ------
    FormatError
        For a missing column, an empty label, or one label spelled two ways, such as `pos` and `Pos`.
    """
    with open_file(path) as file:
        batches = list(
            read_columns(file, text_column, label_column, format=format, encoding=encoding, offer_lines=False)
        )
    if not batches:
        raise FormatError(f"{file.name} has no rows")
    texts = [text for batch in batches for text in batch.texts]
    rows = [row for batch in batches for row in zip(batch.numbers, batch.labels, strict=False)]
    return texts, _labels(batches[0].prefix, rows)


def _labels(prefix: str, rows: list[tuple[int, Any]]) -> list[Any]:
    """Labels without spaces around them. One class spelled two ways would silently become two, so it is refused."""
    labels: list[Any] = []
    first_seen: dict[object, tuple[int, Any]] = {}
    for number, value in rows:
        label = value.strip() if isinstance(value, str) else value
        if label is None or str(label).lower() in _MISSING_LABELS:
            raise FormatError(f"{prefix} {number}: the label is empty ({value!r}); label that row or remove it")
        if not isinstance(label, str | int | float):
            raise FormatError(f"{prefix} {number}: the label is {label!r:.40}, not a string or a number")
        other_number, other = first_seen.setdefault(_meaning(label), (number, label))
        if isinstance(label, str) != isinstance(rows[0][1], str):
            other_number, other = rows[0]
        if other != label:
            raise FormatError(
                f"{prefix} {number}: the label is {label!r}, but {prefix.split()[-1]} {other_number} has {other!r}; "
                "write them one way"
            )
        labels.append(label)
    counts = Counter(labels)
    strays = [(number, label) for number, label in first_seen.values() if counts[label] == 1]
    if strays and len(rows) >= _STRAY_LABEL_ROWS:
        number, label = strays[0]
        message = f"{prefix} {number}: no other row has the label {label!r:.40}; it counts as a class of its own"
        warn(message)
    return labels


def spelled_as(labels: list[Any], classes: Iterable[Any]) -> list[Any]:
    """`labels`, written as in `classes`: the 5 of JSON is "5" in CSV."""
    spellings = {_meaning(label): label for label in classes}
    if not any(_meaning(label) in spellings for label in labels):
        known = ", ".join(repr(label) for label in list(spellings.values())[:10])
        raise FormatError(f"the test labels are like {labels[0]!r}, but the training labels are {known}; use the same")
    if isinstance(next(iter(spellings.values())), str):
        labels = list(map(str, labels))
    return [spellings.get(_meaning(label), label) for label in labels]


def _meaning(label: object) -> object:
    try:
        number = float(str(label))
    except ValueError:
        number = math.nan
    return number if math.isfinite(number) else unicodedata.normalize("NFKC", str(label)).casefold().removesuffix(".")
