"""One run of Doc2Vec: word2vec's, with a row for each tag after the words' input rows."""

import hashlib
import math
from typing import Any

import numpy as np

from fastvec._io import Arrays
from fastvec._kernels.training import NEGATIVE, Plan, Tags
from fastvec._parallel import LOCAL
from fastvec._table import EmbeddingTable
from fastvec.corpus import EncodedCorpus, line_ends
from fastvec.errors import CorpusError
from fastvec.models._base import (
    Parameters,
    aligned_zeros,
    check_fits,
    padded,
    provenance,
    random_rows,
    rows_of,
    unpadded,
)
from fastvec.models._doc2vec._inference import Inference
from fastvec.models._doc2vec._options import FINAL_RATE_SHARE, Doc2VecOptions
from fastvec.models._doc2vec._tags import TagRows
from fastvec.models._word2vec import PlanTrainer, keep_thresholds, negative_table

_OUTPUT_LENGTH = 0.4  # At the start.


class Doc2VecTrainer(PlanTrainer):
    """The table that it leaves has the words' input rows or, where DBOW has none, their output rows."""

    _options: Doc2VecOptions

    def __init__(
        self, corpus: EncodedCorpus, tag_rows: TagRows, options: Doc2VecOptions, previous: Parameters | None
    ) -> None:
        super().__init__(options, LOCAL)
        self._corpus, self._counts = corpus, corpus.counts.copy()
        self._provenance = provenance("doc2vec", options, previous, corpus.tokenizer)
        ends = line_ends(corpus.ids)
        documents, self._names, starts, numbers = tag_rows.finish(len(ends))
        first_row = len(corpus.words) if options.trains_words else 0
        self._tags = Tags(ends, first_row, starts, numbers, int(np.diff(starts).max(initial=1)))
        self._frozen = np.zeros(len(corpus.words), np.uint8)
        self._allocate(documents)
        if previous is not None:
            self._carry_over(previous)
        if options.initial is not None:
            rows = rows_of(options.initial.words, corpus.words)
            self._inputs[rows, : options.dim], self._frozen[rows] = options.initial.matrix, options.freeze
        self._plan = self._make_plan()
        self._inputs_are_trained = previous is not None
        self._make_schedule(corpus.counts)
        self.words_per_epoch = int(corpus.counts.sum())

    def _allocate(self, documents: int) -> None:
        options, dim, tags = self._options, self._options.dim, self._tags
        inputs, outputs = tags.first_row + documents, len(self._counts)
        check_fits((inputs + outputs) * padded(dim) * 4, inputs, dim)
        self._inputs, self._outputs = aligned_zeros(inputs, padded(dim)), aligned_zeros(outputs, padded(dim))
        random_rows(self._inputs[: tags.first_row, :dim], options.seed, 2 / dim, options.thread_count)
        # Documents start from zeros, as in inference, so the output rows break the symmetry. Word2vec's start would
        # leave 2,000 short texts nearly untrained: a classifier on them scored 0.25, against 0.38.
        width = _OUTPUT_LENGTH * math.sqrt(12 / dim)
        random_rows(self._outputs[:, :dim], options.seed ^ 1, width, options.thread_count)

    def _carry_over(self, previous: Parameters) -> None:
        table, arrays, dim = previous.table, previous.arrays, self._options.dim
        rows = rows_of(table.words, self._corpus.words)
        self._counts[rows] += np.asarray(table.counts)
        self._outputs[rows, :dim] = arrays.get("outputs", table.matrix)
        self._frozen[rows] = arrays.get("frozen", 0)
        if self._options.trains_words:
            self._inputs[rows, :dim] = table.matrix
        self._inputs[self._tags.first_row :][: len(arrays["documents"]), :dim] = arrays["documents"]

    def _make_plan(self) -> Plan:
        options, counts = self._options, self._corpus.counts
        left, right = options.reach if options.trains_words else (0, 0)
        return Plan(
            ids=np.asarray(self._corpus.ids),
            keep=keep_thresholds(counts, options.sample),
            negatives=negative_table(counts, options.ns_exponent),
            shares=(1 - self._frozen[: None if self._frozen.any() else 0]).astype(np.float32),
            dim=options.dim,
            left=left,
            right=right,
            shrink=options.shrink_window and options.trains_words,
            cbow=options.mode == "dm",
            loss=NEGATIVE,
            negative=options.negative,
            max_outputs=1 + options.negative,
            tags=self._tags,
        )

    def _rate(self, epoch: int, position: int) -> float:
        done = (epoch + position / len(self._plan.ids)) / self._options.epochs
        return self._options.learning_rate * (1 - (1 - FINAL_RATE_SHARE) * done)

    def fingerprint(self) -> dict[str, Any]:
        digest = hashlib.sha256()
        for array in self._tags.starts, self._tags.numbers, self._names:
            digest.update(b"" if array is None else array.data)
        return {"corpus": self._corpus.fingerprint(), "the hash of the tags": digest.hexdigest()[:16]}

    def parameters(self, final: bool) -> Parameters:
        options, first_row = self._options, self._tags.first_row
        inputs = unpadded(self._inputs, options.dim, final, options.thread_count)
        words = unpadded(self._outputs, options.dim, final, options.thread_count)
        if final and not inputs[first_row:].any():
            raise CorpusError(f"nothing was learned, since sample={options.sample:g} left no word; use sample=0")
        arrays: Arrays = {"documents": inputs[first_row:]}
        if options.trains_words:
            arrays["outputs"], words = words, inputs[:first_row].copy()  # A view would keep the documents alive.
        if self._names is not None:
            arrays["tags"] = self._names
        if self._frozen.any():
            arrays["frozen"] = self._frozen
        fields: dict[str, Any] = {**self._provenance, "phrases": self._corpus.phrases}
        parameters = Parameters(EmbeddingTable.of(self._corpus.words, words, self._counts, **fields), arrays)
        if final:
            self._infer_untrained(parameters)
        return parameters

    def _infer_untrained(self, parameters: Parameters) -> None:
        """Subsampling may drop all the words of a short text in every epoch, which would leave its row at zero."""
        documents, tags, ends = parameters.arrays["documents"], self._tags, self._tags.line_ends
        is_untrained = ~np.asarray(documents.any(axis=1))
        if len(tags.starts):
            places = np.flatnonzero(is_untrained[tags.numbers])
            rows, lines = tags.numbers[places].astype(np.intp), np.searchsorted(tags.starts, places, "right") - 1
        else:
            rows = lines = np.flatnonzero(is_untrained)
        starts, stops = np.where(lines > 0, ends[lines - 1] + 1, 0), ends[lines]
        has_words = starts < stops
        rows, first = np.unique(rows[has_words], return_index=True)  # A tag takes the first of its texts.
        if len(rows):
            spans = zip(starts[has_words][first].tolist(), stops[has_words][first].tolist(), strict=True)
            texts = [self._plan.ids[start:stop] for start, stop in spans]
            documents[rows] = Inference(parameters, self._options).rows_of_ids(texts)
