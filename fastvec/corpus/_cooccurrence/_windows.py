"""Counting the windows of an encoded corpus."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from fastvec._io import StrPath, progress_bar
from fastvec._kernels.training import Tally, index_places
from fastvec._parallel import SOLO, Team, run_pieces
from fastvec.corpus._cooccurrence._budget import Budget
from fastvec.corpus._cooccurrence._grid import Grid
from fastvec.corpus._cooccurrence._merge import sum_over_ranks, sum_runs
from fastvec.corpus._cooccurrence._sparse import ENTRY, SparseRows, split
from fastvec.corpus._encode import LINE_END, EncodedCorpus
from fastvec.corpus._options import CorpusOptions
from fastvec.corpus._scratch import copy_mapped
from fastvec.errors import CorpusError

WEIGHTINGS = ("distance", "flat")

_PIECE_PAIRS = 1 << 23  # Tens of milliseconds.


class Window:
    """The reach to either side, and the fixed-point weight of each distance.

    The unit is a multiple of every distance, which makes 1/d exact. If the commonest word's row could then
    overflow, it is the largest power of two that cannot.
    """

    def __init__(self, reach: tuple[int, int], weighting: str, max_occurrences: int) -> None:
        self.left, self.right = reach
        distances = range(1, max(reach) + 1)
        divisors = list(distances) if weighting == "distance" else [1] * len(distances)
        per_centre = math.ceil(sum(1 / divisor for side in reach for divisor in divisors[:side]))
        largest = 2**63 // (max(max_occurrences, 1) * per_centre)
        exact = math.lcm(*divisors)
        self.unit = exact if exact <= largest else 1 << (largest.bit_length() - 1)
        self.weights = np.array([0] + [(self.unit + d // 2) // d for d in divisors], np.uint64)


def count_windows(
    corpus: EncodedCorpus, reach: tuple[int, int], weighting: str, options: CorpusOptions, team: Team = SOLO
) -> SparseRows:
    """Row i holds the words near word i. Each rank gets the rows that it owns, counted over all ranks' text."""
    words = len(corpus.words)
    window = Window(reach, weighting, int(corpus.counts.max()))
    budget = Budget.plan(options, words)
    with progress_bar(options.progress if team.rank == 0 else False, "counting pairs", len(corpus.ids)) as bar:
        matrix = sum_runs(count_chunks(corpus.ids, words, window, budget, options.temp_dir, bar.update), budget)
    if team.size > 1:
        matrix = sum_over_ranks(matrix, budget, team)
    if not any(team.gather(matrix.total)):
        matrix.close()
        raise CorpusError(
            "the corpus has no co-occurrences: no line holds two words of the vocabulary; "
            "put a sentence or a document on each line, or lower min_count"
        )
    return matrix


def count_chunks(
    ids: NDArray[np.uint32],
    words: int,
    window: Window,
    budget: Budget,
    folder: StrPath | None,
    advance: Callable[[int], object],
) -> Iterator[SparseRows]:
    """One matrix for each chunk of centre words, whose windows reach into the neighbouring chunks."""
    for start in range(0, max(len(ids), 1), budget.chunk_tokens):
        centres = range(start, min(start + budget.chunk_tokens, len(ids)))
        with ExitStack() as on_failure:
            run = on_failure.enter_context(SparseRows(words, window.unit, folder))
            _count_chunk(ids, centres, window, budget, run, advance)
            on_failure.pop_all()
        yield run


def _count_chunk(
    ids: NDArray[np.uint32],
    centres: range,
    window: Window,
    budget: Budget,
    run: SparseRows,
    advance: Callable[[int], object],
) -> None:
    first = max(centres.start - window.left, 0)
    source = ids[first : centres.stop + window.right]
    text = np.empty(len(source) + 2, np.uint32)
    text[0] = text[-1] = LINE_END
    copy_mapped(source, text[1:-1])
    places = np.empty(len(centres), np.uint32)
    bounds = index_places(text, 1 + centres.start - first, 1 + centres.stop - first, places, run.size)

    grid = Grid(run.size)
    order = grid.rows(range(grid.blocks))  # As training will read them.
    occurrences = np.diff(bounds)[order]
    pairs = occurrences * (window.left + window.right)
    # A piece must fit the buffer, and be short.
    sizes = np.maximum(np.minimum(pairs, run.size), pairs // (_PIECE_PAIRS // budget.piece_entries))
    pieces = split(sizes, budget.piece_entries)
    capacity = max(budget.piece_entries, run.size)
    workers = [(Tally(run.size), np.empty(capacity, ENTRY)) for _ in range(min(budget.threads, len(pieces)))]

    failed = threading.Event()

    def check() -> None:
        if failed.is_set():
            raise InterruptedError

    def work(piece: int, worker: int) -> None:
        rows, (tally, out) = order[pieces[piece]], workers[worker]
        lengths = tally.count(rows, text, places, bounds, window.weights, window.left, window.right, out, check)
        run.write(rows, lengths, out)
        advance(int(occurrences[pieces[piece]].sum()))

    run_pieces(work, range(len(pieces)), len(workers), on_failure=failed.set, independent=True)
    advance(len(centres) - int(bounds[-1]))
