"""Raw text to the tokens that given vectors know.

Pretrained vocabularies disagree on "don't", "U.S." and "well-known", so a piece between spaces is kept whole
if the vocabulary has it, and is otherwise taken apart a step at a time.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from fastvec._text import resolve_tokenizer
from fastvec.tasks._lexicon import Lexicon

_CLITIC = re.compile(r"(?<=\w)(?:n['’]t|['’](?:s|re|ve|ll|d|m))$", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)+")
_PIECE = re.compile(r"[^\s\ufeff]+")
_SENTENCE_ENDS = frozenset(".!?。！？")


def _is_letter(char: str) -> bool:
    return unicodedata.category(char)[0] in "LMN"


def _split_core(core: str, lexicon: Lexicon) -> list[str]:
    """Split a piece that begins and ends with a letter or digit."""
    if lexicon.spelling(core) or _NUMBER.fullmatch(core):
        return [core]
    clitic = _CLITIC.search(core)
    stem, ending = (core[: clitic.start()], [clitic.group()]) if clitic else (core, [])
    if lexicon.spelling(stem):
        return [stem, *ending]
    parts: list[str] = []
    for letters, run in groupby(stem, _is_letter):
        chars = list(run)
        parts += ["".join(chars)] if letters else chars
    return parts + ending


def _split_piece(piece: str, lexicon: Lexicon) -> list[str]:
    """Tokens that, joined, are `piece` again."""
    if lexicon.spelling(piece):
        return [piece]
    letters = [i for i, char in enumerate(piece) if _is_letter(char)]
    if not letters:
        return list(piece)
    start, end = letters[0], letters[-1] + 1
    if piece[end : end + 1] == "." and lexicon.spelling(piece[start : end + 1]):
        return [*piece[:start], piece[start : end + 1], *piece[end + 1 :]]
    return [*piece[:start], *_split_core(piece[start:end], lexicon), *piece[end:]]


def split_texts(texts: list[str | list[str]], lexicon: Lexicon) -> list[list[str]]:
    """Each text as tokens, with the vectors' phrases joined. As in training, no phrase spans two lines."""
    split_piece = cache(lambda piece: _split_piece(piece, lexicon))

    def split_pieces(line: str) -> list[str]:
        return [token for piece in _PIECE.findall(line) for token in split_piece(piece)]

    split_line = resolve_tokenizer("words") if lexicon.vectors.tokenizer == "words" else split_pieces

    def split(text: str | list[str]) -> list[str]:
        lines = map(split_line, text.split("\n")) if isinstance(text, str) else [text]
        return [token for line in lines for token in lexicon.join_phrases(line)]

    return [split(text) for text in texts]


def sentence_offsets(text: str, lexicon: Lexicon) -> Iterator[list[tuple[int, int]]]:
    """The (start, end) of each token, by sentence. A blank line or a final stop ends a sentence."""
    sentence: list[tuple[int, int]] = []
    for piece in _PIECE.finditer(text):
        start = piece.start()
        if sentence:
            last_start, last_end = sentence[-1]
            if text[last_start:last_end] in _SENTENCE_ENDS or text.count("\n", last_end, start) > 1:
                yield sentence
                sentence = []
        for token in _split_piece(piece.group(), lexicon):
            sentence.append((start, start + len(token)))
            start += len(token)
    if sentence:
        yield sentence
