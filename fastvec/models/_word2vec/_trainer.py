"""One run of skip-gram or CBOW: its tables, its weights and its schedule."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import warn
from fastvec._io import Arrays
from fastvec._kernels.training import Plan, Weights
from fastvec._parallel import Communicator, parallel_range
from fastvec._table import EmbeddingTable, Ngrams, ngram_buckets
from fastvec.corpus import EncodedCorpus
from fastvec.errors import CorpusError, OptionError
from fastvec.models._base import (
    Matrix,
    Parameters,
    Pause,
    Report,
    aligned_zeros,
    check_fits,
    nothing_learned,
    padded,
    provenance,
    random_rows,
    rows_of,
    unpadded,
)
from fastvec.models._word2vec._defaults import SkipGramOptions
from fastvec.models._word2vec._huffman import build_tree, grow_tree, word_paths
from fastvec.models._word2vec._ngram_rows import NgramRows
from fastvec.models._word2vec._options import LOSSES
from fastvec.models._word2vec._plan_trainer import PlanTrainer
from fastvec.models._word2vec._sampling import keep_thresholds, negative_table
from fastvec.vectors import Vectors, table_of

MAX_SOFTMAX_WORDS = 50_000
FINAL_RATE_SHARE = 1e-4
_HELD_EPOCHS = 0.5  # The rate stays at its first value so long. Without that, a short run learns too little.
_REHEARSED_IDS = 256
_DECAYED_ROWS = 4096  # At once.


class Word2VecTrainer(PlanTrainer):
    def __init__(
        self,
        corpus: EncodedCorpus,
        model: str,
        options: SkipGramOptions,
        previous: Parameters | None,
        comm: Communicator,
    ) -> None:
        super().__init__(options, comm)
        self._corpus, self._decay = corpus, options.decay()
        self._provenance = provenance(model, options, previous, corpus.tokenizer)
        size = len(corpus.words)
        _check_vocabulary(size, options)
        self._counts = corpus.counts.copy()
        self._ngrams: NgramRows | None = None
        if options.subwords:
            self._ngrams = NgramRows(*ngram_buckets(corpus.words, *options.subwords, options.buckets), corpus.counts)
            if previous is None and options.initial is None:  # Otherwise such rows may start apart.
                self._ngrams.join_alike()
        self._word_rows = self._ngrams.word_rows if self._ngrams else np.arange(size)
        self._frozen = np.zeros(0, np.uint8)
        self._tree = np.zeros(0, np.int64)
        self._old_tree_words = 0

        self._allocate(self._ngrams.count if self._ngrams else size, size - (options.loss == "hierarchical"))
        if previous is not None:
            self._carry_over(previous)
        elif options.loss == "hierarchical":
            self._tree = build_tree(self._counts)
        if options.initial is not None:
            self._start_from(options.initial)

        self._plan = self._make_plan(cbow=model == "cbow")
        self._keep_words_of_a_tiny_corpus()
        self._make_schedule(corpus.counts)
        self.words_per_epoch = int(corpus.counts.sum())

    def _allocate(self, input_rows: int, output_rows: int) -> None:
        options, dim = self._options, self._options.dim
        copies = 1 + options.distributed + bool(options.subwords)
        check_fits(copies * (input_rows + output_rows) * padded(dim) * 4, input_rows, dim)
        self._inputs, self._outputs = aligned_zeros(input_rows, padded(dim)), aligned_zeros(output_rows, padded(dim))
        random_rows(self._inputs[:, :dim], options.seed, 2 / dim, options.thread_count)

    def _start_from(self, initial: Vectors) -> None:
        rows = rows_of(initial.words, self._corpus.words)
        if self._ngrams:
            table, options = table_of(initial), self._options
            theirs = table.ngrams
            is_hashed_alike = (
                theirs is not None
                and (theirs.min_n, theirs.max_n) == options.subwords
                and theirs.buckets == options.buckets
            )
            self._ngrams.start_from(self._inputs, rows, initial.matrix, table if is_hashed_alike else None)
        if self._options.freeze or not self._ngrams:
            self._inputs[self._word_rows[rows], : initial.dim] = initial.matrix
        if self._options.freeze:
            self._freeze(rows)

    def _carry_over(self, previous: Parameters) -> None:
        table, arrays, dim = previous.table, previous.arrays, self._options.dim
        rows = output_rows = rows_of(table.words, self._corpus.words)
        if table.counts is not None:
            self._counts[rows] += table.counts
        self._inputs[self._word_rows[rows], :dim] = table.matrix
        if self._ngrams and table.ngrams:
            ngrams = np.searchsorted(self._ngrams.bucket_ids, np.asarray(table.ngrams.bucket_ids))
            self._inputs[self._ngrams.bucket_rows[ngrams], :dim] = table.ngram_matrix
        if "tree" in arrays:
            self._tree = grow_tree(arrays["tree"], rows, self._counts)
            self._old_tree_words = len(rows)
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
        has_kin = options.subwords and options.subwords[0] >= 3  # Unrelated words share shorter n-grams.
        return Plan(
            ids=np.asarray(self._corpus.ids),
            keep=keep_thresholds(counts, options.sample),
            negatives=negative_table(counts, options.ns_exponent),
            path_starts=path_starts,
            paths=paths,
            part_starts=part_starts,
            parts=parts,
            part_weights=self._ngrams.part_weights if self._ngrams else np.zeros(0, np.float32),
            kin=self._ngrams.kin if self._ngrams and has_kin else np.zeros(0, np.uint32),
            shares=self._shares(),
            dim=options.dim,
            left=options.reach[0],
            right=options.reach[1],
            shrink=options.shrink_window,
            cbow=cbow,
            loss=LOSSES.index(options.loss),
            negative=options.negative,
            max_outputs=int(np.diff(path_starts).max(initial=0)) or 1 + options.negative,
            max_parts=int(np.diff(part_starts).max(initial=1)),
        )

    def _shares(self) -> NDArray[np.float32]:
        shares = self._ngrams.step_shares.copy() if self._ngrams else np.ones(len(self._counts), np.float32)
        shares[np.flatnonzero(self._frozen)] = 0
        if shares.min() == 1 and not len(self._frozen):
            return shares[:0]
        if self._ngrams:
            return np.repeat(shares, np.diff(self._ngrams.part_starts))
        return shares

    def _keep_words_of_a_tiny_corpus(self) -> None:
        """Turn subsampling off if it would leave no pair of words in any epoch."""
        everything = self._plan._replace(keep=keep_thresholds(self._corpus.counts, 0))
        if (
            len(self._plan.keep) > 1
            and not self._finds_a_pair(self._plan, self._options.epochs)
            and self._finds_a_pair(everything, 1)
        ):
            self._plan = everything
            warn(
                f"the corpus is so small that sample={self._options.sample:g} would leave no two words together, so "
                "all its words were kept"
            )

    def _finds_a_pair(self, plan: Plan, epochs: int) -> bool:
        """A rehearsal at a rate of zero, which changes nothing and nearly always ends within its first ids."""
        weights = Weights(self._inputs, self._outputs, self._inputs[:0], self._outputs[:0])
        found = any(
            self._train_chunk(plan, weights, first, min(first + _REHEARSED_IDS, len(plan.ids)), key, 0.0, 0.0)[1]
            for key in map(self._key, range(epochs))
            for first in range(0, len(plan.ids), _REHEARSED_IDS)
        )
        return any(self._comm.allgather(found))

    def _rate(self, epoch: int, position: int) -> float:
        options, length = self._options, max(1, len(self._plan.ids))
        fallen = max(0, epoch + position / length - _HELD_EPOCHS) / (options.epochs - _HELD_EPOCHS)
        return options.learning_rate * (1 - (1 - FINAL_RATE_SHARE) * fallen)

    def advance(self, epoch: int, start: int, pause: Pause, report: Report) -> int:
        if epoch and not start and self._decay < 1:
            for matrix in self._schedule.state:
                parallel_range(
                    partial(_scale, matrix, self._decay), len(matrix), _DECAYED_ROWS, self._options.thread_count
                )
        return super().advance(epoch, start, pause, report)

    def fingerprint(self) -> dict[str, Any]:
        fingerprint: dict[str, Any] = {"corpus": self._corpus.fingerprint(), "the number of ranks": self._comm.size}
        if 0 < self._old_tree_words < len(self._counts):
            fingerprint["the old words of the tree"] = self._old_tree_words
        if self._is_flat and (self._options.deterministic or self._comm.size > 1):
            fingerprint["few shards"] = True
        return fingerprint

    def parameters(self, final: bool) -> Parameters:
        options = self._options
        inputs = unpadded(self._inputs, options.dim, final, options.thread_count)
        arrays: Arrays = {"outputs": unpadded(self._outputs, options.dim, final, options.thread_count)}
        if final and not arrays["outputs"].any():
            raise nothing_learned()
        if len(self._tree):
            arrays["tree"] = self._tree
        if len(self._frozen):
            arrays["frozen"] = self._frozen
        fields: dict[str, Any] = {**self._provenance, "phrases": self._corpus.phrases}
        if self._ngrams and options.subwords:
            fields["ngrams"] = Ngrams(*options.subwords, options.buckets, self._ngrams.bucket_ids)
            fields["ngram_matrix"] = inputs[self._ngrams.bucket_rows]
            inputs = inputs[self._word_rows]
        return Parameters(EmbeddingTable.of(self._corpus.words, inputs, self._counts, **fields), arrays)


def _scale(matrix: Matrix, factor: float, start: int, stop: int) -> None:
    matrix[start:stop] *= np.float32(factor)


def _check_vocabulary(size: int, options: SkipGramOptions) -> None:
    if options.loss == "softmax" and size > MAX_SOFTMAX_WORDS:
        raise OptionError(
            f"loss='softmax' scores every word at every step, so it is limited to {MAX_SOFTMAX_WORDS:,} words, and "
            f"this vocabulary has {size:,}; set max_vocab, or use loss='hierarchical'"
        )
    if options.loss != "negative" and size < 2:
        raise CorpusError(f"loss={options.loss!r} needs at least two different words that reach min_count")
