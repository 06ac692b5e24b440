"""Noticing that a run learned no more than how frequent its labels are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import warn
from fastvec._kernels.classify import Predictor
from fastvec.models._classifier._data import LabelledCorpus

_SAMPLE = 1000
_MIN_HELD_OUT = 100  # Fewer texts say too little.


def review_sgd(data: LabelledCorpus, predictor: Predictor, final_loss: float) -> None:
    """Both the loss and the accuracy must be poor: a short run may rank well, and a rare label never come first."""
    shares = data.label_shares.clip(1e-12, 1 - 1e-12)
    entropy = -(shares @ np.log(shares))
    if data.loss == "multilabel":
        entropy -= (1 - shares) @ np.log(1 - shares)
    if data.loss != "negative" and final_loss < 0.97 * entropy:
        return
    examples = np.random.default_rng(0).permutation(len(data.examples))[:_SAMPLE]
    found = predictor.best([data.text_of(line) for line in data.examples[examples]], 1, -1, 1)[0][:, 0]
    advice = "leave dim, epochs and learning_rate out to train until convergence, or raise the last two"
    _compare(data, examples, found, 0.25, f"its own texts; {advice}")


def review_solver(data: LabelledCorpus, examples: NDArray[Any], found: NDArray[Any]) -> None:
    """`found` are the likeliest labels of held-out examples."""
    share = data.label_shares.max()
    if len(examples) >= _MIN_HELD_OUT and share < 0.8 and data.loss != "multilabel":
        by_chance = 2 * np.sqrt(share / (1 - share) / len(examples))
        _compare(data, examples, found, by_chance, "held-out texts; check the labels, or add texts")


def _compare(data: LabelledCorpus, examples: NDArray[Any], found: NDArray[Any], least_gain: float, ending: str) -> None:
    """Warn unless these answers avoid this share of the errors that the commonest label makes."""
    lines, commonest = data.examples[examples], int(data.label_shares.argmax())
    weights = (data.label_sizes[lines] > 0) * (1.0 if data.weights is None else data.weights[examples])
    if not weights.any():
        return
    own = [data.labels_of(line).tolist() for line in lines]
    accuracy = np.average([label in labels for label, labels in zip(found.tolist(), own, strict=True)], weights=weights)
    baseline = np.average([commonest in labels for labels in own], weights=weights)
    if baseline < 1 and accuracy - baseline < least_gain * (1 - baseline):
        warn(
            f"the model is no better than the labels' frequencies, or barely: always answering "
            f"{data.labels[commonest]!r} is right for {baseline:.0%}, and the model for {accuracy:.0%} of {ending}"
        )
