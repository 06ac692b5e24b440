"""Does transfer help? One model, trained from random, frozen and fine-tuned vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fastvec._io import Number, Table, Tabular
from fastvec.errors import OptionError
from fastvec.tasks._entities import EntityTagger
from fastvec.tasks._language import LanguageModel
from fastvec.tasks._sentiment import SentimentClassifier

Model = SentimentClassifier | EntityTagger | LanguageModel

_STARTS = {
    "random": {"random_vectors": True, "finetune": True},
    "frozen": {"random_vectors": False, "finetune": False},
    "finetuned": {"random_vectors": False, "finetune": True},
}


@dataclass(frozen=True)
class TransferReport(Tabular):
    """Scores on the test data, and the share of its tokens that the vectors lack. `models` has the three by name."""

    metric: str
    random: float
    frozen: float
    finetuned: float
    unknown_share: float
    models: dict[str, Any]

    def _table(self) -> Table:
        scores = (Number(score, ".3f") for score in (self.random, self.frozen, self.finetuned))
        header = ("", "random", "frozen", "fine-tuned", "unknown words")
        return Table([header, (self.metric, *scores, Number(self.unknown_share, ".1%"))])


def compare(model: Model, train: Any, test: Any) -> TransferReport:
    """Train three copies of `model` on `train` and score them on `test`; `model` itself is left as it is.

    Each is `(texts, labels)`, `(sentences, tags)` or, for a language model, a corpus.
    """
    if not isinstance(model, Model) or model._initial is None:
        raise OptionError("compare needs a SentimentClassifier, EntityTagger or LanguageModel that was given vectors")
    training, testing = _arguments(model, "train", train), _arguments(model, "test", test)
    unknown_share = model.unknown_share(testing[0])
    models: dict[str, Any] = {}
    scores = []
    for name, start in _STARTS.items():
        fitted = models[name] = model._variant(**start).fit(*training)
        scores.append(fitted.perplexity(*testing) if isinstance(fitted, LanguageModel) else fitted.score(*testing))
    return TransferReport(model._METRIC, scores[0], scores[1], scores[2], unknown_share, models)


def _arguments(model: Model, name: str, data: Any) -> list[Any]:
    if isinstance(model, LanguageModel):
        data = [data]
    elif not isinstance(data, tuple | list) or len(data) != 2:
        raise OptionError(f"{name} must be a pair: (texts, labels) or (sentences, tags)")
    return [list(part) if isinstance(part, Iterator) else part for part in data]  # Each is read three times.
