"""Signs that a corpus was not split into words as its owner meant."""

import unicodedata

import numpy as np

from fastvec._checks import warn
from fastvec._parallel import Communicator
from fastvec.corpus._provisional import ProvisionalIds
from fastvec.corpus._wordlist import WordList
from fastvec.errors import CorpusError

# Scripts without spaces, as ranges of the first two UTF-8 bytes, and a mean length in characters that only clauses
# pass. Segmented Chinese and Japanese average under two characters a word, and Thai about four.
_UNSPACED = {
    "Chinese or Japanese": ([(0xE381, 0xE383), (0xE390, 0xE9BF)], 3),
    "Thai, Lao, Burmese or Khmer": ([(0xE0B8, 0xE0BB), (0xE180, 0xE181), (0xE19E, 0xE19F)], 10),
}
_SCRIPT_SHARE = 0.05  # Of the corpus's bytes; less is a quotation.
_SPELLING_SHARE = 0.01  # Of the occurrences of words that are not ASCII; less is a stray.
_ACCENTED_SHARE = 2e-4  # Of all occurrences; with fewer, the spelling of accents does not matter.
_SPELLINGS_COMPARED = 20_000


def check_sentences_are_split(stream: ProvisionalIds, comm: Communicator) -> None:
    """Refuse token lists that each hold one whole sentence."""
    found = comm.allgather(_lone_sentence(stream))
    examples = [example for example in found if example]
    if None not in found and examples:
        raise CorpusError(
            f"each list of the corpus holds a single token, such as {examples[0]!r:.60}, so no words share a window; "
            "split the sentences, as with sentence.split(), or pass them as str without the lists around them"
        )


def _lone_sentence(stream: ProvisionalIds) -> str | None:
    """None if any line has two tokens; otherwise a token with white space in it, or ""."""
    example, previous = "", 0
    for words, chunks in stream.segments():
        for ids in map(stream.read, chunks):
            if (previous and ids[0]) or np.logical_and(ids[:-1], ids[1:]).any():
                return None
            previous = ids[-1]
        example = example or next((word for word in words.between(0, 1000).decode() if len(word.split()) > 1), "")
    return example


def warn_of_poor_splitting(words: WordList, tokenizer: str) -> None:
    """`words` are what a named tokenizer found, the rare ones included."""
    leads = np.flatnonzero(words.text >= 0xC0)
    if len(leads) == 0:
        return
    owners = np.searchsorted(words.offsets, leads, "right") - 1
    prefixes = words.text[leads].astype(np.uint16) << 8 | words.text[leads + 1]
    corpus_bytes = np.diff(words.offsets) @ words.counts
    for script, (ranges, longest_mean) in _UNSPACED.items():
        in_script = owners[np.any([(low <= prefixes) & (prefixes <= high) for low, high in ranges], axis=0)]
        characters, tokens = words.counts[in_script].sum(), words.counts[np.unique(in_script)].sum()
        if characters > longest_mean * tokens and 3 * characters > _SCRIPT_SHARE * corpus_bytes:
            example = words.take(np.bincount(in_script).argmax(0, keepdims=True)).decode()[0]
            warn(
                f"the corpus has {script} text without spaces between its words, which tokenizer={tokenizer!r} cannot "
                f"segment, so whole clauses such as {example[:20]!r} become words; pass a segmenter as tokenizer="
            )
    accented = owners[np.diff(owners, prepend=-1) > 0]
    if words.counts[accented].sum() > _ACCENTED_SHARE * words.counts.sum():
        frequent = accented[np.argsort(-words.counts[accented])[:_SPELLINGS_COMPARED]]
        _warn_of_two_spellings(words.take(frequent), tokenizer)


def _warn_of_two_spellings(words: WordList, tokenizer: str) -> None:
    """`words` are in order of falling count."""
    seen: set[str] = set()
    doubles: dict[str, int] = {}
    for word, count in zip(words.decode(), words.counts.tolist(), strict=True):
        if (composed := unicodedata.normalize("NFC", word)) in seen:
            doubles.setdefault(composed, count)
        seen.add(composed)
    if sum(doubles.values()) > _SPELLING_SHARE * words.counts.sum():
        warn(
            f"the corpus mixes composed and decomposed accents, which tokenizer={tokenizer!r} does not normalise, so "
            f"words such as {next(iter(doubles))[:40]!r} are counted as two; "
            "pass the text through unicodedata.normalize('NFC', text) first"
        )
