"""Loading, searching, scoring and debiasing, by fastvec and by its peers."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from data import DEFAULT_FOLDER, spacy_vectors
from harness import baselines
from harness.measure import Result, measured, private_mb, seconds

GLOVE = DEFAULT_FOLDER / "vectors/glove.6B.50d.txt"
GOOGLE_NEWS = DEFAULT_FOLDER / "vectors/googlenews-26k.bin"
SETS = DEFAULT_FOLDER / "eval"
TOP = 10
BATCH = 1_000
CHECKED = 50  # Queries that are also asked one at a time, and compared with float64 brute force.
_PRODUCT_ROWS = 8_192

FIRST_ANSWER = {
    "fastvec": "import fastvec; fastvec.load('{}.safetensors').most_similar('king')",
    "gensim": "from gensim.models import KeyedVectors; KeyedVectors.load('{}.kv', mmap='r').most_similar('king')",
}


def prepare(dim: int, rows: int = 400_000) -> Result:
    """Write a matrix with its words, for the jobs that open or debias it.

    50 dimensions is GloVe. 300 is the GoogleNews subset, grown to `rows` by sums of three of its rows plus noise.
    """
    import fastvec

    random = np.random.default_rng(0)
    real = fastvec.load(GLOVE if dim == 50 else GOOGLE_NEWS, limit=rows)
    extra = rows - len(real)
    grown = random.standard_normal((extra, dim), dtype=np.float32) * real.matrix.std()
    for _ in range(3):
        grown += real.matrix[random.integers(len(real), size=extra)]
    matrix = np.concatenate([real.matrix, grown / 2])
    np.save(f"{dim}.npy", matrix)
    Path(f"{dim}.json").write_text(json.dumps([*real.words, *(f"word{i}" for i in range(extra))]))
    return {"rows": rows, "matrix_mb": matrix.nbytes / 1e6}


def prepare_search(dim: int) -> Result:
    """Write real rows, GloVe's for 50 dimensions and spaCy's for 300, with some as queries, and their answers."""
    import fastvec

    matrix = fastvec.load(GLOVE).matrix if dim == 50 else np.load(spacy_vectors())
    queries = matrix[np.random.default_rng(0).choice(np.flatnonzero(matrix.any(axis=1)), BATCH, replace=False)]
    truth = baselines.search(baselines.unit_rows(matrix.astype(np.float64)), queries[:CHECKED].astype(np.float64), TOP)
    np.savez(f"search-{dim}.npz", matrix, queries, truth)
    return {"rows": len(matrix), "matrix_mb": matrix.nbytes / 1e6}


def search_data(dim: int) -> list[Any]:
    return list(np.load(f"search-{dim}.npz").values())


def recall(found: list[Any], truth: Any) -> float:
    return float(np.mean([len(set(map(int, hits)) & set(truth[i % CHECKED])) / TOP for i, hits in enumerate(found)]))


def search(library: str, dim: int, batch: bool = True) -> Result:
    matrix, queries, truth = search_data(dim)
    directions = np.random.default_rng(0).standard_normal((30, dim), dtype=np.float32)
    thinned = 10 if library == "usearch" else 1  # It is timed on one query in so many.
    start_searching = _searcher(library, list(map(str, range(len(matrix)))), matrix)
    with measured() as result:
        before_mb = private_mb(os.getpid())
        search_one, search_many = start_searching()
        result["index_mb"] = private_mb(os.getpid()) - before_mb
        found = [search_one(query) for query in queries[:CHECKED]] if library != "bare product" else []
        for name, asked in {"one_query_s": queries[-100:], "direction_s": directions}.items():
            result[name] = median(seconds(lambda query=query: search_one(query)) for query in asked[::thinned])
        if batch:
            answers, asked = [], queries[: BATCH // thinned]
            repeats = 3 if thinned == 1 else 1  # A slow peer takes long enough to be steady.
            result["batch_s"] = thinned * seconds(lambda: answers.append(search_many(asked)), repeats)
            found += list(answers[0][:CHECKED]) if found else []
    return result | ({"recall": recall(found, truth)} if found else {})


def _searcher(library: str, words: list[str], matrix: Any) -> Callable[[], tuple[Any, Any]]:
    """Imports and holds the vectors now. The function returned builds the index, and gives the two ways to ask."""
    if library == "fastvec":
        import fastvec

        vectors = fastvec.Vectors(words, matrix, copy=False)
        vectors.ids(words[:1]), vectors.embed(["é"], return_missing=True)  # Tables of words, which gensim is given too.

        def start() -> tuple[Any, Any]:
            vectors.prepare()
            return _neighbours_of(vectors), lambda queries: vectors.search(queries, k=TOP)[1]

    elif library == "gensim":
        keyed = _keyed_vectors(words, matrix)

        def start() -> tuple[Any, Any]:
            keyed.fill_norms()
            return _neighbours_of(keyed), None

    elif library == "faiss":
        import faiss

        def start() -> tuple[Any, Any]:
            index = faiss.IndexFlatIP(matrix.shape[1])
            index.add(baselines.unit_rows(matrix))
            return lambda query: index.search(query[None], TOP)[1][0], lambda queries: index.search(queries, TOP)[1]

    elif library == "usearch":
        from usearch.index import MetricKind
        from usearch.index import search as exact_search

        def start() -> tuple[Any, Any]:
            unit, threads = baselines.unit_rows(matrix), len(os.sched_getaffinity(0))

            def ask(queries: Any) -> Any:
                return exact_search(unit, queries, TOP, MetricKind.IP, exact=True, threads=threads).keys

            # It holds every score of a call at once, so a whole batch would take gigabytes.
            return ask, lambda queries: np.concatenate(list(map(ask, np.split(queries, len(queries) // 50))))

    elif library == "bare product":

        def start() -> tuple[Any, Any]:
            scores = np.zeros((_PRODUCT_ROWS, BATCH), np.float32)

            def multiply(queries: Any) -> None:
                for rows in np.split(matrix, range(_PRODUCT_ROWS, len(matrix), _PRODUCT_ROWS)):
                    np.matmul(rows, queries.T, out=scores[: len(rows)])

            return matrix.dot, multiply

    else:

        def start() -> tuple[Any, Any]:
            unit = baselines.unit_rows(matrix)
            return (
                lambda query: baselines.search(unit, query[None], TOP)[0],
                lambda queries: baselines.search(unit, queries, TOP),
            )

    return start


def load(library: str) -> Result:
    if library == "fastvec":
        from fastvec import load as read
    else:
        from gensim.models import KeyedVectors

        def read(path: Path) -> Any:
            return KeyedVectors.load_word2vec_format(path, no_header=True)

    GLOVE.read_bytes()  # Neither side should wait for the disk.
    with measured() as result:
        read(GLOVE)["king"]
    return result


def first_answer(library: str, dim: int) -> Result:
    if library == "fastvec":
        import fastvec

        fastvec.Vectors(*_prepared(dim), copy=False).save(f"{dim}.safetensors")
    else:
        _keyed_vectors(*_prepared(dim)).save(f"{dim}.kv")
    command = [sys.executable, "-c", FIRST_ANSWER[library].format(dim)]
    return {"seconds": seconds(lambda: subprocess.run(command, check=True), repeats=5)}


def analogies(library: str) -> Result:
    questions = SETS / "questions-words.txt"
    if library == "fastvec":
        from fastvec import evaluate, load

        vectors = load(GOOGLE_NEWS)
        with measured() as result:
            result["analogies"] = evaluate.analogies(vectors, questions).accuracy
    else:
        from gensim.models import KeyedVectors

        keyed = KeyedVectors.load_word2vec_format(GOOGLE_NEWS, binary=True)
        with measured() as result:
            result["analogies"] = keyed.evaluate_word_analogies(questions)[0]
    return result


def debias(step: str) -> Result:
    import fastvec
    from fastvec import bias, debias

    warnings.simplefilter("ignore", fastvec.MissingWordsWarning)
    words, matrix = _prepared(300)
    vectors = fastvec.Vectors(words, matrix, copy=False)
    direction = bias.direction(vectors, [("she", "he")])
    sample = vectors.matrix[:5_000]
    eraser = debias.LEACE().fit(sample, sample @ direction > 0)
    square = np.random.default_rng(0).standard_normal((300, 300), dtype=np.float32)
    after = debias.hard(vectors) if step == "audit" else None
    sets = [SETS / name for name in ("wordsim353.tsv", "simlex999.txt", "questions-words.txt")]
    call = {
        "product": lambda: vectors.matrix @ square,
        "hard": lambda: debias.hard(vectors),
        "projection": lambda: eraser.transform(vectors.matrix),
        "audit": lambda: fastvec.audit(vectors, after=after, sets=sets),
    }[step]
    with measured() as result:
        result["seconds"] = seconds(call, repeats=1 if step == "audit" else 3)
    return result


def _prepared(dim: int) -> tuple[list[str], Any]:
    return json.loads(Path(f"{dim}.json").read_text()), np.load(f"{dim}.npy")


def _neighbours_of(vectors: Any) -> Callable[[Any], list[str]]:
    return lambda query: [word for word, _ in vectors.most_similar(query, topn=TOP)]


def _keyed_vectors(words: list[str], matrix: Any) -> Any:
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(matrix.shape[1])
    keyed.index_to_key, keyed.vectors = words, matrix
    keyed.key_to_index = {word: i for i, word in enumerate(words)}
    return keyed
