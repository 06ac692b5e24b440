"""The same quality scores for every library's vectors."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from data import DEFAULT_FOLDER

SETS = DEFAULT_FOLDER / "eval"
PAIR_SETS = {"WordSim353": "wordsim353.tsv", "SimLex-999": "simlex999.txt", "MEN": "men.tsv"}
SCORES = [*PAIR_SETS, "analogies", "rare words"]
ANALOGY_WORDS = 30_000


def quality(words: list[str], matrix: Any, compose: Callable[[str], Any] | None = None) -> dict[str, float]:
    """Spearman's correlations and analogy accuracy; with `compose`, also all rare-word pairs, unseen words included."""
    import fastvec
    from fastvec import evaluate

    vectors = fastvec.Vectors(words, matrix)
    try:
        scores = {name: evaluate.similarity(vectors, SETS / file).spearman for name, file in PAIR_SETS.items()}
        scores["analogies"] = evaluate.analogies(vectors, SETS / "questions-words.txt", top=ANALOGY_WORDS).accuracy
        if compose:
            rare = _words_of(SETS / "rare-words.tsv")
            rows = np.zeros((len(rare), vectors.dim))
            for i, word in enumerate(rare):
                with suppress(KeyError):  # None of its n-grams was ever seen.
                    rows[i] = compose(word)
            composed = fastvec.Vectors(rare, rows)
            scores["rare words"] = evaluate.similarity(composed, SETS / "rare-words.tsv").spearman
    except fastvec.FastvecError as error:  # The sets are not built, or the corpus is in another language.
        print(f"quality not measured: {error}", file=sys.stderr)
        return {}
    return scores


def _words_of(pairs: Path) -> list[str]:
    return sorted({word for line in pairs.read_text().lower().splitlines() for word in line.split("\t")[:2]})
