"""The rows of vectors as pandas, R and spreadsheets write them: with separators, quotes and row numbers."""

import re
from dataclasses import dataclass

_QUOTED = re.compile(rb'"((?:[^"]|""|(?<=\\)")*?)"(?= *[,;|\t]| |$)')
_LIST_START = re.compile(rb'[ \t]+(?=["\[]|[^ \t]*[,;])')
_EMPTY_CELL = re.compile(rb"(?:^|(?<=[,;]))(?=[,;]+[^,;])")
# After the first cell, what is a value rather than more of a word such as 3,000.
_VALUE = re.compile(rb";[-+ ]*\d|,[-+ ]*\d*\.\d|\D,[-+ ]*\d+(,|$)|,(?!\d{3}(\D|$))[-+ ]*\d")
_TO_SPACES = bytes.maketrans(b',;|\t"[]', b"       ")
_TO_POINTS = bytes.maketrans(b',;|\t"[]', b".      ")


@dataclass(frozen=True)
class Table:
    """`separator` ends the word, and the first `skipped` lines are headers.

    `numbered` rows start with a row number. `listed` rows have a blank after the word, then commas or brackets.
    """

    separator: bytes
    dim: int = 0
    skipped: int = 0
    announced: int | None = None
    quoted: bool = False
    numbered: bool = False
    listed: bool = False
    decimal_comma: bool = False

    def split(self, line: bytes) -> tuple[bytes, bytes]:
        """A row's word, and its values with spaces between them."""
        word, values = self.word_and_rest(line)
        if b",," in values or b";;" in values or values.startswith((b",", b";")):
            values = _EMPTY_CELL.sub(b" (empty) ", values)
        if self.decimal_comma:
            return word, values.replace(b'","', b" ").rstrip(b",").translate(_TO_POINTS)
        return word, values.translate(_TO_SPACES)

    def word_and_rest(self, line: bytes) -> tuple[bytes, bytes]:
        line = self.cut(line)[1] if self.numbered else line
        word, rest = self.cut(line)
        unquoted = self.dim > 1 and self.separator in b",;" and line.startswith(word + self.separator)
        if unquoted and not self.decimal_comma and rest.rstrip(b",;").count(self.separator) >= self.dim:
            # A writer that does not quote leaves separators in its words.
            whole = line.rstrip(b",;").rsplit(self.separator, self.dim)[0]
            if not _VALUE.search(whole) and not re.fullmatch(rb".*\w[,;]+", whole):
                return whole, line[len(whole) + 1 :]
        return word, rest

    def cut(self, line: bytes) -> tuple[bytes, bytes]:
        """The first cell of a line, and the others as they are written."""
        if self.quoted and line.startswith(b'"') and (match := _QUOTED.match(line)):
            doubled = b'"' not in match[1].replace(b'""', b"")  # R escapes a quote by a backslash instead.
            rest = line[match.end() :].lstrip(b" ").removeprefix(self.separator)
            return match[1].replace(b'""' if doubled else b'\\"', b'"'), rest
        if self.listed and (match := _LIST_START.search(line)):
            return line[: match.start()], line[match.end() :]
        word, _, rest = line.partition(self.separator if self.separator in line else b" ")
        return word.rstrip(b" "), rest

    def cells(self, line: bytes) -> list[bytes]:
        separator = rb" \t" if self.separator == b" " else re.escape(self.separator)
        found = re.findall(rb'(?:^|[%b]) *("(?:[^"]|"")*+"|[^%b]*)' % (separator, separator), line.rstrip(b",;"))
        return [b""] * (line.startswith(self.separator) and found[0] != b"") + [cell.strip(b'" ') for cell in found]


def is_empty_row(line: bytes) -> bool:
    return not line.strip(b',;| \t"')
