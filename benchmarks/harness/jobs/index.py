"""A collection that changes: searching it afterwards, and adding to it."""

from functools import partial
from statistics import median

import numpy as np

import fastvec
from harness.jobs.vectors import CHECKED, TOP, recall, search_data
from harness.measure import Result, measured, seconds

CHANGED_AT_ONCE = 1_000
ADDED_DIM = 256


def search(dim: int) -> Result:
    """An index in which as many rows were replaced, or removed and added again, as it holds; and `Vectors` of them."""
    matrix, queries, truth = search_data(dim)
    random, index = np.random.default_rng(0), fastvec.Index(dim)
    with measured() as memory:
        index.add(np.arange(len(matrix)), matrix)
        for turn in range(len(matrix) // CHANGED_AT_ONCE):
            ids = random.choice(len(matrix), CHANGED_AT_ONCE, replace=False)
            if turn % 2:
                index.remove(ids)
            index.add(ids, matrix[ids])
    vectors = fastvec.Vectors(map(str, range(len(matrix))), matrix, copy=False).prepare()
    result = {"index_added_mb": memory["added_mb"]}
    sides = {"index": index, "vectors": vectors}
    for work, asked in {"one_query_s": queries[-200:], "batch_s": [queries] * 3}.items():
        # In turns, so that both meet the same noise.
        times = [[seconds(partial(side.search, each, TOP)) for side in sides.values()] for each in asked]
        result |= {f"{name}_{work}": float(time) for name, time in zip(sides, np.median(times, axis=0), strict=True)}
    for name, side in sides.items():
        found = [side.search(query, TOP)[1][0] for query in queries[:CHECKED]]
        result[f"{name}_recall"] = recall([*found, *side.search(queries, TOP)[1][:CHECKED]], truth)
    return result


def add(library: str, rows: int) -> Result:
    """Fill an index in batches, with a few single rows after each."""
    batch = np.random.default_rng(0).standard_normal((CHANGED_AT_ONCE, ADDED_DIM), dtype=np.float32)
    if library == "fastvec":
        put = fastvec.Index(ADDED_DIM).add
    else:
        import faiss

        index = faiss.IndexIDMap2(faiss.IndexFlatIP(ADDED_DIM))

        def put(ids: np.ndarray, rows: np.ndarray) -> None:
            index.add_with_ids(rows, ids)

    batches, singles = [], []
    for ids in np.random.default_rng(1).permutation(rows // len(batch) * (len(batch) + 3)).reshape(-1, len(batch) + 3):
        batches.append(seconds(partial(put, ids[3:], batch)))
        singles += [seconds(partial(put, ids[i : i + 1], batch[:1])) for i in range(3)]
    tenth = len(singles) // 10
    return {
        "seconds": sum(batches),
        "slowest_batch_s": max(batches),
        "early_row_s": median(singles[:tenth]),
        "late_row_s": median(singles[-tenth:]),
    }
