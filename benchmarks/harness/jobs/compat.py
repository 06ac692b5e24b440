"""Code that is written for gensim, run with and without `patch()`; and `fastvec.train` from a corpus in memory."""

import random
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import fastvec
from data import DEFAULT_FOLDER
from harness.measure import Result, measured
from harness.quality import quality

EDGES, LABELS = DEFAULT_FOLDER / "graph/verbs.edges.tsv", DEFAULT_FOLDER / "graph/verbs.labels.tsv"
WALKS = {"num_walks": 10, "walk_length": 20}


def token_lists(corpus: str, kind: str, patched: bool, threads: int, **options: Any) -> Result:
    from gensim import models

    sentences = _sentences(corpus)
    _patch_if(patched)
    with measured() as result:
        vectors = getattr(models, kind)(sentences, workers=threads, **options).wv
    return result | quality(vectors.index_to_key, vectors.vectors, vectors.get_vector if kind == "FastText" else None)


def node2vec(patched: bool, threads: int, epochs: int) -> Result:
    """Only `fit` is timed."""
    import networkx
    from node2vec import Node2Vec

    random.seed(0)
    walker = Node2Vec(networkx.read_edgelist(EDGES), workers=1, quiet=True, seed=0, **WALKS)
    _patch_if(patched)
    with measured() as result:
        vectors = walker.fit(window=10, min_count=1, workers=threads, epochs=epochs).wv
    return result | {"accuracy": _accuracy(vectors.index_to_key, vectors.vectors)}


def pecanpy(patched: bool, threads: int, epochs: int) -> Result:
    """`embed` also compiles and walks."""
    from pecanpy.pecanpy import FirstOrderUnweighted

    graph = FirstOrderUnweighted(workers=threads, random_state=0)
    graph.read_edg(str(EDGES), weighted=False, directed=False)
    _patch_if(patched)
    with measured() as result:
        matrix = graph.embed(epochs=epochs, **WALKS)
    return result | {"accuracy": _accuracy(graph.nodes, matrix)}


def source(corpus: str, form: str, threads: int, epochs: int) -> Result:
    """CBOW, where reading weighs most. The "array" and the "file of ids" hold the corpus's ids in rows of 40."""
    given: Any = corpus if form == "file" else _sentences(corpus)
    if form in ("array", "file of ids"):
        index: dict[str, int] = {}
        ids = np.array([index.setdefault(word, len(index)) for sentence in given for word in sentence])
        given = np.pad(ids, (0, -len(ids) % 40), constant_values=-1).reshape(-1, 40)
    if form == "file of ids":
        Path("ids.txt").write_text("".join(" ".join(map(str, row[row >= 0].tolist())) + "\n" for row in given))
        given = "ids.txt"
    train = fastvec.train
    with measured() as result:
        train(given, "cbow", threads=threads, epochs=epochs, progress=False)
    return result


def _sentences(corpus: str) -> list[list[str]]:
    with open(corpus, encoding="utf-8") as lines:
        return [line.split() for line in lines]


def _patch_if(patched: bool) -> None:
    if patched:
        warnings.simplefilter("error", fastvec.FastvecWarning)  # Falling back to gensim must not pass for a result.
        fastvec.compat.gensim.patch()


def _accuracy(nodes: list[str], matrix: Any) -> float:
    """Of logistic regression from the vectors to the verbs' classes, over five folds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    classes = dict(line.split() for line in LABELS.read_text().splitlines())
    order = np.argsort(nodes)
    labels, folds = [classes[nodes[row]] for row in order], StratifiedKFold(5, shuffle=True, random_state=0)
    return float(cross_val_score(LogisticRegression(max_iter=500), matrix[order], labels, cv=folds).mean())
