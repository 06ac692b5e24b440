"""One run of skip-gram or CBOW: its tables, its weights and its schedule."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec import _kernels
from fastvec._io import Arrays
from fastvec._kernels.training import Plan, Weights
from fastvec._parallel import Team
from fastvec.corpus import EncodedCorpus
from fastvec.errors import CorpusError, FastvecWarning, OptionError
from fastvec.models._base import (
    BLOCK_ROWS,
    Learned,
    Report,
    aligned_zeros,
    check_fits,
    nothing_learned,
    padded,
    rows_of,
    unpadded,
)
from fastvec.models._word2vec._huffman import build_tree, grow_tree, word_paths
from fastvec.models._word2vec._ngram_rows import NgramRows
from fastvec.models._word2vec._options import LOSSES, Word2VecOptions
from fastvec.models._word2vec._sampling import keep_thresholds, noise_table
from fastvec.models._word2vec._schedules import Hogwild, Ranks, Schedule, Shards
from fastvec.vectors import Vectors

MAX_SOFTMAX_WORDS = 50_000
FINAL_RATE_SHARE = 1e-4

# Checkpoints count in pieces, so a change to their size needs a new checkpoint version.
_PIECE_IDS = 32_768
_PIECE_PRODUCTS = 4e8  # Multiply-adds of one piece's scores: some tens of milliseconds.
_REHEARSED_IDS = 256


class Word2VecTrainer:
    unit = " words"

    def __init__(
        self, corpus: EncodedCorpus, options: Word2VecOptions, cbow: bool, previous: Learned | None, team: Team
    ) -> None:
        self._corpus, self._options, self._team = corpus, options, team
        self._train_piece = _kernels.load("training.word2vec", options.backend).train_piece
        size = len(corpus.words)
        _check_vocabulary(size, options)
        self._counts = corpus.counts.copy()
        self._ngrams = options.subwords and NgramRows(corpus.words, corpus.counts, options.subwords, options.buckets)
        self._word_rows = self._ngrams.word_rows if self._ngrams else np.arange(size)
        self._frozen = np.zeros(0, np.uint8)
        self._tree, self._grafted = np.zeros(0, np.int64), False

        self._allocate(self._ngrams.count if self._ngrams else size, size - (options.loss == "hierarchical"))
        if previous is not None:
            self._carry_over(previous)
        elif options.loss == "hierarchical":
            self._tree = build_tree(self._counts)
        if options.initial is not None:
            self._start_from(options.initial)

        self._plan = self._make_plan(cbow)
        self._keep_words_of_a_tiny_corpus()
        self._schedule = self._make_schedule()
        self.pieces = self._schedule.pieces
        self.words_per_epoch = int(corpus.counts.sum())
        # Twice the loss of zero weights.
        self.loss_limit = 2 * (math.log(size) if options.loss == "softmax" else self._plan.most_outputs * math.log(2))

    def _allocate(self, input_rows: int, output_rows: int) -> None:
        options, dim = self._options, self._options.dim
        copies = 1 + (options.shards if options.deterministic else options.distributed) + bool(options.subwords)
        check_fits(copies * (input_rows + output_rows) * padded(dim) * 4, input_rows, dim)
        self._inputs, self._outputs = aligned_zeros(input_rows, padded(dim)), aligned_zeros(output_rows, padded(dim))
        random = np.random.default_rng(options.seed)
        for start in range(0, input_rows, BLOCK_ROWS):
            block = self._inputs[start : start + BLOCK_ROWS, :dim]
            block[...] = (random.random(block.shape, np.float32) - 0.5) * np.float32(2 / dim)

    def _start_from(self, initial: Vectors) -> None:
        rows = rows_of(initial.words, self._corpus.words)
        if self._ngrams:
            self._ngrams.start_from(self._inputs, rows, np.ascontiguousarray(initial.matrix), initial._extras.subwords)
        if self._options.freeze or not self._ngrams:
            self._inputs[self._word_rows[rows], : initial.dim] = initial.matrix
        if self._options.freeze:
            self._freeze(rows)

    def _carry_over(self, previous: Learned) -> None:
        arrays, dim = previous.arrays, self._options.dim
        rows = output_rows = rows_of(previous.words, self._corpus.words)
        self._counts[rows] += 0 if previous.counts is None else previous.counts
        self._inputs[self._word_rows[rows], :dim] = arrays["inputs"]
        if self._ngrams:
            ngrams = np.searchsorted(self._ngrams.bucket_ids, arrays["bucket_ids"])
            self._inputs[self._ngrams.bucket_rows[ngrams], :dim] = arrays["ngrams"]
        if "tree" in arrays:
            self._tree, self._grafted = grow_tree(arrays["tree"], rows, self._counts), len(rows) < len(self._counts)
            output_rows = np.arange(len(rows) - 1)
        self._outputs[output_rows, :dim] = arrays["outputs"]
        if "frozen" in arrays:
            self._freeze(rows[arrays["frozen"] > 0])

    def _freeze(self, rows: NDArray[np.int64]) -> None:
        self._frozen = np.zeros(len(self._counts), np.uint8)
        self._frozen[rows] = 1
        if self._ngrams:
            self._ngrams.detach(rows)

    def _make_plan(self, cbow: bool) -> Plan:
        options, counts = self._options, self._corpus.counts
        nothing = np.zeros(1, np.int64), np.zeros(0, np.uint32)
        path_starts, paths = word_paths(self._tree) if len(self._tree) else nothing
        part_starts, parts = (self._ngrams.part_starts, self._ngrams.parts) if self._ngrams else nothing
        return Plan(
            ids=np.asarray(self._corpus.ids),
            keep=keep_thresholds(counts, options.sample),
            noise=noise_table(counts, options.ns_exponent),
            path_starts=path_starts,
            paths=paths,
            part_starts=part_starts,
            parts=parts,
            frozen=self._frozen,
            shares=self._ngrams.step_shares() if self._ngrams else np.zeros(0, np.float32),
            dim=options.dim,
            left=options.reach[0],
            right=options.reach[1],
            shrink=options.shrink_window,
            cbow=cbow,
            loss=LOSSES.index(options.loss),
            negative=options.negative,
            most_outputs=int(np.diff(path_starts).max(initial=0)) or 1 + options.negative,
            most_parts=int(np.diff(part_starts).max(initial=1)),
        )

    def _keep_words_of_a_tiny_corpus(self) -> None:
        """Turn subsampling off if it would leave no pair of words in any epoch."""
        everything = self._plan._replace(keep=keep_thresholds(self._corpus.counts, 0))
        if (
            len(self._plan.keep) > 1
            and not self._finds_a_pair(self._plan, self._options.epochs)
            and self._finds_a_pair(everything, 1)
        ):
            self._plan = everything
            warnings.warn(
                f"the corpus is so small that sample={self._options.sample:g} would leave no two words together, so "
                "all its words were kept; useful vectors need far more text",
                FastvecWarning,
                stacklevel=2,
            )

    def _finds_a_pair(self, plan: Plan, epochs: int) -> bool:
        """A rehearsal at a rate of zero, which changes nothing and nearly always ends within its first ids."""
        weights = Weights(self._inputs, self._outputs, self._inputs[:0], self._outputs[:0])
        found = any(
            self._train_piece(plan, weights, first, min(first + _REHEARSED_IDS, len(plan.ids)), key, 0.0, 0.0)[1]
            for key in map(self._key, range(epochs))
            for first in range(0, len(plan.ids), _REHEARSED_IDS)
        )
        return any(self._team.gather(found))

    def _key(self, epoch: int) -> int:
        return int(np.random.SeedSequence([self._options.seed, epoch, self._team.rank]).generate_state(1, np.uint64)[0])

    def _make_schedule(self) -> Schedule:
        options, plan, model = self._options, self._plan, [self._inputs, self._outputs]
        outputs = len(self._outputs) if options.loss == "softmax" else plan.most_outputs
        context = plan.left + plan.right
        products = padded(plan.dim) * (context + outputs if plan.cbow else context * outputs)
        products *= 8 if options.backend == "numba" else 1
        # Short runs need short pieces, so that copies are merged some hundreds of times.
        longest = max(self._team.gather(len(plan.ids)))
        piece_size = max(1, int(min(_PIECE_IDS, _PIECE_PRODUCTS / products, max(256, longest / 128))))
        sharing = model, len(plan.ids), piece_size, options.thread_count
        if self._team.size > 1:
            return Ranks(*sharing, self._team, plan.dim)
        if options.deterministic:
            return Shards(*sharing, options.shards)
        return Hogwild(*sharing, twin=options.backend == "native" and options.loss != "softmax")

    def advance(self, epoch: int, start: int, pause: Callable[[], bool], report: Report) -> int:
        options, length = self._options, max(1, len(self._plan.ids))
        key = self._key(epoch)

        def rate(position: int) -> float:
            return options.learning_rate * (1 - (1 - FINAL_RATE_SHARE) * (epoch + position / length) / options.epochs)

        def train(weights: Weights, first: int, last: int) -> None:
            report(*self._train_piece(self._plan, weights, first, last, key, rate(first), rate(last)))

        return self._schedule.advance(train, start, pause)

    def identity(self) -> dict[str, Any]:
        identity = {"corpus": self._corpus.fingerprint(), "the number of ranks": self._team.size}
        # The first release put new words under a new root, so its output rows would mean other nodes here.
        return identity | ({"the place of new words in the tree": "grafted"} if self._grafted else {})

    def state(self) -> Arrays:
        return {f"matrix{index}": matrix for index, matrix in enumerate(self._schedule.state())}

    def learned(self, final: bool) -> Learned:
        inputs, outputs = (unpadded(matrix, self._options.dim, final) for matrix in (self._inputs, self._outputs))
        if final and not outputs.any():
            raise nothing_learned()
        arrays: Arrays = {"inputs": inputs, "outputs": outputs}
        if self._ngrams:
            arrays["inputs"] = inputs[self._word_rows]
            arrays |= {"ngrams": inputs[self._ngrams.bucket_rows], "bucket_ids": self._ngrams.bucket_ids}
        if len(self._tree):
            arrays["tree"] = self._tree
        if len(self._frozen):
            arrays["frozen"] = self._frozen
        return Learned(self._corpus.words, self._counts, arrays, self._corpus.tokenizer, self._corpus.phrases)


def _check_vocabulary(size: int, options: Word2VecOptions) -> None:
    if options.loss == "softmax" and size > MAX_SOFTMAX_WORDS:
        raise OptionError(
            f"loss='softmax' scores every word at every step, so it is limited to {MAX_SOFTMAX_WORDS:,} words, and "
            f"this vocabulary has {size:,}; set max_vocab, or use loss='hierarchical'"
        )
    if options.loss != "negative" and size < 2:
        raise CorpusError(f"loss={options.loss!r} needs at least two different words that reach min_count")
