"""What the first lines of a text file say about its separator, its quotes and its column names."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from fastvec.errors import FastvecWarning, FormatError
from fastvec.formats._delimited import Table, is_empty_row
from fastvec.formats._text_layout import NUMBER, ends_in_numbers

_SAMPLE_ROWS = 20
_TAIL_BYTES = 100
_FRACTION = rb"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?"
_VALUES = re.compile(rb'(?i)(?:[-+.\de,;|\t "\[\]]|nan?|inf)++')
_HEADER = re.compile(rb'"?(\d{1,30})"?[ \t,;|]+"?(\d{1,30})[ \t,;|"]*')
_WORD_TITLE = re.compile(rb"(?i)(word|token|term|index|name|key|label|id|vocab|text|node|item)s?|entity|unnamed: 0")
_OTHER_TITLE = re.compile(rb"(?i)count|freq(uency)?|id|index|rank|label|class|cluster")
_VALUE_TITLE = re.compile(rb"(?i)(?!(nan?|inf(inity)?|null|none)$)[a-z_\x80-\xff]")


def find_table(lines: list[bytes], name: str, format: str | None) -> Table | None:
    """The layout of a file that starts with these lines, or None for plain words and numbers with blanks between.

    A given `format` says that quotes belong to the words, and "glove" that there is no header of any kind.
    """
    skipped = int(len(lines) > 1 and bool(re.fullmatch(rb'"?sep=."?[,;]*', lines[0])))  # Excel's line.
    first, *others = lines[skipped : skipped + _SAMPLE_ROWS + 1]
    others = [row for row in others if not is_empty_row(row)]
    headed = bool(others) and format != "glove" and not re.search(rb"%b$" % _FRACTION, first[-_TAIL_BYTES:])
    rows = others if headed else [first, *others]
    header = _HEADER.fullmatch(first) if headed else None
    if (table := _find_separator(rows)) is None:
        return None
    dim = int(header[2]) if header else int(format == "glove")
    if table.separator in b",;" and all(_ends_in_number(row) and ends_in_numbers(row, dim) for row in rows):
        return None  # The header or the format says that the comma in "a,0.1 0.2" is part of the word.
    if format is None and all_quoted(rows):
        table = replace(table, quoted=True)
    plain = table.separator == b" " and not table.quoted and not table.listed
    if plain and (header or not headed):
        return None
    if not header and _is_numbered(table, rows, table.cells(first) if headed else []):
        table = replace(table, numbered=True, quoted=True)
    table = replace(table, decimal_comma=any(_has_decimal_comma(table, row) for row in rows))
    dims = [len(table.split(row)[1].split()) for row in rows]
    table = replace(table, dim=Counter(dims).most_common(1)[0][0])
    if header and int(header[2]) in dims:
        table = replace(table, dim=int(header[2]), announced=int(header[1]), skipped=1)
    elif headed and format is None and _holds_titles(table, first, rows, name):
        table = replace(table, quoted=True, skipped=1)
    elif plain or format == "word2vec-text" or (header and table.separator == b"\t"):
        return None
    elif headed and not header and table.separator in b" \t" and format is None and not all_quoted([first]):
        table = replace(table, quoted=False)
    if not table.skipped:  # A header that agrees with the rows says that commas separate.
        _check_commas(table, rows, name)
    return replace(table, skipped=skipped + table.skipped)


def all_quoted(rows: list[bytes]) -> bool:
    return all(re.match(rb'"[^\t]+?"[ \t]', row) for row in rows[:_SAMPLE_ROWS])


def _most(answers: Iterable[object]) -> bool:
    found = list(map(bool, answers))
    return 2 * sum(found) > len(found)


def _ends_in_number(row: bytes) -> bool:
    """After a blank that is not just the padding of a comma."""
    *before, last = row[-_TAIL_BYTES:].rsplit(None, 1) or [b""]
    padded = bool(before) and bool(re.search(rb"\d[,;|]$", before[0][-2:])) and len(row.split(None, 2)) > 2
    return bool(before and NUMBER.fullmatch(last)) and not padded


def _find_separator(rows: list[bytes]) -> Table | None:
    """Blanks are tried first, since words may hold any other separator."""
    if _most(map(_ends_in_number, rows)):
        joined = [re.match(rb"(?![-+.\d]+[,;])[^\t]+?([,;])%b " % _FRACTION, row[:200]) for row in rows]
        if all(joined) and joined[0]:  # As in "cat,0.1 0.2".
            return Table(joined[0][1], quoted=True)
        return Table(b"\t" if _tab_ends_word(rows) else b" ")
    for separator in (b"\t", b";", b"|", b",", b" "):
        table = Table(separator, quoted=separator not in b" \t", listed=separator == b" ")
        cells = [table.cut(row) if separator in row else (b"", b"") for row in rows]
        if separator != b" " and all(re.search(rb' "?%b(,\d+)?$|\[' % NUMBER.pattern, word) for word, _ in cells):
            continue  # In "cat 0.1,0.2" the blank ends the word.
        if table.listed and not _most(re.search(rb'[,;"\]]', rest) for _, rest in cells):
            continue
        if _most(_are_values(rest) for _, rest in cells) or _is_numbered(table, rows, []):
            return table
    return None


def _are_values(text: bytes) -> bool:
    return bool(_VALUES.fullmatch(text) and re.search(rb"\d", text))


def _tab_ends_word(rows: list[bytes]) -> bool:
    """Not so in "cat 0.1<TAB>0.2", where it only stands between values."""
    if not all(b"\t" in row for row in rows):
        return False
    parts = [row.split(b"\t", 1) for row in rows]
    suspects = [(word, rest) for word, rest in parts if _ends_in_number(word)]
    if 2 * len(suspects) < len(rows):
        return True
    if len({len(rest.split()) for _, rest in parts}) > 1:
        return False
    return len(suspects) < len(rows) or any(b" " in rest or (b"." in rest) > (b"." in word) for word, rest in parts)


def _is_numbered(table: Table, rows: list[bytes], titles: list[bytes]) -> bool:
    """Whether a column of row numbers stands before that of the words."""
    table = replace(table, quoted=True)
    cells = [table.cut(row) for row in rows]
    if not all(number.isdigit() for number, _ in cells):
        return False
    titles = [b""] * (len(titles) == len(table.cells(rows[0])) - 1) + titles
    if len(titles) > 2 and _WORD_TITLE.fullmatch(titles[1]):
        return True
    if table.separator == b" " and not all_quoted(rows):
        return False
    return _most(not _are_values(word) and _are_values(rest) for word, rest in (table.cut(rest) for _, rest in cells))


def _has_decimal_comma(table: Table, row: bytes) -> bool:
    """Commas are decimal where something else clearly separates the values, and no value has a point."""
    values, separator = table.word_and_rest(row)[1], table.separator
    apart = separator == b";" or bool(re.search(rb'"[, ]"', values)) or (separator in b"|\t" and separator in values)
    return apart and b"." not in values and bool(re.search(rb"\d,\d", values))


def _check_commas(table: Table, rows: list[bytes], name: str) -> None:
    """Refuse whole numbers with commas between them, if they read as well as the halves of decimals."""
    cells = [table.word_and_rest(row)[1].replace(b'"', b"") for row in rows]
    if table.decimal_comma or not any(b"," in values for values in cells) or any(b"." in values for values in cells):
        return
    if table.separator == b",":
        doubtful = _most(re.fullmatch(rb"-?0,\d+(,-?\d,\d+)*", values) for values in cells)
    else:
        doubtful = _most(re.fullmatch(rb"(?: *[-+]?\d++(?:,\d++(?:[eE][-+]?\d++)?)?)++", values) for values in cells)
    if doubtful:
        raise FormatError(
            f"{name}: in {rows[0][:40].decode(errors='replace')!r}, a comma may be a decimal comma or separate values; "
            "export the file with decimal points, or with semicolons between all its columns"
        )


def _holds_titles(table: Table, first: bytes, rows: list[bytes], name: str) -> bool:
    """Whether the first line names the columns."""
    titles = table.cells(first)
    if len(titles) == table.dim + table.numbered and len(table.cells(rows[0])) != len(titles):
        titles.insert(0, b"")  # R gives the first column no name, and pandas an empty one.
    word, *names = titles[table.numbered :] or [b""]
    if not names or (len(names) != table.dim and (table.separator == b" " or len(names) != 1)):
        return False
    if all(map(_VALUE_TITLE.match, names)):
        if other := next(filter(_OTHER_TITLE.fullmatch, names), None):
            raise FormatError(f"{name}, line 1: the column {other.decode()!r} is no part of a vector; remove it")
        return True
    numbers = [int(title) for title in names if title.isdigit() and len(title) < 10]
    if not len(numbers) == len(names) == table.dim or any(before >= after for before, after in pairwise(numbers)):
        return False
    # Columns that are named 0, 1, 2 also read as a vector, though hardly among fractions.
    fractions = _most(b"." in value for row in rows for value in table.split(row)[1].split())
    named, spaced = _WORD_TITLE.fullmatch(word), table.separator == b" "
    counted = numbers[0] <= 1 and numbers[-1] - numbers[0] == table.dim - 1  # Otherwise, some of a frame's columns.
    if not counted and not (fractions and table.dim > 1 + spaced):
        return False
    if table.numbered or (named and (fractions or not spaced)) or (not word and (fractions or table.dim > 1)):
        return True
    if counted and fractions and table.dim >= (5 if spaced else 3):
        return True
    if fractions and table.dim > 1 and (names[0] == b"0" or not spaced):
        warnings.warn(
            f"{name}, line 1: read as the vector of {word.decode(errors='replace')!r}, but it may name the columns; "
            "if so, remove it, and if not, pass format='glove'",
            FastvecWarning,
            stacklevel=7,
        )
    return False
