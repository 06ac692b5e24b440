"""Finished vectors: search, loading, scoring and debiasing. These suites do not read the corpus."""

import math

from harness.bench import Bench
from harness.measure import Result
from harness.table import Headline, Table, is_measured

HEADLINES = [
    Headline("search-300", "one query, 300d", "NumPy", time="one query, ms", unit="ms"),
    Headline("search-300", "1,000 queries, 300d", "bare product", time="1,000 queries, seconds"),
    Headline("load", "loading glove.6B.50d.txt", "gensim"),
    Headline("first-answer", "import to first answer, 300d", "gensim", ("fastvec, dim=300", "gensim, dim=300")),
    Headline("analogies", "Google analogies", "gensim"),
]


def our_search(bench: Bench, dim: int) -> tuple[Result, Result]:
    """The matrix's size, and fastvec's search of it."""
    return bench.job("vectors.prepare_search", dim=dim), bench.job("vectors.search", library="fastvec", dim=dim)


def peer_searches(bench: Bench, dim: int, names: tuple[str, ...]) -> dict[str, Result]:
    return {
        name: bench.peer("vectors.search", library=name, dim=dim, batch=name not in ("NumPy", "gensim"))
        for name in names
    }


def search_row(table: Table, label: str, run: Result) -> None:
    # A peer's added MB is a peak that counts temporary arrays, such as the unit rows that faiss is given to copy.
    cells = {"one query, ms": 1e3 * run["one_query_s"], "random direction, ms": 1e3 * run.get("direction_s", math.nan)}
    cells |= {"1,000 queries, seconds": run["batch_s"], "added MB": run["added_mb"], "recall": run["recall"]}
    table.row(label, cells)


def search(bench: Bench, table: Table, dim: int) -> None:
    """Exact top 10 among GloVe's 400,000 × 50 or spaCy's 342,918 × 300 rows; recall is against float64 brute force"""
    matrix, ours = our_search(bench, dim)
    peers = peer_searches(bench, dim, ("faiss", "NumPy", "gensim", "bare product"))
    for name, run in ({"fastvec": ours} | peers).items():
        search_row(table, name, run)

    def fastest(work: str, *names: str) -> float:
        return min(filter(is_measured, (peers[name][work] for name in names)), default=math.nan)

    machine = bench.results.machine
    one = fastest("one_query_s", "faiss", "NumPy", "gensim") / ours["one_query_s"]
    batch = fastest("batch_s", "faiss", "bare product") / ours["batch_s"]
    one_goal = 6 if dim == 50 else 11 if "AMD" in machine["cpu"] else 7
    batch_goal = 5 if "vnni" in machine["instruction_set"] else 2
    table.goal("one query, times the fastest peer", one, "at least", one_goal)
    table.goal("1,000 queries, times the faster of faiss and a bare product", batch, "at least", batch_goal)
    if dim == 300:
        table.goal("memory of the codes, % of the matrix", 100 * ours["index_mb"] / matrix["matrix_mb"], "at most", 40)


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
    table.goal("audit, seconds", runs["audit"]["seconds"], "at most", 30)


def _beside_gensim(bench: Bench, table: Table, job: str, goal: float, **arguments: int) -> None:
    ours = bench.job(job, library="fastvec", **arguments)
    gensim = bench.peer(job, library="gensim", **arguments)
    detail = "".join(f", {name}={value}" for name, value in arguments.items())
    table.run(f"fastvec{detail}", ours, gensim)
    table.run(f"gensim{detail}", gensim)
    table.goal(f"times gensim{detail}", gensim["seconds"] / ours["seconds"], "at least", goal)
