"""Finished vectors: search, loading, scoring and debiasing. These suites do not read the corpus."""

import math

from harness.bench import Bench
from harness.measure import Result
from harness.table import Headline, Table, is_measured

HEADLINES = [
    Headline("search-300", "one query, 300d", "NumPy", time="one query, ms", unit="ms"),
    Headline("search-300", "1,000 queries, 300d", "faiss", time="1,000 queries, seconds"),
    Headline("load", "loading glove.6B.50d.txt", "gensim"),
    Headline("first-answer", "import to first answer, 300d", "gensim", ("fastvec, dim=300", "gensim, dim=300")),
    Headline("analogies", "Google analogies", "gensim"),
]


def our_search(bench: Bench, dim: int) -> tuple[Result, Result]:
    """The matrix's size, and fastvec's search of it."""
    return bench.job("vectors.prepare", dim=dim), bench.job("vectors.search", library="fastvec", dim=dim)


def search(bench: Bench, table: Table, dim: int) -> None:
    """Exact top 10 among 400,000 rows; recall is against float64 brute force"""
    matrix, ours = our_search(bench, dim)
    peers = {
        name: bench.peer("vectors.search", library=name, dim=dim, batch=name == "faiss")
        for name in ("faiss", "NumPy", "gensim")
    }
    # A peer's added MB is a peak that counts temporary arrays, such as the unit rows that faiss is given to copy.
    for name, run in ({"fastvec": ours} | peers).items():
        cells = {"one query, ms": 1e3 * run["one_query_s"], "1,000 queries, seconds": run["batch_s"]}
        table.row(name, cells | {"added MB": run["added_mb"], "recall": run["recall"]})
    fastest_s = min(filter(is_measured, (run["one_query_s"] for run in peers.values())), default=math.nan)
    one, batch = fastest_s / ours["one_query_s"], peers["faiss"]["batch_s"] / ours["batch_s"]
    batch_goal = 5 if "vnni" in bench.results.machine["instruction_set"] else 2
    table.goal("one query, times the fastest peer", one, "at least", 6)
    table.goal("1,000 queries, times faiss", batch, "at least", batch_goal)
    if dim == 300:
        table.goal("memory added, % of the matrix", 100 * ours["added_mb"] / matrix["matrix_mb"], "at most", 35)


def load(bench: Bench, table: Table) -> None:
    """Reading glove.6B.50d.txt"""
    _beside_gensim(bench, table, "vectors.load", 20)


def first_answer(bench: Bench, table: Table) -> None:
    """A new process imports the library, maps its own format and answers one query among 400,000 rows"""
    for dim in (50, 300):
        bench.job("vectors.prepare", dim=dim)
        _beside_gensim(bench, table, "vectors.first_answer", 3, dim=dim)


def analogies(bench: Bench, table: Table) -> None:
    """All Google analogies on googlenews-26k.bin"""
    _beside_gensim(bench, table, "vectors.analogies", 10)


def debias(bench: Bench, table: Table) -> None:
    """Debiasing 400,000 × 300 beside one NumPy product with a 300 × 300 matrix, and an audit before and after"""
    matrix_mb = bench.job("vectors.prepare", dim=300)["matrix_mb"]
    labels = {"product": "NumPy product", "hard": "hard debiasing", "projection": "a projection", "audit": "audit"}
    runs = {step: bench.job("vectors.debias", step=step) for step in labels}
    for step, run in runs.items():
        table.row(labels[step], {"seconds": run["seconds"], "added MB": run["added_mb"]})
    for step in ("hard", "projection"):
        table.goal(f"{labels[step]}, products", runs[step]["seconds"] / runs["product"]["seconds"], "at most", 3)
        table.goal(f"{labels[step]}, copies of the matrix", runs[step]["added_mb"] / matrix_mb, "at most", 1.1)
    table.goal("audit, seconds", runs["audit"]["seconds"], "at most", 60)


def _beside_gensim(bench: Bench, table: Table, job: str, goal: float, **arguments: int) -> None:
    ours = bench.job(job, library="fastvec", **arguments)
    gensim = bench.peer(job, library="gensim", **arguments)
    detail = "".join(f", {name}={value}" for name, value in arguments.items())
    table.run(f"fastvec{detail}", ours, gensim)
    table.run(f"gensim{detail}", gensim)
    table.goal(f"times gensim{detail}", gensim["seconds"] / ours["seconds"], "at least", goal)
