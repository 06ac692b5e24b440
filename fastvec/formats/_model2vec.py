"""A folder that model2vec and sentence-transformers load."""

import json
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import warn
from fastvec._io import write_tensors
from fastvec._table import EmbeddingTable
from fastvec._text import DASHES, STOPS_AND_COMMAS, StaticTokenizer
from fastvec.errors import FormatError
from fastvec.formats._static import unknown_id
from fastvec.formats._words import encode_words

Files = dict[str, Callable[[BinaryIO], object] | None]

_UNKNOWN = "[UNK]"
_WORD = "[\\p{L}\\p{N}][\\p{L}\\p{N}\\p{M}\u200c\u200d]*"

# The tokenizer "text": a token of marks alone, or else a stretch without a cut that starts and ends with what is kept.
_LINE_BREAK = r"(?i)</?br(?![a-z0-9])(?:/?>)?|(?<![a-z0-9])/>"
_SPACE = r"\s\x1c-\x1f"
_CUT = rf"[{_SPACE}{DASHES}]|\.\.\.|--|(?<=-)-"
_KEPT = rf"(?!{_CUT})[^{STOPS_AND_COMMAS}\p{{Ps}}\p{{Pe}}\p{{Pi}}\p{{Pf}}]"
_MARKS_ALONE = rf"(?<![^{_SPACE}])[\p{{P}}$+<=>^`|~]++(?![^{_SPACE}])"
# Before that, it adds the space that "movie.I" and "film,but" lack, and drops the hyphen of "film-".
_MARK = rf"[{STOPS_AND_COMMAS}\p{{Ps}}\p{{Pe}}\p{{Pi}}\p{{Pf}}]"
_UNDOTTED_WORD = rf"(?:\G|(?<=[{_SPACE}{DASHES}]|\.\.\.|--)){_MARK}*+(?:(?!{_CUT})[^.])*?\p{{Ll}}{{2}}"
_NEXT_CLAUSE = rf"[.,!?]{_MARK}*+(?=\p{{Lu}}|i(?![a-zA-Z0-9]))|,{_MARK}*+(?=\p{{Ll}})"
_MISSING_SPACE = rf"{_UNDOTTED_WORD}\K-?{_MARK}*?(?:{_NEXT_CLAUSE})"
_LAST_HYPHEN = rf"(?<=\p{{Ll}}\p{{Ll}})-(?!-)(?={_MARK}*(?:{_CUT}|\z))"

_PATTERNS = {
    "text": rf"{_MARKS_ALONE}|{_KEPT}(?:(?:(?!{_CUT}).)*{_KEPT})?",
    "whitespace": r"[^ \t\n\r\f\v]+",
    "words": _WORD,
}


def model2vec_files(table: EmbeddingTable) -> Files:
    if table.static is not None:
        return _with_own_tokenizer(table, table.static)
    encode_words(table.words, "model2vec", "")
    if callable(table.tokenizer) or table.phrases is not None:
        lost = "a tokenizer function" if callable(table.tokenizer) else "phrases"
        message = f"the model2vec format has no place for {lost}, so texts will differ; save as .safetensors instead"
        warn(message)
    vocabulary = {word: row for row, word in enumerate(table.words)}
    unknown = _UNKNOWN
    while unknown in vocabulary:  # A word of that spelling keeps its own row.
        unknown = f"[{unknown}]"
    vocabulary[unknown] = len(vocabulary)
    tokenizer = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [],
        **_splitting(table),
        "post_processor": None,
        "decoder": None,
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": unknown},
    }
    rows = [table.matrix, np.zeros((1, table.matrix.shape[1]), np.float32)]  # The last is for unknown words.
    return _files(rows, json.dumps(tokenizer, ensure_ascii=False).encode(), normalize=False, max_length=None)


def _with_own_tokenizer(table: EmbeddingTable, static: StaticTokenizer) -> Files:
    """A static model's rows, back in the order of its tokenizer."""
    ids = list(map(static.vocabulary.get, table.words))
    if set(ids) != set(range(len(static.vocabulary))):
        raise FormatError("a model2vec folder needs a vector for each token, and these lack some; save as .safetensors")
    if static.prompt or static.keep_last:
        raise FormatError("model2vec has no prompts, and keeps only the start of a text; save as .safetensors")
    rows = table.matrix[np.argsort(np.array(ids))]
    _check_same_rules(static, rows)
    return _files([rows], static.definition.tobytes(), normalize=static.normalize, max_length=static.max_tokens)


def _check_same_rules(static: StaticTokenizer, rows: NDArray[np.float32]) -> None:
    """A model from sentence-transformers may take the mean of other tokens than model2vec would."""
    unknown = unknown_id(static.described["model"], static.vocabulary)
    # A row of zeros changes only the length of a mean.
    if unknown is not None and unknown != static.dropped and (rows[unknown].any() or not static.normalize):
        raise FormatError(
            "model2vec leaves out the unknown token, which this model gives a vector, so it would embed texts "
            "differently; save as .safetensors"
        )
    if static.max_tokens is not None and static.max_characters is None:
        raise FormatError(
            "model2vec cuts long texts by their characters, and this model by their tokens, so it would embed them "
            "differently; save as .safetensors"
        )


def _files(rows: list[NDArray[np.float32]], tokenizer: bytes, normalize: bool, max_length: int | None) -> Files:
    config = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": rows[0].shape[1],
        "normalize": normalize,
        "max_length": max_length,
    }
    modules = [{"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"}]
    if normalize:
        modules.append({"idx": 1, "name": "1", "path": "1_Normalize", "type": "sentence_transformers.models.Normalize"})
    return {
        "model.safetensors": lambda file: write_tensors(file, {"embeddings": rows}, {}),
        "tokenizer.json": lambda file: file.write(tokenizer),
        "config.json": lambda file: file.write(json.dumps(config, indent=2).encode() + b"\n"),
        "modules.json": lambda file: file.write(json.dumps(modules, indent=2).encode() + b"\n"),
        # Parts of a model that was there, which some reader would prefer or apply.
        "0_StaticEmbedding/model.safetensors": None,
        "0_StaticEmbedding/tokenizer.json": None,
        "config_sentence_transformers.json": None,
    }


def _splitting(table: EmbeddingTable) -> dict[str, Any]:
    """The steps of the tokenizers library that come nearest to how `embed` splits text for these vectors."""
    name = table.tokenizer if isinstance(table.tokenizer, str) else None
    pattern = _PATTERNS.get(name or "", f"{_WORD}(?:[-'\u2019._]{_WORD})*")
    steps: list[dict[str, Any]] = []
    if name == "text":
        for found, content in ((_LINE_BREAK, " "), (_MISSING_SPACE, " "), (_LAST_HYPHEN, "")):
            steps.append({"type": "Replace", "pattern": {"Regex": found}, "content": content})
    if name == "words" or all(word == word.lower() for word in table.words):
        steps.append({"type": "Lowercase"})
    return {
        "normalizer": {"type": "Sequence", "normalizers": steps} if steps else None,
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True},
    }
