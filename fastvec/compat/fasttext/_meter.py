"""Precision and recall on a labelled file, as fastText measures them."""

import dataclasses
import math
from itertools import compress, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import warn
from fastvec._io import StrPath
from fastvec.corpus import label_pattern, read_lines
from fastvec.errors import OptionError
from fastvec.models import Classifier

MARGIN = np.float32(1e-5)  # What fastText adds to a probability.
_LINES_AT_ONCE = 1 << 12
_MISSED = -1.0  # The score of a true label that was not predicted.

Floats = NDArray[np.float64]


class Meter:
    """What `get_meter` returns: every prediction for the lines that have a known label.

    Each method's `label` is a name with its prefix; without one, all labels count together.
    """

    def __init__(self, classifier: Classifier, path: StrPath, k: int, threshold: float = 0.0) -> None:
        scorer, (k, threshold) = classifier._fitted.scorer, classifier._check_top(k, max(threshold, 0))
        self._numbers = {name: number for number, name in enumerate(scorer.label_names)}
        prefix, size = scorer.common_prefix(), len(self._numbers)
        pattern, numbers = label_pattern(prefix), {name.removeprefix(prefix): i for name, i in self._numbers.items()}
        lines = read_lines(path, dataclasses.replace(classifier._options, text_column=None, errors="replace"))
        margin = 0 if scorer.model.settings.loss == "hierarchical" else MARGIN

        self.count, skipped = 0, 0
        parts: list[tuple[Any, Any, Any]] = [(np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, bool))]
        while batch := list(islice(lines, _LINES_AT_ONCE)):
            known = [[numbers[name] for name in pattern.findall(line) if name in numbers] for line in batch]
            texts, known = list(compress(batch, known)), list(filter(None, known))
            self.count, skipped = self.count + len(texts), skipped + len(batch) - len(texts)
            scorer.model.check()
            labels, scores = scorer.predictor.best(texts, k, threshold, classifier._threads(None))
            # Each pair of a text and a label gets a number of its own.
            true = np.array([text * size + label for text, own in enumerate(known) for label in own], np.int64)
            found = (np.arange(len(texts), dtype=np.int64)[:, None] * size + labels)[labels >= 0]
            missed = np.delete(true, np.intersect1d(true, found, return_indices=True)[1]) % size
            parts.append((labels[labels >= 0], np.minimum(scores[labels >= 0] + margin, 1), np.isin(found, true)))
            parts.append((missed.astype(np.int32), np.full(len(missed), _MISSED, np.float32), missed >= 0))
        self._labels, self._scores, self._is_true = map(np.concatenate, zip(*parts, strict=True))
        if skipped:
            message = f"{skipped:,} of {self.count + skipped:,} lines have no label that the model knows"
            warn(f"{message}, and are left out")

    def scores(self, label: str | None = None) -> dict[str, float]:
        """The precision, recall and f1score; NaN where nothing was counted."""
        scores, is_true = self._chosen(label)
        return _shares(*(int(np.count_nonzero(kind)) for kind in (is_true & (scores >= 0), scores >= 0, is_true)))

    def label_scores(self) -> dict[str, dict[str, float]]:
        """The `scores` of each label."""
        kinds = self._is_true & (self._scores >= 0), self._scores >= 0, self._is_true
        counts = (np.bincount(self._labels[kind], minlength=len(self._numbers)).tolist() for kind in kinds)
        return dict(zip(self._numbers, map(_shares, *counts), strict=True))

    def score_vs_true(self, label: str | None) -> tuple[Floats, Floats]:
        """The scores in rising order, and 1 or 0 for whether each is of a true label. A missed one scores -1."""
        scores, is_true = self._chosen(label)
        order = np.lexsort((is_true, scores))
        return scores[order].astype(np.float64), is_true[order].astype(np.float64)

    def precision_recall_curve(self, label: str | None = None) -> tuple[Floats, Floats]:
        """The precision and the recall at each falling threshold, up to full recall; and then 1 and 0."""
        scores, is_true = (values[::-1] for values in self.score_vs_true(label))
        total, scores = is_true.sum(), scores[scores >= 0]
        if not len(scores):
            return np.empty(0), np.empty(0)
        ends = np.flatnonzero(np.diff(scores, append=_MISSED))
        correct = np.cumsum(is_true)[ends]
        correct = correct[: np.searchsorted(correct, total) + 1]
        recall = correct / total if total else np.full(len(correct), math.nan)
        return np.append(correct / (ends[: len(correct)] + 1), [1.0]), np.append(recall, [0.0])

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        """The best precision with at least this recall."""
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        """The best recall with at least this precision."""
        precisions, recalls = self.precision_recall_curve(label)
        return float(np.nanmax(recalls[precisions >= precision], initial=0))

    def _chosen(self, label: str | None) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        if not label:
            return self._scores, self._is_true
        if label not in self._numbers:
            raise OptionError(f"the model has no label {label!r}; its labels are like {next(iter(self._numbers))!r}")
        is_chosen = self._labels == self._numbers[label]
        return self._scores[is_chosen], self._is_true[is_chosen]


def _shares(correct: int, predicted: int, true: int) -> dict[str, float]:
    fractions = {
        "precision": (correct, predicted),
        "recall": (correct, true),
        "f1score": (2 * correct, predicted + true),
    }
    return {name: part / whole if whole else math.nan for name, (part, whole) in fractions.items()}
