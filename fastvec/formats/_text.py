"""word2vec text and GloVe: a word and its numbers on each line, with and without a header."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import warn
from fastvec._io.tables import is_row
from fastvec._kernels import formats as kernel
from fastvec._parallel import parallel_map, usable_cpus
from fastvec._table import EmbeddingTable
from fastvec.errors import FormatError
from fastvec.formats import _text_layout as layout
from fastvec.formats._delimited import Dialect, all_quoted, decoded, find_dialect
from fastvec.formats._rows import Rows, check_dim, check_room, parse_header
from fastvec.formats._source import BLOCK_BYTES, Source
from fastvec.formats._words import encode_words, refuse_word

_CHUNK_VALUES = 1 << 16
_MAX_THREADS = 8  # A block holds about 16 chunks.
_MAX_SPANS = 1 << 16


def read_text(source: Source, format: str | None, limit: int | None, encoding: str) -> EmbeddingTable:
    """Read either text format; with `format=None`, the first lines say which."""
    source, first = _first_lines(source)
    dialect = find_dialect(first, source.name, format)
    if dialect:
        announced, dim, skipped = dialect.announced, dialect.dim, dialect.skipped
    else:
        announced, dim = _find_layout(source, first, format)
        skipped = int(announced is not None)
    if format is None and not skipped:
        _refuse_bare_matrix(source.name, first, dialect)
    check_dim(source, dim)
    rows = Rows(source, dim, limit, encoding)
    spans = np.empty((_MAX_SPANS, 4), np.int64)
    line = 1
    if announced is not None:
        check_room(source, min(announced, rows.wanted), dim, 2)
    for _ in range(skipped):
        source.end_last_line()
        _, size, lines = kernel.find_text(source.data, spans[:1])
        source.consume(size)
        line += lines
    while rows.wanted:
        source.fill()
        source.end_last_line()
        if not source.data:
            break
        count, size, lines = kernel.find_text(source.data, spans[: rows.wanted])
        if not size:
            raise FormatError(f"{source.name}, line {line}: longer than {BLOCK_BYTES:,} bytes, so it is no vector")
        if count:
            _parse_block(source, spans[:count], rows, line, dialect)
        source.consume(size)
        line += lines
    if announced is not None and rows.wanted and len(rows.words) < announced:
        cure = "; if line 1 is no header, pass format='glove'" if dim == 1 else ""
        raise FormatError(
            f"{source.name}, line {line - 1}: the file ends after {len(rows.words)} of the {announced} rows that its "
            f"header announces; it is cut short, so download or export it again{cure}"
        )
    if source.ends_in_digit and not source.data:
        warn(
            f"{source.name}, line {line - 1}: the last line has no end, so the file may be cut short inside its last "
            "number; download it again, or if it is whole, add a line break"
        )
    if dialect and format is None:
        _refuse_totals(source.name, rows)
    return rows.finish()


def _first_lines(source: Source) -> tuple[Source, list[bytes]]:
    """The source without byte order marks and with line feeds, and the lines that it starts with."""
    source.fill()
    while source.data[:3] == layout.BOM:
        source.consume(3)
    first = layout.first_lines(source.data, source.at_end)
    if not first:
        raise FormatError(f"{source.name} is empty")
    if len(first) == 1 and layout.ends_lines_with_cr(first[0]):
        return _first_lines(source.with_line_feeds())
    return source, first


def _refuse_bare_matrix(name: str, lines: list[bytes], dialect: Dialect | None) -> None:
    if dialect:
        lines = [dialect.split(row)[0] for row in map(decoded, lines) if is_row(row)]
    if layout.lacks_words(lines, 2 if dialect else 5):
        raise FormatError(
            f"{name}: the first lines all start with a number; for a matrix without words, use "
            "fastvec.Vectors(words, numpy.loadtxt(path)), and if these are words, pass format='glove'"
        )


def _refuse_totals(name: str, rows: Rows) -> None:
    """A spreadsheet's last row may add up the others."""
    last = len(rows.words) - 1
    if last < 2 or rows.words[last].lower() not in ("total", "totals", "grand total", "sum"):
        return
    totals = rows.matrix[last]
    excess = totals - rows.matrix[:last].sum(axis=0, dtype=np.float64)
    # The sum takes in titles that are numbers, as pandas' are.
    if totals.any() and any(np.allclose(excess, titles, atol=1e-3) for titles in (0, np.arange(len(totals)))):
        raise FormatError(f"{name}: the last row, {rows.words[last]!r}, is the sum of the others; remove it")


def _find_layout(source: Source, lines: list[bytes], format: str | None) -> tuple[int | None, int]:
    """The rows that the header announces, if there is one, and the dimension."""
    if not layout.ends_in_numbers(lines[-1][-200:], 1) and (other := layout.name_other_layout(lines)):
        raise FormatError(f"{source.name} holds {other}")
    if format == "word2vec-text":
        if header := parse_header(lines[0]):
            return header
        raise FormatError(f"{source.name}, line 1: expected the header `ROWS DIM`; without one, pass format='glove'")
    if format is None and (header := layout.agreeing_header(lines)):
        return header
    dim = layout.commonest_dim(lines[1:] if len(lines) > 1 and parse_header(lines[0]) else lines)
    if dim == 0:
        for line in lines[:0:-1] or lines:  # The first may name the columns.
            if odd := layout.first_odd_cell(line):
                raise FormatError(
                    f"{source.name}: in {line[:60].decode(errors='replace')!r}, {odd!r} is not a number; "
                    "keep one column of words, then only columns of plain numbers"
                )
        raise FormatError(
            f"{source.name}, line 1: expected a word and its numbers, and found "
            f"{lines[0][:40].decode(errors='replace')!r}"
        )
    return None, dim


def _parse_block(
    source: Source, spans: NDArray[np.int64], rows: Rows, first_line: int, dialect: Dialect | None
) -> None:
    data = source.data
    matrix = rows.room_for(len(spans), int(spans[-1, 2]) / len(spans))
    if dialect is None or (dialect.delimiter == "\t" and not dialect.quoted):
        bad = _parse_values(data, spans, matrix)
        if bad is None and (dialect is None or (np.asarray(data)[spans[:, 1]] == ord("\t")).all()):
            return rows.add_words(kernel.words(data, spans), lambda row: f"line {first_line + spans[row, 3]}")
        if dialect is None:
            start, _, end, line = spans[bad]
            reason = layout.diagnose(bytes(data[start:end]), matrix.shape[1])
            raise FormatError(f"{source.name}, line {first_line + line}: {reason}")
    lines = [(first_line + line, decoded(bytes(data[start:end]))) for start, _, end, line in spans.tolist()]
    _parse_table_rows(source.name, [line for line in lines if is_row(line[1])], dialect, rows, matrix)


def _parse_table_rows(
    name: str, lines: list[tuple[int, str]], dialect: Dialect, rows: Rows, matrix: NDArray[np.float32]
) -> None:
    """The words are cut off here, and the values go to the kernel as plain rows."""
    if not lines:
        return
    words, values = zip(*(dialect.split(line) for _, line in lines), strict=True)
    plain = b"w " + b"\nw ".join(values) + b"\n"
    spans = np.empty((len(lines), 4), np.int64)
    kernel.find_text(plain, spans)
    bad = _parse_values(memoryview(plain), spans, matrix)
    wide = np.flatnonzero(spans[:bad, 1] - spans[:bad, 0] != 1)  # The kernel took a whole number for part of the word.
    if len(wide):
        bad = int(wide[0])
    if bad is not None:
        reason = layout.diagnose(b"w " + values[bad], dialect.dim)
        if dialect.delimiter != "\t" and len(values[bad].split()) > dialect.dim:
            reason += "; a word that holds the separator needs quotes"
        raise FormatError(f"{name}, line {lines[bad][0]}: {reason}")
    if not all(words):
        raise FormatError(
            f"{name}, line {lines[words.index(b'')][0]}: the word is blank; name, quote or remove it "
            "(pandas blanks words such as null, unless it reads with keep_default_na=False)"
        )
    rows.add_words(b"\n".join([*words, b""]), lambda row: f"line {lines[row][0]}")


def _parse_values(data: memoryview, spans: NDArray[np.int64], matrix: NDArray[np.float32]) -> int | None:
    """Fill the matrix, and return the first row that is not a word and its numbers."""
    step = max(1, _CHUNK_VALUES // matrix.shape[1])
    bad: list[int] = []

    def parse(chunk: int, _: int) -> None:
        part = slice(chunk * step, (chunk + 1) * step)
        good = kernel.parse_text(data, spans[part], matrix[part])
        if good < len(spans[part]):
            bad.append(part.start + good)

    parallel_map(parse, range(-(-len(spans) // step)), min(usable_cpus(), _MAX_THREADS), lambda: bool(bad))
    return min(bad, default=None)


def write_text(table: EmbeddingTable, file: BinaryIO, format: str) -> None:
    words = encode_words(table.words, format, "\t\n\r")
    spaced = [word for word in words if b" " in word]
    for word in spaced:
        if word != word.strip(b" ") or layout.has_decimal_field(word):
            raise refuse_word(word.decode(), format, "its spaces would be misread")
    count, dim = table.matrix.shape
    header = [b"%d %d" % (count, dim)] if format == "word2vec-text" else []
    if words[0].startswith(layout.BOM) and not header:
        raise refuse_word(words[0].decode(), format, "it would be taken for a byte order mark")
    if spaced:
        lines = header + [word + b" 0.0" * dim for word in words[: layout.SAMPLE_ROWS]]
        if not (layout.agreeing_header(lines) if header else layout.commonest_dim(lines) == dim):
            raise refuse_word(spaced[0].decode(), format, "most of the first words have spaces, which hides the size")
    if all_quoted([f"{word} " for word in table.words[: layout.SAMPLE_ROWS]]):
        raise refuse_word(table.words[0], format, "the first words are all in quotes, which loading would take off")
    file.writelines(line + b"\n" for line in header)
    file.writelines(format_rows(table.matrix, " ", words))


def format_rows(matrix: NDArray[np.float32], separator: str, words: list[bytes] | None = None) -> Iterator[memoryview]:
    """The lines of a matrix, in blocks. Every value reads back as the same float32."""
    step = max(1, _CHUNK_VALUES // matrix.shape[1])
    chunks = -(-len(matrix) // step)
    done: dict[int, memoryview] = {}

    def format_chunk(chunk: int, _: int) -> None:
        part = slice(chunk * step, (chunk + 1) * step)
        prefixes = b" \n".join([*words[part], b""]) if words else b""
        done[chunk] = kernel.format_text(prefixes, np.ascontiguousarray(matrix[part], np.float32), ord(separator))

    for first in range(0, chunks, 2 * _MAX_THREADS):
        batch = range(first, min(first + 2 * _MAX_THREADS, chunks))
        parallel_map(format_chunk, batch, min(usable_cpus(), _MAX_THREADS))
        yield from map(done.pop, batch)
