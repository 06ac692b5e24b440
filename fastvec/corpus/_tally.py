"""Exact counts of any number of distinct words, in bounded memory and over all ranks."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack

from fastvec._io import StrPath
from fastvec._kernels.text import WordTable, add_counts
from fastvec._parallel import Team
from fastvec.corpus._scratch import ScratchFile
from fastvec.corpus._wordlist import WordList

_SPILL_FILES = 32
_RANK_SEED = 1000  # Spills use their depth as the seed.


def is_full(table: WordTable, memory_bytes: int) -> bool:
    # Apart from its text a word takes up to 67 bytes, and half as much again while the table grows.
    # The lower bound on the size lets a few huge words through, which no spill could separate.
    return table.size > 2 and 160 * table.size + 2 * table.text_bytes > memory_bytes


def tally(
    lists: Iterable[WordList], memory_bytes: int, folder: StrPath | None, team: Team
) -> Generator[WordList, None, None]:
    """Sum the counts of equal words. Each word comes out once, on one rank, in no particular order.

    Each list that comes out is valid until the next is asked for.
    """
    pieces = (piece for words in lists for piece in words.pieces())
    return _sum(_sent_to_owners(pieces, team) if team.size > 1 else pieces, WordTable(), memory_bytes, folder, 0)


def _sent_to_owners(pieces: Iterator[WordList], team: Team) -> Iterator[WordList]:
    while True:
        piece = next(pieces, None)
        hands: list[WordList | None] = [None] * team.size if piece is None else [*piece.deal(team.size, _RANK_SEED)]
        received = [words for words in team.exchange(hands) if words is not None]
        if not received:
            return
        yield from received


def _sum(
    pieces: Iterable[WordList], table: WordTable, memory_bytes: int, folder: StrPath | None, depth: int
) -> Generator[WordList, None, None]:
    """A full table is dealt by hash to files, each of which is then summed in the same way."""
    spills: list[ScratchFile] = []

    def spill() -> None:
        for piece in WordList(*table.columns()).pieces():
            for file, hand in zip(spills, piece.deal(_SPILL_FILES, depth), strict=True):
                file.append_words(hand)
        table.clear()

    with ExitStack() as files:
        for piece in pieces:
            if is_full(table, memory_bytes):
                spills = spills or [files.enter_context(ScratchFile(folder)) for _ in range(_SPILL_FILES)]
                spill()
            ids = table.insert(*piece.spans)
            add_counts(ids, piece.counts, table.columns()[2])
        if not spills:
            yield from WordList(*table.columns()).pieces()
            table.clear()
            return
        spill()
        for file in spills:
            yield from _sum(file.word_lists(), table, memory_bytes, folder, depth + 1)
            file.close()
