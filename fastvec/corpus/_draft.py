"""The one pass over the text: every token gets a provisional id, which is written to disk and counted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.text import WordTable, fill_and_count, fold_words
from fastvec._parallel import map_in_order
from fastvec.corpus._blocks import Block
from fastvec.corpus._options import CorpusOptions
from fastvec.corpus._scratch import ScratchFile
from fastvec.corpus._tally import is_full
from fastvec.corpus._wordlist import WordList

_CHUNK_IDS = 1 << 17
_MAX_THREADS = 8  # Reading, counting and writing stay on one thread, so more would only take memory.

Chunks = Iterator[NDArray[np.uint32]]
_Scan = tuple[NDArray[np.uint32], NDArray[np.int64]]


class Draft:
    """A stream of provisional ids, in segments that each have a list of words of their own.

    A segment ends when its words fill the memory. In each, id 0 is a line end: the empty word, with count 0.
    """

    def __init__(self, ids: ScratchFile, words: ScratchFile) -> None:
        self.ids = ids
        self.words = words
        self.ends: list[int] = []
        self.tokens = self.lines = 0
        self.has_text = False  # Whether a named tokenizer split any of it.

    def end_segment(self, words: WordList, end: int) -> None:
        words.counts[0] = 0
        self.words.append_words(words)
        self.ends.append(end)
        self.tokens += int(words.counts.sum())

    def segments(self) -> Iterator[tuple[WordList, Chunks]]:
        for words, start, end in zip(self.words.word_lists(), [0, *self.ends], self.ends, strict=False):
            yield words, self._chunks(start, end)

    def _chunks(self, start: int, end: int) -> Chunks:
        for first in range(start, end, _CHUNK_IDS):
            yield self.ids.read(4 * first, min(_CHUNK_IDS, end - first), np.uint32)


def write_draft(draft: Draft, blocks: Iterable[Block], options: CorpusOptions, report: Callable[[int], object]) -> None:
    """Threads split blocks and look their tokens up; this one adds the new words, in the order of the text."""
    table = WordList.of([""]).to_table()
    memory_bytes = options.memory_bytes

    def scan(block: Block) -> tuple[Block, WordTable, _Scan]:
        if options.tokenizer == "words" and not block.packed:
            block = Block(fold_words(block.data), packed=False)
        used = table
        return block, used, used.scan(*block)

    with closing(map_in_order(scan, blocks, min(options.thread_count, _MAX_THREADS))) as scans:
        for block, used, found in scans:
            draft.has_text |= not block.packed
            if is_full(table, memory_bytes):
                draft.end_segment(WordList(*table.columns()), draft.ids.size // 4)
                table = WordList.of([""]).to_table()
            ids, (places, starts, ends) = found if used is table else table.scan(*block)
            inserted = table.insert(block.data, starts, ends)
            counts = table.columns()[2]
            fill_and_count(ids, places, inserted, counts)
            draft.ids.append(ids)
            report(len(ids) - int(counts[0]))
            draft.lines += int(counts[0])
            counts[0] = 0
    draft.end_segment(WordList(*table.columns()), draft.ids.size // 4)
