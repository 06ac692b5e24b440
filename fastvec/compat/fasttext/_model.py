"""A model with the methods of fastText's."""

import dataclasses
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import check_int, warn
from fastvec._io import StrPath, suffix_of
from fastvec._kernels.classify import listed
from fastvec._pickling import Picklable, State
from fastvec._table import DenseStorage, EmbeddingTable, Vocabulary
from fastvec.compat.fasttext._arguments import LOSSES, RECORDED, UNSUPERVISED
from fastvec.compat.fasttext._bindings import Bindings
from fastvec.compat.fasttext._meter import MARGIN, Meter
from fastvec.compat.fasttext._words import WordQueries
from fastvec.errors import MissingFileError, OptionError
from fastvec.formats import fasttext_model
from fastvec.models import Classifier, LabelledSource, Quantization, Scorer, load_scorer


class _UnopenedError(MissingFileError, ValueError):
    """fastText raises ValueError for a missing file."""


class FastTextModel(Picklable):
    """What `load_model` and the two training functions return, with the methods of fastText's model.

    The arguments of training are attributes, under fastText's names. `on_unicode_error` is ignored everywhere: bytes
    of a word or label that are not UTF-8 are escaped.

    Parameters
    ----------
    model_path : str or Path
        A .bin or .ftz, or a classifier's native file.
    """

    loss: str
    t: float

    def __init__(self, model_path: StrPath) -> None:
        try:
            self._adopt(*load_scorer(model_path), {})
        except MissingFileError as cause:
            raise _UnopenedError(str(cause)) from cause

    @classmethod
    def _of(cls, scorer: Scorer, classifier: Classifier | None, arguments: dict[str, Any]) -> Self:
        model = cls.__new__(cls)
        model._adopt(scorer, classifier, arguments)
        return model

    def _adopt(self, scorer: Scorer, classifier: Classifier | None, arguments: dict[str, Any]) -> None:
        if classifier and classifier.options["tokenizer"] != "whitespace":
            raise OptionError("this model has a tokenizer, which fastText's interface lacks; use fastvec.Classifier")
        self._scorer, self._model, self._classifier = scorer, scorer.model, classifier
        self._queries, self._label_names = WordQueries(scorer), scorer.label_names
        self._predicts_from_file = not scorer.model.is_quantized  # Checking the file takes a fifth of a short call.
        own = scorer.model.settings
        recorded = dict(zip(RECORDED, own, strict=False))
        recorded["loss"] = next(name for name, ours in LOSSES.items() if ours == own.loss)
        vars(self).update(UNSUPERVISED | recorded | arguments)

    def _become(self, scorer: Scorer, classifier: Classifier | None) -> None:
        for cached in "words", "labels":
            vars(self).pop(cached, None)
        self._adopt(scorer, classifier, {name: getattr(self, name) for name in UNSUPERVISED if name not in RECORDED})

    def predict(self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict") -> Any:
        """The labels and probabilities of one text, or a list of each for a list of texts."""
        if self._predicts_from_file:
            self._model.check()
        scorer = self._scorer
        if k != 1 or not self._classifier:
            k = self._checked(k)
        if isinstance(text, str):
            if "\n" in text:
                raise _several_lines()
            return scorer.predictor.one(str(text), k, threshold, self._label_names)  # Not a subclass, as NumPy's.
        if not isinstance(text, list) or not all(isinstance(entry, str) for entry in text):
            raise OptionError("text must be a str or a list of str")
        if any("\n" in entry for entry in text):
            raise _several_lines()
        labels, probabilities = scorer.predictor.best(text.copy(), k, threshold, 0)
        if scorer.model.settings.loss != "hierarchical":
            probabilities = np.minimum(probabilities + MARGIN, 1)
        names = listed(labels, None, self._label_names)
        if labels.min(initial=0) >= 0:
            return names, list(probabilities)
        return names, [row[: len(found)] for row, found in zip(probabilities, names, strict=True)]

    def test(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of lines, the precision and the recall."""
        meter = Meter(self._supervised(), path, k, threshold)
        scores = meter.scores()
        return meter.count, scores["precision"], scores["recall"]

    def test_label(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> dict[str, dict[str, float]]:
        """The precision, recall and f1score of each label; NaN where nothing was counted."""
        return Meter(self._supervised(), path, k, threshold).label_scores()

    def get_meter(self, path: StrPath, k: int = -1) -> Meter:
        """The curves of precision and recall on a labelled file."""
        return Meter(self._supervised(), path, k)

    @cached_property
    def words(self) -> list[str]:
        return list(self._model.word_names)

    @cached_property
    def labels(self) -> list[str]:
        return list(self._scorer.label_names) if self._classifier else self.words

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        counts = np.asarray(self._model.table.counts)
        return (self.words.copy(), counts.copy()) if include_freq else self.words.copy()

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        if not self._classifier:
            return self.get_words(include_freq)
        counts = self._model.label_counts
        return (self.labels.copy(), counts.copy()) if include_freq else self.labels.copy()

    def get_dimension(self) -> int:
        return self._model.settings.dim

    def is_quantized(self) -> bool:
        return self._model.is_quantized

    def get_word_vector(self, word: str) -> NDArray[np.float32]:
        return np.asarray(self._queries.word_vectors([word])[0])

    def get_sentence_vector(self, text: str) -> NDArray[np.float32]:
        if "\n" in text:
            raise _several_lines()
        return self._queries.sentence_vector(text)

    def get_nearest_neighbors(self, word: str, k: int = 10, on_unicode_error: str = "strict") -> Any:
        """A list of (cosine, word)."""
        return self._queries.nearest([word], [1], check_int("k", k, 1))

    def get_analogies(self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict") -> Any:
        """The nearest to A - B + C."""
        return self._queries.nearest([wordA, wordB, wordC], [1, -1, 1], check_int("k", k, 1))

    def get_word_id(self, word: str) -> int:
        return self._scorer.names.find(word)

    def get_label_id(self, label: str) -> int:
        return max(-1, self.get_word_id(label) - self._model.word_count)

    def get_subword_id(self, subword: str) -> int:
        return self._queries.subword_id(subword)

    def get_line(self, text: Any, on_unicode_error: str = "strict") -> Any:
        """The words and the labels of one text, or a list of each for a list of texts."""
        texts = text if isinstance(text, list) else [text]
        if any("\n" in entry for entry in texts):
            raise _several_lines("get_line")
        lines = list(map(self._queries.line, texts))
        if isinstance(text, list):
            return [words for words, _ in lines], [labels for _, labels in lines]
        return lines[0]

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], NDArray[np.int64]]:
        return self._queries.subwords(word)

    def get_input_vector(self, ind: int) -> NDArray[np.float32]:
        row = check_int("ind", ind, 0, self._queries.row_count - 1)
        return np.asarray(self._queries.input_rows(np.array([row]))[0])

    def get_input_matrix(self) -> NDArray[np.float32]:
        self._refuse_quantised()
        return self._queries.input_rows(np.arange(self._queries.row_count, dtype=np.int64))

    def get_output_matrix(self) -> NDArray[np.float32]:
        self._refuse_quantised()
        return np.array(self._model.outputs.rows())

    def set_matrices(self, input_matrix: NDArray[Any], output_matrix: NDArray[Any]) -> None:
        """Replace both matrices with copies of these, which have as many rows and any one width."""
        self._refuse_quantised()
        inputs, outputs = (np.array(matrix, np.float32, order="C") for matrix in (input_matrix, output_matrix))
        model, dim = self._model, inputs.shape[-1]
        shapes = (self._queries.row_count, dim), (model.outputs.shape[0], dim)
        if (inputs.shape, outputs.shape) != shapes or not dim:
            raise OptionError(f"the matrices must have the shapes {shapes}, not {inputs.shape, outputs.shape}")
        settings = model.settings._replace(dim=dim)
        table = EmbeddingTable(
            Vocabulary(model.word_names, model.table.counts, settings.ngrams()), DenseStorage(inputs)
        )
        model = fasttext_model.FastTextFile(settings, table, model.labels, DenseStorage(outputs), model.tokens)
        if classifier := self._classifier:
            fitted = classifier._fitted
            classifier._adopt(fitted.of(model, self._scorer.prefix, fitted.labels), classifier.history)
            self._become(classifier._fitted.scorer, classifier)
        else:
            self._become(Scorer(model, self._scorer.prefix), None)

    def save_model(self, path: StrPath) -> None:
        """Write fastText's format, whatever the name ends in."""
        if suffix_of(path) == ".ftz" and not self.is_quantized():
            message = f"{path} is written at full size, since the model is not quantised; call quantize() first"
            warn(message)
        fasttext_model.write(self._model, path)

    def quantize(
        self,
        input: StrPath | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """Make this classifier small, in place.

        Parameters
        ----------
        input : str or Path, optional
            The training text, for `retrain`.
        qout : bool, default False
            Quantise the output matrix too.
        cutoff : int, default 0
            The most words and n-grams to keep; 0 for all.
        retrain : bool, default False
            Refit the rows that a cutoff keeps.
        epoch, lr, verbose : optional
            Ignored, since a refit runs to convergence.
        thread : int, optional
            By default, the model's.
        dsub : int, default 2
            The dimensions that one byte codes.
        qnorm : bool, default False
            Code each row's length apart.
        """
        classifier = self._supervised()
        if retrain and not input:
            raise OptionError("retrain=True needs input, the path of the training text")
        cutoff, dsub = check_int("cutoff", cutoff, 0), check_int("dsub", dsub, 1)
        asked = Quantization(cutoff=cutoff, dsub=dsub, qnorm=bool(qnorm), qout=bool(qout))
        changes: dict[str, Any] = {
            "text_column": None,
            "errors": "replace",
            "threads": thread or classifier._options.threads,
        }
        classifier._options = dataclasses.replace(classifier._options, **changes)
        small = classifier._quantize(asked, LabelledSource(input, any_names=True) if retrain and cutoff else None)
        self._become(small._fitted.scorer, small)

    @property
    def f(self) -> Bindings:
        return Bindings(self)

    def __getitem__(self, word: str) -> NDArray[np.float32]:
        return self.get_word_vector(word)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and 0 <= self.get_word_id(word) < self._model.word_count

    def _get_state(self) -> State:
        store = None if self._classifier else self._model.to_store()
        arguments = {name: getattr(self, name) for name in UNSUPERVISED}
        return {"classifier": self._classifier, "store": store, "arguments": arguments}

    def _set_state(self, state: State) -> None:
        if classifier := state["classifier"]:
            scorer = classifier._fitted.scorer
        else:
            scorer = Scorer(fasttext_model.FastTextFile.from_store(*state["store"]), UNSUPERVISED["label"])
        self._adopt(scorer, classifier, state["arguments"])

    def _supervised(self) -> Classifier:
        if not self._classifier:
            raise OptionError("this model is unsupervised: it has word vectors, and no labels to predict")
        return self._classifier

    def _checked(self, k: int) -> int:
        return self._supervised()._check_top(k, 0)[0]

    def _refuse_quantised(self) -> None:
        if self.is_quantized():
            raise OptionError("a quantised model has no dense matrix; use get_input_vector")


def _several_lines(method: str = "predict") -> OptionError:
    return OptionError(f"{method} processes one line at a time (remove '\\n')")


def load_model(path: StrPath) -> FastTextModel:
    """Open a model, supervised or not.

    Parameters
    ----------
    path : str or Path
        A .bin or .ftz, or a classifier's native file.
    """
    return FastTextModel(path)
