"""A folder that model2vec loads: model.safetensors, tokenizer.json and config.json."""

import json
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastvec.formats._contents import Contents
from fastvec.formats._words import encode_words

_UNKNOWN = "[UNK]"
_WORD = "[\\p{L}\\p{N}][\\p{L}\\p{N}\\p{M}\u200c\u200d]*"
_PATTERNS = {"whitespace": r"[^ \t\n\r\f\v]+", "words": _WORD}


def model2vec_files(contents: Contents) -> dict[str, Callable[[BinaryIO], object]]:
    encode_words(contents.words, "model2vec", "")
    vocabulary = {word: row for row, word in enumerate(contents.words)}
    unknown = _UNKNOWN
    while unknown in vocabulary:  # A word of that spelling keeps its own row.
        unknown = f"[{unknown}]"
    vocabulary[unknown] = len(vocabulary)
    tokenizer = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [],
        **_splitting(contents),
        "post_processor": None,
        "decoder": None,
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": unknown},
    }
    dim = contents.matrix.shape[1]
    config = {"model_type": "model2vec", "architectures": ["StaticModel"], "hidden_dim": dim, "normalize": False}
    return {
        "model.safetensors": lambda file: _write_embeddings(contents.matrix, file),
        "tokenizer.json": lambda file: file.write(json.dumps(tokenizer, ensure_ascii=False).encode()),
        "config.json": lambda file: file.write(json.dumps(config, indent=2).encode() + b"\n"),
    }


def _splitting(contents: Contents) -> dict[str, Any]:
    """The steps of the tokenizers library that come nearest to how `embed` splits text for these vectors."""
    name = contents.extras.tokenizer
    pattern = _PATTERNS.get(name or "", f"{_WORD}(?:[-'\u2019._]{_WORD})*")
    lower = name == "words" or (name is None and all(word == word.lower() for word in contents.words))
    return {
        "normalizer": {"type": "Lowercase"} if lower else None,
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True},
    }


def _write_embeddings(matrix: NDArray[np.float32], file: BinaryIO) -> None:
    """The matrix and a zero row, streamed, where the safetensors library would hold two copies."""
    rows, dim = len(matrix) + 1, matrix.shape[1]
    entry = {"dtype": "F32", "shape": [rows, dim], "data_offsets": [0, 4 * rows * dim]}
    header = json.dumps({"embeddings": entry}).encode()
    header += b" " * (-len(header) % 8)
    file.write(len(header).to_bytes(8, "little") + header)
    file.writelines(matrix[start : start + 4096].tobytes() for start in range(0, len(matrix), 4096))
    file.write(bytes(4 * dim))
