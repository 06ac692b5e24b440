"""The word vectors in fastText's .bin, with the n-grams that give vectors to unseen words."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import first_not_finite
from fastvec._kernels.text import hash_ngrams, sum_rows
from fastvec._text import Subwords
from fastvec.errors import FormatError
from fastvec.formats._contents import Contents, Extras
from fastvec.formats._fasttext_layout import Parser
from fastvec.formats._rows import Rows
from fastvec.formats._source import Source


def read_fasttext(source: Source, limit: int | None, encoding: str) -> Contents:
    parser = Parser(source)
    if parser.is_quantised:
        raise FormatError(
            f"{source.name} is a quantised fastText model (.ftz); open it with fastvec.Classifier.load, "
            "or load the vectors of the .bin that it was made from"
        )
    settings, size = parser.settings, parser.dictionary.word_count
    dim = parser.shape(parser.input_rows)[1]
    kept = min(size, limit or size)
    rows = Rows(source, dim, kept, encoding, lenient=True)
    rows.matrix = _read_finite(source, parser, kept)
    parser.skip(4 * dim * (size - kept))
    subwords, min_n = None, max(settings.min_n, 1)
    if settings.buckets and settings.max_n >= min_n:
        subwords = Subwords(min_n, settings.max_n, settings.buckets, _read_finite(source, parser, settings.buckets))
    else:
        parser.skip(4 * dim * settings.buckets)
    parser.flag()
    parser.skip(4 * dim * parser.shape(None)[0])

    words = parser.dictionary.between(0, kept)
    rows.add_words(b"\n".join([*words, b""]), lambda row: f"word {row + 1}")
    if subwords:
        _add_ngrams(rows.matrix, words, subwords, None if parser.is_old else b"</s>")
    return replace(rows.finish(parser.dictionary.counts[:kept]), extras=Extras(subwords=subwords))


def _read_finite(source: Source, parser: Parser, rows: int) -> NDArray[np.float32]:
    start, dim = source.offset, parser.settings.dim
    matrix = parser.array((rows, dim), "<f4")
    if (bad := first_not_finite(matrix)) is not None:
        raise FormatError(
            f"{source.name}, byte {start + 4 * dim * bad}: a vector holds NaN or infinity; "
            "the file is damaged, or its training diverged"
        )
    return matrix


def _add_ngrams(matrix: NDArray[np.float32], words: list[bytes], subwords: Subwords, plain: bytes | None) -> None:
    """Make each row the mean of itself and the rows of its bytes' n-grams. The word `plain` has none."""
    for start in range(0, len(words), 4096):
        bracketed = [b"" if word == plain else b"<%b>" % word for word in words[start : start + 4096]]
        bounds = np.cumsum([0, *map(len, bracketed)], dtype=np.int64)
        offsets, ids = hash_ngrams(b"".join(bracketed), bounds, subwords.min_n, subwords.max_n, subwords.buckets)
        rows = matrix[start : start + len(bracketed)]
        rows[:] = (rows + sum_rows(subwords.matrix, ids, offsets)) / (np.diff(offsets)[:, None] + 1)
