"""Teaching the native reader BERT's tokenizer: its pieces, and what it makes of each character."""

import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.text import (
    MAX_VOCABULARY_BYTES,
    MAX_WORD_CHARACTERS,
    WordPieceReader,
    character_entry,
    pack_words,
)

_PRINTABLE_ASCII = "".join(map(chr, range(33, 127)))
_KINDS = {1: "letter", 2: "space", 3: "mark"}  # By the number of words that the character makes between two letters.


class Characters:
    """Asks the tokenizer about each character once, so that its own tables of Unicode decide, and not Python's."""

    def __init__(self, tokenizer: Any, normalizing_steps: list[dict[str, Any]]) -> None:
        self._tokenizer, self._steps = tokenizer, normalizing_steps
        self._table = np.zeros(0x110000, np.uint64)  # Pages that are never written cost nothing.
        self._asked: set[str] = set()
        self._learns = False

    def teach(
        self, reader: WordPieceReader, vocabulary: dict[str, int], items: NDArray[np.int32], added: list[str]
    ) -> None:
        """For a tokenizer that splits as BERT's does. `added` are the spellings of its added tokens."""
        model, tokens = self._tokenizer.model, self._tokenizer.get_added_tokens_decoder().values()
        kinds = {step["type"] for step in self._steps}
        if type(model).__name__ != "WordPiece" or "Precompiled" in kinds:
            return
        pieces = dict(vocabulary)
        for token in tokens:
            if model.token_to_id(token.content) is None:
                pieces.pop(token.content, None)
        packed, longest = pack_words(pieces), model.max_input_chars_per_word
        if len(packed) > MAX_VOCABULARY_BYTES or longest > MAX_WORD_CHARACTERS or model.unk_token not in pieces:
            return
        self._ask(_PRINTABLE_ASCII)
        # Beyond ASCII, other normalisers look at neighbours, and the reader could overlook an added token.
        plain_tokens = all(token.content.isascii() and not token.normalized for token in tokens)
        self._learns = kinds <= {"BertNormalizer"} and plain_tokens
        rows, unknown = items[np.fromiter(pieces.values(), np.int64, len(pieces))], int(items[pieces[model.unk_token]])
        prefix = model.continuing_subword_prefix.encode()
        reader.use_pieces(packed, rows, prefix, unknown, longest, self._table, map(str.encode, added))

    def learn(self, text: str) -> None:
        if self._learns:
            self._ask(text)

    def _ask(self, text: str) -> None:
        normalizer, split = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer.pre_tokenize_str
        # Stripping accents puts the marks that it leaves in order, so those depend on their neighbours.
        reorders = any(step.get("strip_accents") or step.get("lowercase") for step in self._steps)
        for character in set(text) - self._asked:
            self._asked.add(character)
            if unicodedata.category(character) in ("Cs", "Cn"):
                continue
            normal = character if normalizer is None else normalizer.normalize_str(character)
            if not (reorders and any(map(unicodedata.combining, normal))):
                parts = [(ord(part), _KINDS[len(split(f"a{part}a"))]) for part in normal]
                self._table[ord(character)] = character_entry(parts)
