"""Search for the options that do best on a validation file, one option at a time, within a time."""

import math
import re
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from fastvec._checks import check_float, check_int, warn
from fastvec._io import StrPath, open_file
from fastvec.compat.fasttext._arguments import AUTOTUNE, RECORDED, SUPERVISED, classifier_options
from fastvec.compat.fasttext._meter import Meter
from fastvec.errors import CorpusError, OptionError, TrainingError
from fastvec.models import Classifier, LabelledSource, Quantization

_FEATURES: dict[str, list[Any]] = {"word_ngrams": [2, 1, 3], "subwords": [None, (2, 4), (3, 5), (1, 3)]}
_SOLVER_CHOICES: dict[str, list[Any]] = {"cost": [0.5, 4.0, 0.15, 12.0, None], **_FEATURES, "min_count": [1, 2]}
_SGD_CHOICES: dict[str, list[Any]] = {
    "learning_rate": [0.5, 1.0, 0.25, 0.1],
    "epochs": [15, 40, 100, 5],
    **_FEATURES,
    "dim": [30, 100],
}
# The arguments that fix each option.
_FIXED_BY = {
    "dim": {"dim", "pretrainedVectors"},
    "epochs": {"epoch"},
    "learning_rate": {"lr"},
    "word_ngrams": {"wordNgrams"},
    "subwords": {"minn", "maxn"},
    "min_count": {"minCount"},
    "buckets": {"bucket"},
}
_SPARE = 1.3  # A trial starts only if so many times its expected time is left.
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


class Autotune:
    """The best trial's model is the result, so nothing is trained once the time is up."""

    def __init__(self, source: StrPath, given: dict[str, Any]) -> None:
        self._arguments = arguments = SUPERVISED | AUTOTUNE | given
        self._deadline = time.monotonic() + check_float("autotuneDuration", arguments["autotuneDuration"], 0)
        self._source = LabelledSource(source, any_names=True)
        self._metric, self._size = _metric(arguments["autotuneMetric"]), _size(arguments["autotuneModelSize"])
        self._k = check_int("autotunePredictions", arguments["autotunePredictions"], -1)
        with open_file(arguments["autotuneValidationFile"]):  # Fails before the first trial, not after it.
            pass

        fixed = {name for name, keys in _FIXED_BY.items() if keys & given.keys()}
        asks_for_sgd = arguments["lr"] != 0 and bool(fixed & {"dim", "epochs", "learning_rate"})
        uses_sgd = asks_for_sgd or arguments["loss"] in ("hs", "ns")
        self._options = classifier_options(arguments) | {"buckets": arguments["bucket"] or 1, "progress": False}
        if not uses_sgd:
            self._options |= dict.fromkeys(_FIXED_BY.keys() - fixed - {"min_count"})
        if arguments["bucket"] == 0:
            fixed |= _FEATURES.keys()
            self._options["word_ngrams"] = 1
        choices = _SGD_CHOICES if uses_sgd else _SOLVER_CHOICES
        self._choices = {name: values for name, values in choices.items() if name not in fixed}
        self._tried: list[dict[str, Any]] = []
        self._best_warnings: list[warnings.WarningMessage] = []
        self._best_score, self._best_work, self._best_s = -math.inf, 1.0, 0.0

    def run(self) -> tuple[Classifier, dict[str, Any]]:
        """The best classifier, and those of its arguments that it does not record itself."""
        self._try(self._options | {"cost": None})
        score = -math.inf
        while score < self._best_score:
            score = self._best_score
            for name, values in self._choices.items():
                for value in values:
                    self._try_in_time(self._best_options | {name: value})
        for warning in self._best_warnings:
            warn(warning.message)
        arguments = {name: value for name, value in self._arguments.items() if name not in RECORDED}
        return self._best, arguments | {"lr": self._best_options["learning_rate"] or 0.0}

    def _try_in_time(self, options: dict[str, Any]) -> None:
        expected_s = self._best_s * max(1, _work(options) / self._best_work)
        if options in self._tried or time.monotonic() + _SPARE * expected_s > self._deadline:
            return
        try:
            self._try(options)
        except TrainingError:  # A rate at which it diverges.
            self._tried.append(options)

    def _try(self, options: dict[str, Any]) -> None:
        started, validation = time.monotonic(), self._arguments["autotuneValidationFile"]
        classifier = Classifier(**{name: value for name, value in options.items() if name != "cost"})
        with warnings.catch_warnings(record=True) as caught:  # Only the winner's concern the user.
            warnings.simplefilter("always")
            classifier._fit(self._source, options["cost"])
            options = options | {name: classifier.options[name] for name in _FEATURES}  # As the solver chose them.
            if self._size:
                classifier = classifier._quantize(Quantization(size=self._size), self._source)
            meter = Meter(classifier, validation, self._k)
        if not meter.count:
            raise CorpusError(f"no line of {validation} has a label of the training text, so it cannot judge a trial")
        score = self._metric(meter)
        score = 0.0 if math.isnan(score) else score
        self._tried.append(options)
        if score > self._best_score:
            self._best, self._best_options, self._best_score = classifier, options, score
            self._best_warnings = caught
            self._best_work, self._best_s = _work(options), time.monotonic() - started
        if self._arguments["verbose"] > 1:
            print(f"Trials: {len(self._tried):4} Best score: {self._best_score:9.6f}", file=sys.stderr)


def _work(options: dict[str, Any]) -> float:
    """Roughly proportional to a trial's time. A word has about five n-grams of each length."""
    shortest, longest = options["subwords"] or (1, 0)
    features = options["word_ngrams"] + 5 * (longest - shortest + 1)
    passes = options["epochs"] or max(1, math.sqrt(options["cost"] or 1))
    return float(features * passes * (options["dim"] or 1))


def _metric(name: str) -> Callable[[Meter], float]:
    if found := re.fullmatch(r"f1(?::(.+))?", name):
        label = found[1]
        return lambda meter: meter.scores(label)["f1score"]
    if found := re.fullmatch(r"(precisionAtRecall|recallAtPrecision):(\d+\.?\d*)(?::(.+))?", name):
        method = Meter.precision_at_recall if found[1] == "precisionAtRecall" else Meter.recall_at_precision
        share, label = check_float("autotuneMetric's percentage", float(found[2]), 0, 100) / 100, found[3]
        return lambda meter: method(meter, share, label)
    raise OptionError(
        "autotuneMetric must be f1, precisionAtRecall:30 or recallAtPrecision:30, with any percentage and perhaps "
        f"followed by :LABEL, not {name!r}"
    )


def _size(size: str | int) -> int | None:
    if size == "":
        return None
    found = re.fullmatch(r"([1-9]\d*)([kmg]?)", str(size).lower())
    if not found:
        raise OptionError(f"autotuneModelSize must be a number of bytes, such as 500000, '500K' or '2M', not {size!r}")
    return int(found[1]) * _UNITS[found[2]]
