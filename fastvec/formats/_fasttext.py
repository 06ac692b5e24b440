"""fastText's .bin: options, dictionary, the input matrix (words, then n-gram buckets), the output matrix."""

import re
import struct
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import first_not_finite
from fastvec._text import Subwords, ngram_buckets
from fastvec.errors import FormatError
from fastvec.formats._contents import Contents, Extras
from fastvec.formats._rows import MAX_DIM, Rows
from fastvec.formats._source import Source

MAGIC = 793712314

_ENTRY = re.compile(rb"([^\0\n]*)\0(.{8})[\0\1]", re.DOTALL)  # The word, its count, and whether it is a label.
_SUPERVISED = 3
_MAX_NGRAM = 255


def read_fasttext(source: Source, limit: int | None, encoding: str) -> Contents:
    magic, version = _unpack(source, "<2i")
    if magic != MAGIC:
        raise FormatError(f"{source.name} is not a fastText .bin file; leave format= out")
    if version not in (11, 12):
        raise FormatError(f"{source.name} is a fastText file of version {version}; fastvec reads 11 and 12")
    dim, model, buckets, min_n, max_n = _unpack(source, "<i24x4i12x")
    entries, size, labels, pruned = _unpack(source, "<3i8xq")
    if version == 11 and model == _SUPERVISED:
        max_n = 0  # As fastText does: those classifiers used no n-grams, whatever they recorded.
    if not 1 <= dim <= MAX_DIM or min(buckets, size - 1, labels) < 0 or entries != size + labels or max_n > _MAX_NGRAM:
        raise _damaged(source, "its options are impossible")

    words, counts = _read_dictionary(source, entries)
    _skip(source, 8 * max(pruned, 0))
    if _unpack(source, "<?")[0]:
        raise FormatError(f"{source.name} is a quantised fastText model (.ftz); load the .bin that it was made from")
    if _unpack(source, "<2q") != (size + buckets, dim) or pruned >= 0:
        raise _damaged(source, "the matrix does not match the dictionary")
    kept = min(size, limit or size)
    rows = Rows(source, dim, kept, encoding, lenient=True)
    rows.matrix = _read_matrix(source, kept, dim)
    _skip(source, 4 * dim * (size - kept))
    subwords = None
    if buckets and max_n >= max(min_n, 1):
        subwords = Subwords(max(min_n, 1), max_n, buckets, _read_matrix(source, buckets, dim))
    else:
        _skip(source, 4 * dim * buckets)
    output_rows, output_dim = _unpack(source, "<x2q")
    if output_rows < 0 or output_dim != dim:
        raise _damaged(source, "the output matrix has the wrong shape")
    _skip(source, 4 * dim * output_rows)

    rows.add_words(b"\n".join([*words[:kept], b""]), lambda row: f"word {row + 1}")
    if subwords:
        _add_ngrams(rows.matrix, rows.words, subwords)
    return replace(rows.finish(counts[:kept]), extras=Extras(subwords=subwords))


def _damaged(source: Source, reason: str) -> FormatError:
    return FormatError(f"{source.name}, byte {source.offset}: {reason}; the file is damaged, so download it again")


def _unpack(source: Source, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, b"".join(map(bytes, source.blocks(struct.calcsize(layout)))))


def _check_room(source: Source, count: int) -> None:
    if source.size is not None and source.offset + count > source.size:
        raise source.cut_short()


def _skip(source: Source, count: int) -> None:
    _check_room(source, count)
    for _ in source.blocks(count):
        pass


def _read_dictionary(source: Source, entries: int) -> tuple[list[bytes], NDArray[np.int64]]:
    _check_room(source, 10 * entries)
    words: list[bytes] = []
    packed_counts = bytearray()
    while len(words) < entries:
        source.fill()
        data, position = source.data, 0
        while len(words) < entries and (entry := _ENTRY.match(data, position)):
            words.append(entry[1])
            packed_counts += entry[2]
            position = entry.end()
        if not position:
            raise _damaged(source, "the dictionary is cut short or garbled")
        source.consume(position)
    counts = np.frombuffer(packed_counts, "<i8")
    if counts.min() < 0:
        raise _damaged(source, "a word has a negative count")
    return words, counts


def _read_matrix(source: Source, rows: int, dim: int) -> NDArray[np.float32]:
    start = source.offset
    _check_room(source, 4 * rows * dim)
    # Where the size of the file is unknown, memory follows the bytes that arrive, not the header.
    matrix = np.empty((0 if source.size is None else rows, dim), np.float32)
    filled = 0
    for block in source.blocks(4 * rows * dim):
        if filled + len(block) > matrix.nbytes:
            matrix.resize((min(rows, (2 * filled + len(block)) // (4 * dim) + 1), dim), refcheck=False)
        matrix.reshape(-1).view(np.uint8)[filled : filled + len(block)] = np.frombuffer(block, np.uint8)
        filled += len(block)
    if (bad := first_not_finite(matrix)) is not None:
        raise FormatError(
            f"{source.name}, byte {start + 4 * dim * bad}: a vector holds NaN or infinity; "
            "the file is damaged, or its training diverged"
        )
    return matrix


def _add_ngrams(matrix: NDArray[np.float32], words: list[str], subwords: Subwords) -> None:
    """Make each row the mean of itself and its n-grams' rows. The end-of-line token has no n-grams."""
    for start in range(0, len(words), 4096):
        block = words[start : start + 4096]
        ngrams = np.diff(ngram_buckets(block, subwords.min_n, subwords.max_n, subwords.buckets)[0])
        if "</s>" in block:
            ngrams[block.index("</s>")] = 0
        own_share = (1 / (ngrams + 1))[:, None]
        rows = matrix[start : start + len(block)]
        rows[:] = own_share * rows + (1 - own_share) * subwords.compose(block)
