"""Choosing the words to keep, the same on every rank."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fastvec._checks import warn
from fastvec._parallel import Communicator
from fastvec.corpus._options import CorpusOptions
from fastvec.corpus._provisional import ProvisionalIds
from fastvec.corpus._totals import in_chunks, sum_counts
from fastvec.corpus._wordlist import MISSING, WordList
from fastvec.errors import CorpusError

_BYTES_PER_KEPT_WORD = 50


@dataclass(frozen=True)
class WordCounts:
    """The counts of a corpus over all ranks."""

    frequent: WordList  # In no order, but the same on every rank; without the known words.
    known: WordList
    distinct: int
    highest_count: int
    qualified: int  # The other words that reach the minimum count, kept or not.
    is_pruned: bool  # Whether memory left some of those out.


def count_words(
    stream: ProvisionalIds,
    min_count: int,
    wanted: int | None,
    known: WordList,
    options: CorpusOptions,
    comm: Communicator,
    changes: Sequence[WordList] = (),
) -> WordCounts:
    """Count the `known` words, and find the `wanted` most frequent others that reach `min_count`.

    The counts of `changes` are added to the stream's.
    """
    room = options.memory_bytes // _BYTES_PER_KEPT_WORD
    limit = room if wanted is None else min(wanted, room)
    threads = options.thread_count
    known_table, known_counts = known.to_table(threads), np.zeros(len(known), np.int64)
    kept: list[WordList] = []
    held = distinct = qualified = highest = 0
    floor = min_count
    lists = stream.words.word_lists()
    if len(stream.ends) > 1 or comm.size > 1 or changes:  # Otherwise each word has its whole count in one place.
        lists = sum_counts(in_chunks(chain(lists, changes)), options, comm)
    with closing(lists) as totals:
        for words in totals:
            is_new = np.ones(len(words), np.bool_)
            if len(known):
                ids = words.ids_in(known_table, threads)
                is_new = ids == MISSING
                np.add.at(known_counts, ids[~is_new], words.counts[~is_new])
            distinct += int(np.count_nonzero(words.counts))
            qualified += int(np.count_nonzero(is_new & (words.counts >= min_count)))
            highest = max(highest, int(words.counts.max(initial=0)))
            kept.append(words.take(np.flatnonzero(is_new & (words.counts >= floor)), threads))
            held += len(kept[-1])
            if 2 * held > 3 * limit:
                kept = [_top(kept, limit, threads)]
                held = limit
                floor = int(kept[0].counts.min(initial=highest))
    frequent = _top(kept, limit, threads)
    if comm.size > 1:
        comm.allreduce(known_counts)
        frequent = _top(comm.allgather(frequent), limit, threads)
    distinct, qualified = sum(comm.allgather(distinct)), sum(comm.allgather(qualified))
    is_pruned = qualified > limit and limit != wanted
    counted = WordList(known.text, known.offsets, known_counts)
    return WordCounts(frequent, counted, distinct, max(comm.allgather(highest)), qualified, is_pruned)


def _top(lists: list[WordList], limit: int, threads: int) -> WordList:
    words = WordList.concatenate(lists)
    return words if len(words) <= limit else words.take(words.ranking(threads)[:limit], threads)


def count_vocabulary(
    stream: ProvisionalIds, known: Mapping[str, int], options: CorpusOptions, comm: Communicator, *changes: WordList
) -> WordCounts:
    """Count the words that get a row."""
    wanted = None if options.max_vocab is None else max(0, options.max_vocab - len(known))
    return count_words(stream, options.min_count, wanted, WordList.of(list(known)), options, comm, changes)


def choose_vocabulary(
    counted: WordCounts, known: Mapping[str, int], options: CorpusOptions, comm: Communicator
) -> WordList:
    """The words in their final order, with their counts in this corpus."""
    if counted.is_pruned and comm.rank == 0:
        warn(
            f"pruned the vocabulary to its {len(counted.frequent):,} most frequent words, since the "
            f"{counted.qualified:,} that occur at least {options.min_count} times do not fit in "
            f"memory={options.memory!r}; raise memory or min_count"
        )
    if not counted.distinct:
        raise CorpusError("the corpus is empty: it has no words")
    if not len(counted.frequent) and not counted.known.counts.any():
        if counted.highest_count >= options.min_count:
            raise CorpusError("the corpus has none of the known words, and max_vocab leaves no room for new ones")
        raise CorpusError(
            f"no word occurs min_count={options.min_count} times: the most frequent of the corpus's "
            f"{counted.distinct:,} distinct words has a count of {counted.highest_count:,}; lower min_count or add text"
        )
    if not known:
        return counted.frequent.take(counted.frequent.ranking(options.thread_count), options.thread_count)
    is_full = options.max_vocab is not None and len(known) >= options.max_vocab
    if is_full and counted.qualified and comm.rank == 0:
        warn(
            f"none of the corpus's {counted.qualified:,} new words joined, since the {len(known):,} known words fill "
            f"max_vocab={options.max_vocab}; raise max_vocab"
        )
    words = WordList.concatenate([counted.known, counted.frequent])
    sums = words.counts.copy()
    sums[: len(known)] += np.fromiter(known.values(), np.int64, len(known))
    seen = np.flatnonzero(sums)
    order = seen[WordList(words.text, words.offsets, sums).take(seen).ranking(options.thread_count)]
    return words.take(np.concatenate([order, np.flatnonzero(sums == 0)]))
