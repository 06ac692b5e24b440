"""The native format: a store of kind "vectors". Opening one maps it, and reads neither the matrix nor the words.

Tensors: matrix, words, and where they exist counts, phrases, ngrams, ngram_buckets, and for debiasing step i
debiasing.i.words, debiasing.i.projection and debiasing.i.offset. Version 2 adds tokenizer_json, and is written
only for static models, so that a reader of version 1 opens all others and cannot embed these by the wrong rule.
"""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastvec._io import Arrays, pack_words, read_store, unpack_words, write_store
from fastvec._text import Phrases, Subwords
from fastvec.formats._contents import Contents, Debiasing, Extras
from fastvec.formats._packed_words import PackedWords
from fastvec.formats._source import Source

KIND = "vectors"
VERSION = 2


def write_native(contents: Contents, file: BinaryIO, format: str = "native") -> None:
    write_store(file, KIND, 1 if contents.extras.static is None else VERSION, *pack_contents(contents))


def pack_contents(contents: Contents) -> tuple[dict[str, Any], Arrays]:
    words, extras = contents.words, contents.extras
    metadata: dict[str, Any] = {"tokenizer": extras.tokenizer}
    arrays: Arrays = {
        "matrix": contents.matrix,
        "words": words.packed if isinstance(words, PackedWords) else pack_words(words),
    }
    if contents.counts is not None:
        arrays["counts"] = np.asarray(contents.counts, np.int64)
    if extras.phrases is not None:
        arrays["phrases"] = pack_words(extras.phrases.to_words())
    if (subwords := extras.subwords) is not None:
        metadata["subwords"] = {name: int(getattr(subwords, name)) for name in ("min_n", "max_n", "buckets")}
        arrays["ngrams"] = subwords.matrix
        if subwords.bucket_ids is not None:
            arrays["ngram_buckets"] = np.asarray(subwords.bucket_ids, np.int64)
    if extras.static is not None:
        metadata["static"] = extras.static.rules()
        arrays["tokenizer_json"] = extras.static.definition
    metadata["debiasing"] = [{"method": step.method, "details": step.details} for step in extras.debiasing]
    for i, step in enumerate(extras.debiasing):
        parts = {"words": pack_words(step.fitted_words), "projection": step.projection, "offset": step.offset}
        arrays |= {f"debiasing.{i}.{name}": part for name, part in parts.items() if part is not None}
    return metadata, arrays


def is_native(source: Source) -> bool:
    """A safetensors file starts with the 64-bit length of its JSON header."""
    return bytes(source.data[4:9]) == b"\0\0\0\0{"


def read_native(source: Source, limit: int | None) -> Contents:
    with read_store(source.file.mapped(bytes(source.data)), source.name, KIND, VERSION) as (metadata, arrays):
        contents = unpack_contents(metadata, arrays, source.name)
    if limit is None or limit >= len(contents.words):
        return contents
    counts = None if contents.counts is None else contents.counts[:limit]
    return Contents(contents.words[:limit], contents.matrix[:limit], counts, contents.extras)


def unpack_contents(metadata: dict[str, Any], arrays: Arrays, name: str) -> Contents:
    """The inverse of `pack_contents`. Call it inside `open_store`, which reports its errors as damage."""
    count, dim = arrays["matrix"].shape
    words = PackedWords(_tensor(arrays, "words", "B", -1), name)
    if len(words) != count or not dim:
        raise ValueError(f"{len(words)} words for a matrix of {count} by {dim}")
    if not isinstance(metadata["tokenizer"], str | None):
        raise TypeError("the tokenizer's name is not text")
    phrases = subwords = static = None
    if "phrases" in arrays:
        phrases = Phrases.from_words(unpack_words(arrays["phrases"]))
    if "subwords" in metadata:
        subwords = _unpack_subwords(metadata["subwords"], arrays, dim)
    if "static" in metadata:
        from fastvec._text import StaticTokenizer

        static = StaticTokenizer(_tensor(arrays, "tokenizer_json", "B", -1), **metadata["static"])
    debiasing = tuple(
        Debiasing(
            str(step["method"]),
            dict(step["details"]),
            tuple(unpack_words(arrays[f"debiasing.{i}.words"])),
            _optional(arrays, f"debiasing.{i}.projection", "fd", dim, dim),
            _optional(arrays, f"debiasing.{i}.offset", "fd", dim),
        )
        for i, step in enumerate(metadata["debiasing"])
    )
    extras = Extras(metadata["tokenizer"], phrases, subwords, debiasing, static)
    return Contents(words, _tensor(arrays, "matrix", "f", count, dim), _optional(arrays, "counts", "lq", count), extras)


def _unpack_subwords(options: dict[str, Any], arrays: Arrays, dim: int) -> Subwords:
    min_n, max_n, buckets = (int(options[key]) for key in ("min_n", "max_n", "buckets"))
    if not 1 <= min_n <= max_n < 1 << 31 or not 1 <= buckets < 1 << 32:
        raise ValueError("the n-gram options are impossible")
    ids = _optional(arrays, "ngram_buckets", "lq", -1)
    matrix = _tensor(arrays, "ngrams", "f", buckets if ids is None else len(ids), dim)
    return Subwords(min_n, max_n, buckets, matrix, ids)


def _tensor(arrays: Arrays, name: str, types: str, *shape: int) -> NDArray[Any]:
    """A tensor that has one of these NumPy type codes, and this shape; -1 is any length."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(want in (-1, have) for want, have in zip(shape, array.shape, strict=True))
    if not fits or array.dtype.char not in types:
        raise ValueError(f"the tensor {name} has the wrong type or shape")
    return array


def _optional(arrays: Arrays, name: str, types: str, *shape: int) -> NDArray[Any] | None:
    return _tensor(arrays, name, types, *shape) if name in arrays else None
