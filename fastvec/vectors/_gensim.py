"""To and from gensim's `KeyedVectors`, in memory."""

from typing import Any

import numpy as np

from fastvec._checks import check_counts, check_matrix, check_vocabulary, require, warn
from fastvec._kernels.text import sum_rows
from fastvec._linalg import Ids, Matrix
from fastvec._table import EmbeddingTable, Ngrams, ngram_buckets
from fastvec.errors import OptionError


def to_gensim(table: EmbeddingTable) -> Any:
    models, ngrams = require("gensim.models", "gensim"), table.ngrams
    words, dim = list(table.words), table.matrix.shape[1]
    if ngrams is not None and table.debiasing:
        message = "gensim could not debias the words that it composes, so the n-grams were left out"
        warn(message)
        ngrams = None
    if ngrams is None:
        kv = models.KeyedVectors(dim)
    else:
        kv = models.fasttext.FastTextKeyedVectors(dim, ngrams.min_n, ngrams.max_n, ngrams.buckets)
    kv.index_to_key, kv.key_to_index = words, {word: row for row, word in enumerate(words)}
    kv.vectors, kv.next_index = np.array(table.matrix), len(words)
    if table.counts is not None:
        kv.expandos["count"] = np.array(table.counts)
    if ngrams is not None:
        _add_ngrams(kv, ngrams, table.ngram_matrix)
    return kv


def _add_ngrams(kv: Any, ngrams: Ngrams, ngram_matrix: Matrix) -> None:
    """gensim saves no word vectors, but composes them on loading; so a word's own row must make up the difference."""
    kv.vectors_ngrams = np.zeros((ngrams.buckets, kv.vector_size), np.float32)
    kv.vectors_ngrams[slice(None) if ngrams.bucket_ids is None else ngrams.bucket_ids] = ngram_matrix
    offsets, ids = ngram_buckets(kv.index_to_key, ngrams.min_n, ngrams.max_n, ngrams.buckets)
    kv.buckets_word = np.split(ids.astype(np.uint32), offsets[1:-1])
    sizes = (np.diff(offsets)[:, None] + 1).astype(np.float32)
    kv.vectors_vocab = kv.vectors * sizes - sum_rows(kv.vectors_ngrams, ids, offsets)
    kv.vectors_vocab_lockf, kv.vectors_ngrams_lockf = np.ones(1, np.float32), np.ones(1, np.float32)


def from_gensim(source: Any) -> EmbeddingTable:
    kv = getattr(source, "wv", source)
    if not all(hasattr(kv, name) for name in ("index_to_key", "vectors", "expandos")):
        raise OptionError(f"from_gensim takes gensim 4's KeyedVectors, or a model, not {type(source).__name__}")
    has_ngrams = bool(getattr(kv, "bucket", 0)) and kv.vectors_ngrams is not None
    if not isinstance(kv.vectors, np.ndarray) or (has_ngrams and not isinstance(kv.vectors_ngrams, np.ndarray)):
        raise OptionError(
            "these KeyedVectors keep their rows in a compressed form, as compress-fasttext's do, which from_gensim "
            "cannot read; for the words that you need, use fastvec.Vectors(words, [kv[word] for word in words])"
        )
    if len(kv.vectors) < len(kv.key_to_index):
        raise OptionError("these KeyedVectors have keys without vectors; train the model first")
    rows = [row for row, key in enumerate(kv.index_to_key) if key is not None]  # None marks room that is not yet used.
    keys = map(kv.index_to_key.__getitem__, rows)
    words = check_vocabulary([str(int(key)) if isinstance(key, int | np.integer) else key for key in keys])
    ngrams = ngram_matrix = None
    if has_ngrams:
        ngrams = Ngrams(int(kv.min_n), int(kv.max_n), int(kv.bucket))
        ngram_matrix = np.array(kv.vectors_ngrams, np.float32)
    matrix = check_matrix(kv.vectors[rows], words, False)
    return EmbeddingTable.of(words, matrix, _counts(kv, rows), ngrams=ngrams, ngram_matrix=ngram_matrix)


def _counts(kv: Any, rows: list[int]) -> Ids | None:
    """A word that was added after the others were counted gets 0."""
    if "count" not in kv.expandos:
        return None
    counted = np.trim_zeros(kv.expandos["count"], "b")
    events = getattr(kv, "lifecycle_events", None) or ()
    is_from_file = any(event["event"] == "load_word2vec_format" for event in events)
    if is_from_file and (np.diff(counted) == -1).all():  # For a file without counts, gensim makes up n, n - 1, ...
        return None
    return check_counts(np.pad(counted, (0, len(kv.index_to_key)))[rows], len(rows))
