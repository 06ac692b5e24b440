"""Finding phrases in a draft, and joining them there."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.text import PhraseJoiner, WordTable, pair_keys
from fastvec._parallel import Team, map_in_order
from fastvec._text import DELIMITER, Phrases
from fastvec.corpus._draft import Draft
from fastvec.corpus._options import CorpusOptions
from fastvec.corpus._scratch import ScratchFile
from fastvec.corpus._tally import tally
from fastvec.corpus._vocabulary import take_census
from fastvec.corpus._wordlist import MISSING, WordList

_DISCOUNT = 5
_THRESHOLD = 10.0
_RARE = np.uint64(1 << 63)

_NamedChunk = tuple[NDArray[np.uint32], NDArray[np.uint64], int]


def learn_phrases(draft: Draft, options: CorpusOptions, team: Team) -> Phrases:
    """The pairs with (count(a b) - 5) / (count(a) count(b)) * N > 10, as in Mikolov et al. 2013.

    As in gensim, N is the number of distinct words plus the number of distinct pairs.
    """
    census = take_census(draft, _DISCOUNT + 1, None, WordList.of([]), options, team)
    counts = census.frequent.counts.astype(np.float64)
    distinct = 0
    with ScratchFile(options.temp_dir) as candidates:
        lists = map_in_order(_pairs, _named_chunks(draft, census.frequent), min(options.thread_count, 2))
        with closing(lists), closing(tally(lists, options.memory_bytes, options.temp_dir, team)) as totals:
            for pairs in totals:
                distinct += len(pairs)
                is_candidate = (pairs.counts > _DISCOUNT) & (pairs.text.view(np.uint64) < _RARE)
                candidates.append_words(pairs.take(np.flatnonzero(is_candidate)))
        scale = census.distinct + sum(team.gather(distinct))
        chosen = [np.empty((0, 2), np.uint32)]
        for pairs in candidates.word_lists():
            ids = pairs.text.view(np.uint32).reshape(-1, 2)[:, ::-1] - 1
            chosen.append(ids[(pairs.counts - _DISCOUNT) / counts[ids].prod(axis=1) * scale > _THRESHOLD])
    return Phrases.from_words(
        census.frequent.take(np.concatenate(team.gather(np.concatenate(chosen))).ravel()).decode()
    )


def _named_chunks(draft: Draft, frequent: WordList) -> Iterator[_NamedChunk]:
    """The arguments of `pair_keys`, for each chunk of the draft."""
    table = frequent.to_table()
    previous = 0
    for words, chunks in draft.segments():
        ids = words.ids_in(table)
        names = np.where(ids == MISSING, words.hashes(0) | _RARE, ids.astype(np.uint64) + np.uint64(1))
        names[0] = 0
        for chunk in chunks:
            yield chunk, names, previous
            previous = int(names[chunk[-1]])


def _pairs(chunk: _NamedChunk) -> WordList:
    """Each pair of neighbours as a word of eight bytes: its key."""
    keys = pair_keys(*chunk)
    return WordList(keys.view(np.uint8), np.arange(0, 8 * len(keys) + 1, 8), np.ones(len(keys), np.int64))


def join_phrases(draft: Draft, phrases: Phrases, word_file: ScratchFile) -> Draft:
    """Rewrite the draft's ids in place. The new draft keeps its words in `word_file`."""
    pairs = [pair for pair in phrases.pairs if "" not in pair]
    table = WordTable()
    members = table.insert(*WordList.of([word for pair in pairs for word in pair]).spans).astype(np.uint64)
    keys = members[::2] << np.uint64(32) | members[1::2]
    joiner = PhraseJoiner(keys, table.size)
    added = [WordList(*table.columns()), WordList.of([*map(DELIMITER.join, pairs)])]
    joined = Draft(draft.ids, word_file)
    written = 0
    for words, chunks in draft.segments():
        numbers = words.ids_in(table)
        extended = WordList.concatenate([words, *added])
        extended.counts[:] = 0
        for chunk in chunks:
            ids = joiner.join(chunk, numbers, extended.counts)
            draft.ids.write(4 * written, ids)
            written += len(ids)
        joined.end_segment(extended, written)
    return joined
