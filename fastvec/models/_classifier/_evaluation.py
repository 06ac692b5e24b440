"""Precision and recall on labelled texts, counted as fastText counts them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from fastvec._checks import warn
from fastvec._io import Number, Table, Tabular
from fastvec._pickling import Picklable
from fastvec._text import text_batches
from fastvec.corpus import as_lines, check_as_many, check_label_names, label_pattern, read_lines
from fastvec.errors import CorpusError
from fastvec.models._classifier._data import LabelledSource, given_labels
from fastvec.models._classifier._labels import GivenLabels, label_spelling
from fastvec.models._classifier._options import ClassifierOptions
from fastvec.models._classifier._parameters import ClassifierParameters

_ANSWERS_AT_ONCE = 1 << 20
_UNKNOWN = -1

Batch = tuple[list[str], list[list[int]]]  # Texts, and the numbers of their labels.


@dataclass(frozen=True)
class LabelScores(Picklable):
    """How well one label was found. A share of nothing is 0.

    Attributes
    ----------
    count : int
        The texts that have the label.
    predicted : int
        The texts for which it was predicted.
    correct : int
        The texts for which both hold.
    """

    count: int
    predicted: int
    correct: int

    @property
    def precision(self) -> float:
        """The share of its predictions that are right."""
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        """The share of its texts for which it was predicted."""
        return self.correct / max(self.count, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.correct / max(self.count + self.predicted, 1)


@dataclass(frozen=True)
class Evaluation(Tabular, Picklable):
    """The result of `Classifier.evaluate`, which prints and saves as a table.

    Attributes
    ----------
    count : int
        The texts that were counted.
    precision : float
        The share of predicted labels that are right.
    recall : float
        The share of right labels that were predicted.
    labels : dict
        The `LabelScores` of each label.
    """

    count: int
    precision: float
    recall: float
    labels: dict[Any, LabelScores]

    def _table(self) -> Table:
        shown: list[tuple[Any, Any]] = [(name, own) for name, own in self.labels.items() if own.count or own.predicted]
        rows = [
            (name, Number(s.count, ","), Number(s.precision, ".3f"), Number(s.recall, ".3f"))
            for name, s in [*shown, ("all", self)]
        ]
        return Table([("label", "lines", "precision", "recall"), *rows])


def evaluate(
    parameters: ClassifierParameters, source: LabelledSource, options: ClassifierOptions, k: int, threshold: float
) -> Evaluation:
    """With `options.loss` "multilabel", a text without a known label is a negative. Otherwise it is left out."""
    labels, predictor = parameters.labels, parameters.scorer.predictor
    keeps_all = options.loss == "multilabel"
    sums = np.zeros((3, len(labels)), np.int64)
    count = skipped = foreign = 0
    for texts, numbers in _batches(parameters, source, options, max(1, _ANSWERS_AT_ONCE // k)):
        known = [[number for number in own if number != _UNKNOWN] for own in numbers]
        foreign += sum(_UNKNOWN in own for own in numbers)
        if not keeps_all:
            texts, known = list(compress(texts, known)), list(filter(None, known))
        count, skipped = count + len(texts), skipped + len(numbers) - len(texts)
        parameters.model.check()
        best = predictor.best(texts, k, threshold, options.threads or 0)[0]
        gold = np.fromiter(chain.from_iterable(known), np.int64)
        firsts = np.arange(len(texts), dtype=np.int64) * len(labels)  # Gives each text numbers of its own.
        is_right = np.isin(firsts[:, None] + best, np.repeat(firsts, list(map(len, known))) + gold)
        counted: list[Any] = [gold, best[best >= 0], best[is_right & (best >= 0)]]
        sums += [np.bincount(chosen, minlength=len(labels)) for chosen in counted]
    if not count or (foreign and not sums[0].any()):
        example = parameters.scorer.label_names[0]
        raise CorpusError(
            f"none of the {count + skipped:,} lines to test on has a label of this model, such as {example!r}"
        )
    if skipped:
        message = f"{skipped:,} of {count + skipped:,} lines have no label that the model knows, and are left out"
        warn(message)
    elif foreign and keeps_all:
        message = f"{foreign:,} of {count:,} lines have a label that the model lacks, which recall does not count"
        warn(message)
    total = LabelScores(*sums.sum(axis=1).tolist())
    each = {label: LabelScores(*own) for label, own in sorted(zip(labels, sums.T.tolist(), strict=True))}
    return Evaluation(count, total.precision, total.recall, each)


def _batches(
    parameters: ClassifierParameters, source: LabelledSource, options: ClassifierOptions, size: int
) -> Iterator[Batch]:
    texts, given = given_labels(source, options)
    if given is None:
        batches = _from_lines(parameters, source, options)
    else:
        batches = _from_given(parameters, texts, given, options)
    for texts, numbers in batches:
        for start in range(0, len(texts), size):
            yield texts[start : start + size], numbers[start : start + size]


def _from_given(
    parameters: ClassifierParameters, texts: Any, given: GivenLabels, options: ClassifierOptions
) -> Iterator[Batch]:
    """A label is also found by its spelling, since a CSV file gives "1" for 1."""
    exact = {label: number for number, label in enumerate(parameters.labels)}
    spelled = {label_spelling(label): number for label, number in exact.items()}
    numbers = {label: exact.get(label, spelled.get(label_spelling(label), _UNKNOWN)) for label in given.classes}
    remaining, count = iter(given.lists), 0
    for batch in as_lines(texts, options.tokenizer):
        count += len(batch)
        if count <= len(given.lists):
            yield batch, [[numbers[label] for label in own] for own in islice(remaining, len(batch))]
    check_as_many(count, len(given.lists))


def _from_lines(
    parameters: ClassifierParameters, source: LabelledSource, options: ClassifierOptions
) -> Iterator[Batch]:
    names, prefix = parameters.scorer.label_names, parameters.scorer.prefix
    if not names[0].startswith(prefix):
        prefix = parameters.scorer.common_prefix()
    pattern, numbers = label_pattern(prefix), {name.removeprefix(prefix): i for i, name in enumerate(names)}
    if len(numbers) < len(names):
        raise CorpusError("two labels differ only in spaces and underscores, as lines cannot; pass labels=")
    batches: Iterator[list[Any]] = text_batches(read_lines(source.texts, options))
    for lines in batches:
        found = [pattern.findall(line) for line in lines]
        if prefix and not source.any_names:
            check_label_names(sorted(set(chain.from_iterable(found)) - numbers.keys()), prefix)
        if options.tokenizer != "whitespace":
            lines = list(chain.from_iterable(as_lines([pattern.sub("", line) for line in lines], options.tokenizer)))
        yield lines, [[numbers.get(name, _UNKNOWN) for name in own] for own in found]
