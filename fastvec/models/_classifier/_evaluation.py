"""Precision and recall on labelled lines, counted as fastText counts them."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

import numpy as np

from fastvec._io import Number, Table, Tabular
from fastvec._kernels.classify import Predictor
from fastvec._text import Tokenizer, text_batches
from fastvec.corpus import as_lines, label_pattern
from fastvec.errors import CorpusError, FastvecWarning

_ANSWERS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class LabelScores:
    """`count` lines had the label, it was `predicted` for so many, and `correct` had both. 0 of 0 is a share of 0."""

    count: int
    predicted: int
    correct: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.count, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.count + self.predicted, 1)


@dataclass(frozen=True)
class Evaluation(Tabular):
    """Over `count` lines: the share of predicted labels that are right, and of right ones that are predicted."""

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


def evaluate_lines(
    predictor: Predictor,
    lines: Iterable[str],
    labels: Sequence[Any],
    spellings: Sequence[str],
    prefix: str,
    tokenizer: Tokenizer,
    k: int,
    threshold: float,
    threads: int,
) -> Evaluation:
    """`spellings` are the `labels` as lines write them after the `prefix`."""
    pattern, numbers = label_pattern(prefix), {spelling: number for number, spelling in enumerate(spellings)}
    if len(numbers) < len(labels):
        raise CorpusError("two labels differ only in spaces and underscores, as lines cannot; use score(texts, labels)")
    tallies = np.zeros((3, len(labels)), np.int64)
    count = skipped = 0
    step = max(1, _ANSWERS_AT_ONCE // k)
    batches: Iterable[list[Any]] = text_batches(iter(lines))
    for batch in (whole[start : start + step] for whole in batches for start in range(0, len(whole), step)):
        found = [[numbers[label] for label in pattern.findall(line) if label in numbers] for line in batch]
        texts = [line if tokenizer == "whitespace" else pattern.sub("", line) for line in compress(batch, found)]
        best = predictor.best(list(chain.from_iterable(as_lines(texts, tokenizer))), k, threshold, threads)[0]
        gold = np.fromiter(chain.from_iterable(found), np.int64)
        firsts = np.arange(len(texts), dtype=np.int64) * len(labels)  # Gives each line numbers of its own.
        is_right = np.isin(firsts[:, None] + best, np.repeat(firsts, [len(own) for own in found if own]) + gold)
        counted: list[Any] = [gold, best[best >= 0], best[is_right & (best >= 0)]]
        tallies += [np.bincount(chosen, minlength=len(labels)) for chosen in counted]
        count, skipped = count + len(texts), skipped + len(batch) - len(texts)
    if not count:
        raise CorpusError(
            f"none of the {skipped:,} lines to test on has a label of this model, such as {prefix + spellings[0]!r}"
        )
    if skipped:
        message = f"{skipped:,} of {count + skipped:,} lines have no label that the model knows, and are left out"
        warnings.warn(message, FastvecWarning, stacklevel=3)
    total = LabelScores(*tallies.sum(axis=1).tolist())
    each = {label: LabelScores(*own) for label, own in sorted(zip(labels, tallies.T.tolist(), strict=True))}
    return Evaluation(count, total.precision, total.recall, each)
