"""GloVe (Pennington, Socher and Manning 2014)."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fastvec import _kernels
from fastvec._checks import takes, warn
from fastvec._io import Arrays, StrPath, suffix_of
from fastvec._parallel import Communicator
from fastvec._text import lost_tokenizer
from fastvec.corpus import Cooccurrence, EncodedCorpus, count_windows
from fastvec.errors import CorpusError
from fastvec.models._base import Matrix, Model, Parameters, Trainer, finished, finishing_of, known_words
from fastvec.models._glove._options import GloVeOptions, SettledGloVeOptions
from fastvec.models._glove._trainer import Counted, GloVeTrainer
from fastvec.models._glove._weights import shapes, share_rows
from fastvec.vectors import Vectors, vectors_of


class GloVe(Model[GloVeOptions]):
    """Word vectors whose products fit the logarithms of co-occurrence counts X (Pennington et al. 2014).

    AdaGrad minimises the sum of f(X) (w . c + b + b' - log X)^2, where f(x) = min(x / x_max, 1)^alpha. `vectors`
    are w + c. Unless `textbook=True`, they are centred and their leading principal components are shortened. On one
    machine, a seed gives the same bytes for any `threads`, `memory` and number of ranks.

    `fit` and `update` take a corpus, or the counts that `fastvec.cooccurrence` made of one. Counts bring their own
    `window`, `weighting`, `min_count`, `max_vocab`, `tokenizer` and `phrases`.

    Parameters
    ----------
    {options}

    Attributes
    ----------
    history : History
        The loss and speed of each epoch so far.
    """

    _name = "glove"
    _options_type = GloVeOptions
    _matrix_name = "word_weights"

    @takes(GloVeOptions)
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)

    @property
    def word_vectors(self) -> Vectors:
        """The rows w alone; `vectors` are made of their sum with `context_vectors`."""
        return self._cached("word", lambda parameters: _vectors(parameters, parameters.table.storage.rows().copy()))

    @property
    def biases(self) -> NDArray[np.float32]:
        """Each word's bias b."""
        return self._require_parameters().arrays["word_biases"].copy()

    @property
    def context_biases(self) -> NDArray[np.float32]:
        """Each word's bias b' as a context."""
        return self._require_parameters().arrays["context_biases"].copy()

    def _train(self, corpus: Any, options: GloVeOptions, previous: Parameters | None) -> None:
        corpus = _opened(corpus, options.temp_dir)
        if isinstance(corpus, Cooccurrence):
            counted = _adopting(options, corpus)
            for name in sorted(self._given) if previous is None else ("window", "weighting", "tokenizer"):
                ours, theirs = getattr(options, name), getattr(counted, name)
                if ours is theirs or ours == theirs:
                    continue
                if previous is None:
                    warn(f"{name}={ours!r} has no effect on counts that were made with {name}={theirs!r}")
                elif not (callable(ours) and callable(theirs)):
                    warn(f"the counts were made with {name}={theirs!r}, but the model has {name}={ours!r}")
            if previous is None:
                options = counted  # So that `update` reads more text as this was read.
        super()._train(corpus, options, previous)

    def _word_vectors(self, parameters: Parameters) -> Vectors:
        words, contexts = parameters.table.storage.rows(), parameters.arrays["context_weights"]
        threads = self._options.thread_count
        if finishing_of(parameters.arrays):
            return _vectors(parameters, finished(words, contexts, parameters.arrays, threads))
        total = np.empty(words.shape, np.float32)
        share_rows(lambda span: np.add(words[span], contexts[span], total[span]), len(total), 3 * total.nbytes, threads)
        return _vectors(parameters, total)

    def _measure_finishing(self, parameters: Parameters, options: GloVeOptions) -> Arrays:
        if options.textbook:
            return {}
        table, contexts = parameters.table, parameters.arrays["context_weights"]
        return options.finishing.measure(table.storage.rows(), contexts, np.asarray(table.counts))

    def _context_vectors(self, parameters: Parameters) -> Vectors:
        return _vectors(parameters, parameters.arrays["context_weights"].copy())

    def _is_whole(self, words: list[str], arrays: Arrays) -> bool:
        weights = arrays.keys() - finishing_of(arrays).keys()
        layout = {name: arrays[name].shape for name in weights if arrays[name].dtype == np.float32}
        sums = [array for name, array in arrays.items() if name.endswith("_sums")]
        return layout == shapes(len(words), self._options.dim) and all(array.min() >= 1 for array in sums)

    @contextmanager
    def _prepare(
        self, corpus: Any, options: GloVeOptions, previous: Parameters | None, comm: Communicator
    ) -> Iterator[Trainer]:
        _kernels.load("training.glove", options.backend)  # A missing extra should not wait for the counting.
        if isinstance(corpus, Cooccurrence):
            source = _take_counts(corpus, options, previous, comm)
        else:
            source = _count_text(self._encode(corpus, options, previous, comm), options, comm)
        with source as counted:
            settled = cast(SettledGloVeOptions, options.settled(counted.word_counts))
            trainer = GloVeTrainer(counted, settled, previous, comm)
        with closing(trainer):
            trainer.make_weights()
            yield trainer


def _opened(corpus: Any, temp_dir: StrPath | None) -> Any:
    """The corpus itself, or the counts in a lone safetensors file."""
    is_one_path = isinstance(corpus, list) and len(corpus) == 1 and isinstance(corpus[0], os.PathLike)
    path = corpus[0] if is_one_path else corpus
    if isinstance(path, str | os.PathLike) and suffix_of(path) == ".safetensors":
        return Cooccurrence.load(path, temp_dir=temp_dir)
    kind = corpus.dtype.kind if isinstance(corpus, np.ndarray) and corpus.ndim == 2 else "U"
    if hasattr(corpus, "tocoo") or kind in "bf" or (kind in "iu" and len(set(corpus.shape)) == 1 and corpus.size):
        raise CorpusError(
            "a matrix of counts needs its words; pass fastvec.Cooccurrence.from_scipy(matrix, words), "
            "or for a square array of integer ids its tolist()"
        )
    return corpus


def _adopting(options: GloVeOptions, counts: Cooccurrence) -> GloVeOptions:
    """`options`, with those that the counts were made with. A function that a file lost may be given again."""
    hyperparameters = dict(counts._hyperparameters)
    if hyperparameters.get("tokenizer") is lost_tokenizer and callable(options.tokenizer):
        del hyperparameters["tokenizer"]
    return dataclasses.replace(options, **hyperparameters)


@contextmanager
def _count_text(encoded: EncodedCorpus, options: GloVeOptions, comm: Communicator) -> Iterator[Counted]:
    with encoded:
        fingerprint = "" if options.checkpoint is None else encoded.fingerprint()
        matrix = count_windows(encoded, options.reach, options.weighting, options, comm)
    with matrix:
        yield Counted(encoded.words, encoded.counts, encoded.tokenizer, encoded.phrases, matrix, fingerprint)


@contextmanager
def _take_counts(
    counts: Cooccurrence, options: GloVeOptions, previous: Parameters | None, comm: Communicator
) -> Iterator[Counted]:
    """Known words that the counts lack follow theirs."""
    words = list(dict.fromkeys([*counts._words, *(known_words(options, previous) or ())]))
    occurrences = counts._word_counts
    if occurrences is not None:
        occurrences = np.pad(occurrences, (0, len(words) - len(occurrences)))
    tokenizer = counts._hyperparameters.get("tokenizer")
    # Counts from elsewhere do not say how their text was split, and the default is no evidence.
    if tokenizer is None and previous is None and options.tokenizer != GloVeOptions.tokenizer:
        tokenizer = options.tokenizer
    if tokenizer is lost_tokenizer and callable(options.tokenizer):
        tokenizer = options.tokenizer
    phrases = counts._phrases
    if phrases is None and previous is not None:
        phrases = previous.table.phrases
    fingerprint = "" if options.checkpoint is None and comm.size == 1 else counts._fingerprint()
    if len(set(comm.allgather(fingerprint))) > 1:
        raise CorpusError("the ranks were given different counts; give each the same ones, or the corpus itself")
    yield Counted(words, occurrences, tokenizer, phrases, counts._matrix, fingerprint)


def _vectors(parameters: Parameters, matrix: Matrix) -> Vectors:
    return vectors_of(parameters.table.with_rows(matrix))
