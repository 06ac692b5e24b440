"""How `memory` is spent on counting."""

from dataclasses import dataclass

from fastvec.corpus._cooccurrence._sparse import ENTRY, PIECE_ENTRIES
from fastvec.corpus._options import CorpusOptions

_TOKEN_BYTES = 8  # An id, and its place in the index.
_TALLY_WORD_BYTES = 13
_RUN_WORD_BYTES = 24  # A run's start and length of a row, and its part of the longest row.
_MAX_FAN_IN = 8


@dataclass(frozen=True)
class Budget:
    """None of this changes a count."""

    chunk_tokens: int  # The text that is counted at once, into one run on disk.
    piece_entries: int  # What a thread holds before it writes, unless one row is longer.
    fan_in: int  # The runs that are merged at once.
    threads: int

    @classmethod
    def plan(cls, options: CorpusOptions, words: int) -> "Budget":
        """60% for the text and 20% for the threads; the rest is for the runs' indexes and the allocator."""
        memory = options.memory_bytes
        piece_entries = min(PIECE_ENTRIES, memory // 200)
        thread_bytes = words * _TALLY_WORD_BYTES + max(piece_entries, words) * 2 * ENTRY.itemsize
        return cls(
            chunk_tokens=min(memory * 3 // 5 // _TOKEN_BYTES, 2**31),
            piece_entries=piece_entries,
            fan_in=min(max(memory // 2 // (words * _RUN_WORD_BYTES), 2), _MAX_FAN_IN),
            threads=min(max(memory // 5 // thread_bytes, 1), options.thread_count),
        )
