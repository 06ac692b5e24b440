"""Tables of texts and labels: CSV, TSV and JSON Lines."""

import csv
import io
import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fastvec._checks import check_choice
from fastvec._io import StrPath, open_file, read_text, suffix_of
from fastvec.errors import FastvecWarning, FormatError, OptionError

Row = tuple[int, list[Any]]  # The line that it starts on, and its values.

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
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
    """The texts and labels of a table; `label_column=None` reads no labels. The suffix gives the format."""
    with open_file(path) as file:
        format, text = format or _FORMATS.get(suffix_of(file.inner_name)), read_text(file, encoding)
    if format is None:
        raise OptionError(f"the name {path} does not give a format; pass format= with csv, tsv or jsonl")
    check_choice("format", format, ("csv", "tsv", "jsonl"))
    names = [text_column] if label_column is None else [text_column, label_column]
    rows = list(_json_rows(path, text, names) if format == "jsonl" else _delimited_rows(path, text, names, format))
    if not rows:
        raise FormatError(f"{path} has no rows")
    for line, values in rows:
        if not isinstance(values[0], str | None):
            raise FormatError(f"{path}, line {line}: {text_column!r} is {values[0]!r:.40}, not a string")
    return [values[0] or "" for _, values in rows], [] if label_column is None else _labels(path, rows)


def _labels(path: StrPath, rows: list[Row]) -> list[Any]:
    """Labels without spaces around them. One class spelled two ways would silently become two, so it is refused."""
    labels: list[Any] = []
    first_seen: dict[object, tuple[int, Any]] = {}
    for line, (_, value) in rows:
        label = value.strip() if isinstance(value, str) else value
        if label is None or str(label).lower() in _MISSING_LABELS:
            raise FormatError(f"{path}, line {line}: the label is empty ({value!r}); label that row or remove it")
        if not isinstance(label, str | int | float):
            raise FormatError(f"{path}, line {line}: the label is {label!r:.40}, not a string or a number")
        other_line, other = first_seen.setdefault(_meaning(label), (line, label))
        if isinstance(label, str) != isinstance(rows[0][1][1], str):
            other_line, other = rows[0][0], rows[0][1][1]
        if other != label:
            raise FormatError(
                f"{path}, line {line}: the label is {label!r}, but line {other_line} has {other!r}; write them one way"
            )
        labels.append(label)
    counts = Counter(labels)
    strays = [(line, label) for line, label in first_seen.values() if counts[label] == 1]
    if strays and len(rows) >= _STRAY_LABEL_ROWS:
        line, label = strays[0]
        message = f"{path}, line {line}: no other row has the label {label!r:.40}; it counts as a class of its own"
        warnings.warn(message, FastvecWarning, stacklevel=3)
    return labels


def spelled_as(labels: list[Any], classes: Iterable[Any]) -> list[Any]:
    """`labels`, written as in `classes`: the 5 of JSON is "5" in CSV."""
    spellings = {_meaning(label): label for label in classes}
    if not any(_meaning(label) in spellings for label in labels):
        known = ", ".join(repr(label) for label in list(spellings.values())[:10])
        raise FormatError(f"the test labels are like {labels[0]!r}, but the training labels are {known}; use the same")
    kind = str if isinstance(next(iter(spellings.values())), str) else lambda label: label
    return [spellings.get(_meaning(label), kind(label)) for label in labels]


def _meaning(label: object) -> object:
    try:
        number = float(str(label))
    except ValueError:
        number = math.nan
    return number if math.isfinite(number) else str(label).casefold()


def _json_rows(path: StrPath, text: str, names: list[str]) -> Iterator[Row]:
    for line, source in enumerate(text.split("\n"), 1):
        if not source.strip():
            continue
        try:
            record = json.loads(source.lstrip("\ufeff"))
        except (ValueError, RecursionError) as cause:
            reason = getattr(cause, "msg", "too large")
            raise FormatError(f"{path}, line {line}: not JSON ({reason}); each line must be one object") from cause
        if not isinstance(record, dict):
            raise FormatError(f"{path}, line {line}: not a JSON object; each line must be one")
        values = list(record.values())
        yield line, [values[_find_column(f"{path}, line {line}", list(record), name)] for name in names]


def _matches(header: Sequence[str], name: str) -> list[int]:
    exact = [i for i, cell in enumerate(header) if cell == name]
    return exact or [i for i, cell in enumerate(header) if cell.strip().casefold() == name.casefold()]


def _find_column(where: str, header: Sequence[str], name: str) -> int:
    found = _matches(header, name)
    if len(found) > 1:
        raise FormatError(f"{where}: {len(found)} columns are named {name!r}; rename all but one")
    if not found:
        listed = ", ".join(repr(cell[:30]) for cell in header[:20])
        raise FormatError(
            f"{where}: there is no column {name!r}, only {listed}; name yours with text_column= and "
            "label_column=, and remove any lines above the header"
        )
    return found[0]


def _parse(path: StrPath, text: str, delimiter: str, quoted: bool) -> list[Row]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    rows: list[Row] = []
    line = 1
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) or (len(cells) == 1 and rows and len(rows[0][1]) == 1):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as cause:
        raise FormatError(
            f"{path}, line {line}: {cause}; a quoted field must end at its closing quote, with inner quotes doubled"
        ) from cause
    finally:
        csv.field_size_limit(limit)
    return rows


def _delimited_rows(path: StrPath, text: str, names: list[str], format: str) -> Iterator[Row]:
    # Spreadsheets write "CSV" with semicolons in many countries; the right delimiter is the one that shows the column.
    announced = re.match(r'"?sep=([^"\n])"?[,;]*(?=\n)', text)  # Excel's way to name it.
    text = text[announced.end() :] if announced else text
    head = text.lstrip().partition("\n")[0][:100_000]
    delimiters = ["\t", ",", ";"] if format == "tsv" else [",", ";", "\t"]
    delimiters = [announced[1], *delimiters] if announced else [*delimiters, "|"]
    delimiter = next((d for d in delimiters if _matches(next(csv.reader([head], delimiter=d)), names[0])), None)
    try:
        rows = _parse(path, text, delimiter or delimiters[0], quoted=True)
    except FormatError:
        if format != "tsv":
            raise
        rows = _parse(path, text, "\t", quoted=False)  # Most TSV outside spreadsheets gives quotes no meaning.
    if format == "tsv" and any("\n" in cell and "\t" in cell for _, cells in rows for cell in cells):
        # Two stray quotes would make one text of all the rows between them.
        plain = _parse(path, text, "\t", quoted=False)
        rows = plain if len({len(cells) for _, cells in plain}) == 1 else rows
    if not rows:
        return
    header_line, header = rows[0]
    if len(rows) > 1 and all(
        len(cells) == len(header) + 1 and cells[0] == str(i) for i, (_, cells) in enumerate(rows[1:], 1)
    ):
        header = ["", *header]  # R numbers the rows, and gives that column no name.
    columns = [_find_column(f"{path}, line {header_line}", header, name) for name in names]
    width = max(i for i, cell in enumerate(header) if cell.strip()) + 1
    for line, cells in rows[1:]:
        if len(cells) <= max(columns) or any(cell.strip() for cell in cells[max(width, len(header)) :]):
            raise FormatError(
                f"{path}, line {line}: expected {width} fields, found {len(cells)}; fill in what is missing, "
                "and quote any text that holds the delimiter"
            )
        if cells == header:
            raise FormatError(f"{path}, line {line}: the header again; remove that line")
        yield line, [cells[column] for column in columns]
