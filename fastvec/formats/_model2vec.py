"""A folder that model2vec loads: model.safetensors, tokenizer.json and config.json."""

import json
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from fastvec._io import write_tensors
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
    rows = [contents.matrix, np.zeros((1, dim), np.float32)]  # The last is for unknown words.
    config = {"model_type": "model2vec", "architectures": ["StaticModel"], "hidden_dim": dim}
    config |= {"normalize": False, "max_length": None}
    return {
        "model.safetensors": lambda file: write_tensors(file, {"embeddings": rows}, {}),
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
