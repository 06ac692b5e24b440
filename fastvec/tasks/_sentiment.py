"""Classifying texts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import ClassifiesTexts, require, takes
from fastvec._io import Arrays
from fastvec.errors import CorpusError
from fastvec.tasks._average import fit_softmax, label_weights, mean_vectors
from fastvec.tasks._batches import by_length, hold_out, mean_loss, training_batch_size
from fastvec.tasks._history import Epoch
from fastvec.tasks._inputs import Text, as_labels, as_texts, number_classes
from fastvec.tasks._lexicon import Floats, Ids, Table
from fastvec.tasks._model import Fitted, TaskModel
from fastvec.tasks._options import SentimentOptions
from fastvec.tasks._splitting import encode_texts, split_texts
from fastvec.vectors import Vectors, check_vectors

if TYPE_CHECKING:
    from torch import Tensor

    from fastvec.tasks._networks import Network
    from fastvec.tasks._training import Learner


class SentimentClassifier(ClassifiesTexts, TaskModel[SentimentOptions]):
    """Predicts one label for a text: two classes, star ratings or any other set.

    `encoder="average"` ignores word order and, unless fine-tuned, needs no PyTorch; `"lstm"` reads in order.
    A text is a string or a list of tokens. docs/tasks.md lists the other options.
    """

    _KIND, _METRIC, _options_type = "sentiment", "accuracy", SentimentOptions

    @takes(SentimentOptions)
    def __init__(self, vectors: Vectors, *leading: Any, **options: Any) -> None:
        check_vectors(vectors)
        super().__init__(vectors, *leading, **options)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels in order, which is that of the columns of `predict_proba`."""
        return np.array(self._fitted.outputs)

    def fit(self, texts: Iterable[Text], labels: Iterable[Any]) -> Self:
        options, lexicon = self._options, self._new_lexicon()
        examples = as_texts(texts)
        classes, targets = number_classes(as_labels(labels, len(examples)))
        neural = options.encoder == "lstm" or options.trains_vectors
        if neural:
            require("torch", "torch")
        rng = np.random.default_rng(options.seed)
        table, ids = encode_texts(examples, lexicon)
        table = self._starting_table(table, rng)
        training, validation = hold_out(targets, options.validation if neural else 0, rng)
        weights: Arrays = {}
        details: dict[str, Any] = {}
        word_weights = None
        history: list[Epoch] = []
        if options.encoder == "average":
            seen = [ids[i] for i in training]
            word_weights = np.ones(len(table.matrix), np.float32)
            if options.weighting == "labels":
                word_weights, details["unseen_weight"] = label_weights(seen, targets[training], len(table.matrix))
                details["word_weights"] = dict(zip(table.words, word_weights[1:].tolist(), strict=True))
            word_weights[0] = 0
            weights = fit_softmax(mean_vectors(seen, table.matrix, word_weights), targets[training])
        if neural:
            weights, matrix, history = self._train(table, ids, targets, (training, validation), weights, word_weights)
            if options.trains_vectors:
                lexicon = lexicon.with_table(replace(table, matrix=matrix))
        self._finish(Fitted(lexicon, classes.tolist(), weights, details), history)
        return self

    def predict_proba(self, texts: Iterable[Text]) -> NDArray[np.float64]:
        """An (n, classes) array whose rows sum to one."""
        state = self._fitted
        table, ids = encode_texts(as_texts(texts), state.lexicon)
        if self._options.encoder == "average":
            learned, unseen = state.details.get("word_weights", {}), state.details.get("unseen_weight", 1)
            word_weights = np.array([0, *(learned.get(word, unseen) for word in table.words)], np.float32)
            means = mean_vectors(ids, table.matrix, word_weights)
            scores = means @ state.weights["output.weight"].T + state.weights["output.bias"]
        else:
            learner, scores = self._predictor(table), np.zeros((len(ids), len(state.outputs)))
            for batch in by_length(np.arange(len(ids)), np.array([len(text) for text in ids])):
                scores[batch] = learner([ids[i] for i in batch]).cpu().numpy()
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def predict(self, texts: Iterable[Text]) -> NDArray[Any]:
        return self.classes_[self.predict_proba(texts).argmax(1)]

    def score(self, texts: Iterable[Text], labels: Iterable[Any]) -> float:
        """The share of texts labelled rightly."""
        predicted = self.predict(texts).tolist()
        expected = as_labels(labels, len(predicted))
        if isinstance(expected[0], str) != isinstance(predicted[0], str):
            raise CorpusError(f"the labels are like {expected[0]!r}, but the model learned ones like {predicted[0]!r}")
        return sum(a == b for a, b in zip(predicted, expected, strict=True)) / len(expected)

    def unknown_share(self, texts: Iterable[Text]) -> float:
        """The share of tokens that the vectors' vocabulary lacks."""
        lexicon = self._new_lexicon()
        return lexicon.unknown_share(split_texts(as_texts(texts), lexicon))

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def _build_network(self, dim: int, outputs: int) -> Network:
        from fastvec.tasks._networks import AverageNetwork, LstmClassifier

        if self._options.encoder == "average":
            return AverageNetwork(dim, outputs)
        return LstmClassifier(dim, self._options.hidden, outputs, self._options.dropout)

    def _check_loaded(self) -> None:
        if self._options.encoder == "lstm":
            super()._check_loaded()
        elif self.predict_proba([""]).shape[1] != len(self.classes_):
            raise ValueError("its weights do not fit its classes")

    def _train(
        self, table: Table, ids: list[Ids], targets: Ids, split: tuple[Ids, Ids], start: Arrays, weights: Floats | None
    ) -> tuple[Arrays, Floats, list[Epoch]]:
        """Train the network. The average encoder goes on from the softmax `start`, with its word `weights`."""
        import torch

        from fastvec.tasks._training import new_learner, seeded, train

        options, (training, validation) = self._options, split
        lengths, rng = np.array([len(text) for text in ids]), np.random.default_rng(options.seed)
        size = training_batch_size(len(training), options.batch_size)
        with seeded(options):
            network = self._build_network(table.matrix.shape[1], int(targets.max()) + 1)
            if not options.random_vectors:
                network.load_state_dict({name: torch.tensor(array) for name, array in start.items()}, strict=False)
            learner = new_learner(network, table.matrix, options)
            forward = learner if weights is None else _weighted_forward(learner, weights)

            def loss(batch: Ids) -> Tensor:
                scores = forward([ids[i] for i in batch])
                return torch.nn.functional.cross_entropy(scores, learner.tensor(targets[batch]))

            def validate() -> tuple[float, float]:
                mean = mean_loss(loss, by_length(validation, lengths))
                return mean, -mean

            check = validate if len(validation) else None
            history = train(learner, options, lambda: by_length(training, lengths, size, rng), loss, check)
        return *learner.arrays(), history


def _weighted_forward(learner: Learner, word_weights: Floats) -> Callable[[list[Ids]], Tensor]:
    from fastvec.tasks._networks import pad

    def forward(texts: list[Ids]) -> Tensor:
        rows = pad(texts)  # Padding is `<UNK>`, whose weight is zero.
        return learner.network(learner.look_up(rows), learner.tensor(word_weights[rows.numpy()]))

    return forward
