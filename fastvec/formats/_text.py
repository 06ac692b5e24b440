"""word2vec text and GloVe: a word and its numbers on each line, with and without a header."""

import warnings
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels import formats as kernel
from fastvec._parallel import run_pieces, usable_cpus
from fastvec.errors import FastvecWarning, FormatError
from fastvec.formats import _text_layout as layout
from fastvec.formats._contents import Contents
from fastvec.formats._rows import Rows, check_dim, check_room, parse_header
from fastvec.formats._source import BLOCK_BYTES, Source
from fastvec.formats._words import encode_words, refuse_word

_PIECE_VALUES = 1 << 16
_MAX_THREADS = 8  # A block holds about 16 pieces.
_MAX_SPANS = 1 << 16


def read_text(source: Source, format: str | None, limit: int | None, encoding: str) -> Contents:
    """Read either text format; with `format=None`, the first lines say which."""
    source.fill()
    while source.data[:3] == layout.BOM:
        source.consume(3)
    announced, dim = _find_layout(source, format)
    check_dim(source, dim)
    rows = Rows(source, dim, limit, encoding)
    spans = np.empty((_MAX_SPANS, 4), np.int64)
    line = 1
    if announced is not None:
        check_room(source, min(announced, rows.wanted), dim, 2)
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
            _parse_block(source, spans[:count], rows, line)
        source.consume(size)
        line += lines
    if announced is not None and rows.wanted and len(rows.words) < announced:
        cure = "; if line 1 is no header, pass format='glove'" if dim == 1 else ""
        raise FormatError(
            f"{source.name}, line {line - 1}: the file ends after {len(rows.words)} of the {announced} rows that its "
            f"header announces; it is cut short, so download or export it again{cure}"
        )
    return rows.finish()


def _find_layout(source: Source, format: str | None) -> tuple[int | None, int]:
    """The rows that the header announces, if there is one, and the dimension."""
    lines = layout.first_lines(source.data, source.at_end)
    if not lines:
        raise FormatError(f"{source.name} is empty")
    if len(lines) == 1 and b"\r" in lines[0]:
        raise FormatError(f"{source.name}, line 1: {layout.diagnose(lines[0][:1000] + bytes([13]), 1)}")
    if format == "word2vec-text":
        if header := parse_header(lines[0]):
            return header
        raise FormatError(f"{source.name}, line 1: expected the header `ROWS DIM`; without one, pass format='glove'")
    if format is None and (header := layout.agreeing_header(lines)):
        return header
    dim = layout.commonest_dim(lines[1:] if len(lines) > 1 and parse_header(lines[0]) else lines)
    if dim == 0:
        raise FormatError(
            f"{source.name}, line 1: expected a word and its numbers, separated by spaces or tabs, and found "
            f"{lines[0][:40].decode(errors='replace')!r}; commas and semicolons do not separate"
        )
    if format is None and layout.lacks_words(lines):
        warnings.warn(
            f"{source.name}: the first lines all start with a number, which is read as the word; for a matrix without "
            "words, use fastvec.Vectors(words, numpy.loadtxt(path)), and if these are words, pass format='glove'",
            FastvecWarning,
            stacklevel=6,
        )
    return None, dim


def _parse_block(source: Source, spans: NDArray[np.int64], rows: Rows, first_line: int) -> None:
    data = source.data
    matrix = rows.room_for(len(spans), int(spans[-1, 2]) / len(spans))
    step = max(1, _PIECE_VALUES // matrix.shape[1])
    bad: list[int] = []

    def parse(piece: int, _: int) -> None:
        part = slice(piece * step, (piece + 1) * step)
        good = kernel.parse_text(data, spans[part], matrix[part])
        if good < len(spans[part]):
            bad.append(part.start + good)

    run_pieces(parse, range(-(-len(spans) // step)), min(usable_cpus(), _MAX_THREADS), lambda: bool(bad))
    if bad:
        start, _, end, line = spans[min(bad)]
        reason = layout.diagnose(bytes(data[start:end]), matrix.shape[1])
        raise FormatError(f"{source.name}, line {first_line + line}: {reason}")
    rows.add_words(kernel.words(data, spans), lambda row: f"line {first_line + spans[row, 3]}")


def write_text(contents: Contents, file: BinaryIO, format: str) -> None:
    words = encode_words(contents.words, format, "\t\n\r")
    spaced = [word for word in words if b" " in word]
    for word in spaced:
        if word != word.strip(b" ") or layout.has_decimal_field(word):
            raise refuse_word(word.decode(), format, "its spaces would be misread")
    count, dim = contents.matrix.shape
    header = [b"%d %d" % (count, dim)] if format == "word2vec-text" else []
    if words[0].startswith(layout.BOM) and not header:
        raise refuse_word(words[0].decode(), format, "it would be taken for a byte order mark")
    if spaced:
        lines = header + [word + b" 0.0" * dim for word in words[: layout.SAMPLE_ROWS]]
        if not (layout.agreeing_header(lines) if header else layout.commonest_dim(lines) == dim):
            raise refuse_word(spaced[0].decode(), format, "most of the first words have spaces, which hides the size")
    file.writelines(line + b"\n" for line in header)
    file.writelines(format_rows(contents.matrix, " ", words))


def format_rows(matrix: NDArray[np.float32], separator: str, words: list[bytes] | None = None) -> Iterator[memoryview]:
    """The lines of a matrix, in blocks. Every value reads back as the same float32."""
    step = max(1, _PIECE_VALUES // matrix.shape[1])
    pieces = -(-len(matrix) // step)
    done: dict[int, memoryview] = {}

    def format_piece(piece: int, _: int) -> None:
        part = slice(piece * step, (piece + 1) * step)
        prefixes = b" \n".join([*words[part], b""]) if words else b""
        done[piece] = kernel.format_text(prefixes, np.ascontiguousarray(matrix[part], np.float32), ord(separator))

    for first in range(0, pieces, 2 * _MAX_THREADS):
        batch = range(first, min(first + 2 * _MAX_THREADS, pieces))
        run_pieces(format_piece, batch, min(usable_cpus(), _MAX_THREADS))
        yield from map(done.pop, batch)
