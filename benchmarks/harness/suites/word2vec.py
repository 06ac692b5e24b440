"""Skip-gram and CBOW beside gensim and fastText."""

from pathlib import Path

from harness.bench import Bench
from harness.table import Headline, Table

NAMES = {"skipgram": "skip-gram", "cbow": "CBOW", "glove": "GloVe"}
GOALS = {"skipgram": 20, "cbow": 8}
SHAPES = [{"dim": 300, "negative": 15, "window": 8}, {"dim": 50, "negative": 2}]
WIDE = "dim=300, negative=15, window=8"

HEADLINES = [
    Headline("skipgram", "skip-gram", "gensim"),
    Headline("cbow", "CBOW", "gensim"),
    Headline("shapes-full", f"skip-gram, {WIDE}", "gensim", (f"fastvec, {WIDE}", f"gensim, {WIDE}")),
    Headline("hierarchical", "hierarchical softmax", "gensim"),
    Headline("subwords-gensim", "subwords", "gensim"),
    Headline("subwords-fasttext", "subwords", "fastText"),
    Headline("phrases", "phrases", "gensim"),
    Headline("numba-skipgram", "skip-gram in Numba", "gensim", ("fastvec, Numba", "gensim")),
]


def defaults(bench: Bench, table: Table, model: str) -> None:
    """Default options, from the text file to vectors, beside gensim"""
    ours, gensim = bench.train(model), bench.gensim(model)
    table.run("fastvec", ours, gensim)
    table.run("gensim", gensim)
    table.goal("times gensim", gensim["seconds"] / ours["seconds"], "at least", GOALS[model])
    table.goal("peak memory over gensim's", ours["peak_mb"] / gensim["peak_mb"], "at most", 1)
    table.quality_goal("against gensim", [ours], gensim)


def threads(bench: Bench, table: Table, model: str) -> None:
    """1, 2, 16 and 32 threads on the same cores"""
    runs, gensim = {count: bench.train(model, threads=count) for count in (1, 2, 16, 32)}, bench.gensim(model)
    for count, run in runs.items():
        table.run(f"threads={count}", run, runs[1])
    table.goal("two threads against one", runs[1]["seconds"] / runs[2]["seconds"], "at least", 1.8)
    table.quality_goal("against gensim", list(runs.values()), gensim)


def shapes(bench: Bench, table: Table) -> None:
    """Skip-gram in other shapes, on the first tenth of the corpus"""
    _compare_shapes(bench, table, bench.fraction(10), [{}, *SHAPES])


def shapes_full(bench: Bench, table: Table) -> None:
    """Skip-gram in other shapes, on the whole corpus"""
    _compare_shapes(bench, table, bench.corpus, SHAPES)


def _compare_shapes(bench: Bench, table: Table, corpus: Path, shapes: list[dict[str, int]]) -> None:
    for shape in shapes:
        label = ", ".join(f"{option}={value}" for option, value in shape.items()) or "defaults"
        ours, gensim = bench.train("skipgram", corpus=corpus, **shape), bench.gensim("skipgram", corpus=corpus, **shape)
        table.run(f"fastvec, {label}", ours, gensim)
        table.run(f"gensim, {label}", gensim)
        table.goal(f"times gensim, {label}", gensim["seconds"] / ours["seconds"], "at least", 8)


def numba(bench: Bench, table: Table, model: str) -> None:
    """The Numba back end, compilation aside"""
    ours, gensim = bench.train(model, backend="numba"), bench.gensim(model)
    table.run("fastvec, Numba", ours, gensim)
    table.run("gensim", gensim)
    table.goal("times gensim", gensim["seconds"] / ours["seconds"], "at least", 1)
    table.quality_goal("against gensim", [ours], gensim)


def deterministic(bench: Bench, table: Table, model: str) -> None:
    """deterministic=True; the bytes are compared on the first tenth of the corpus"""
    default, ours = bench.train(model), bench.train(model, deterministic=True)
    table.run("default", default)
    table.run("deterministic=True", ours, default)
    table.goal("share of the default speed", default["seconds"] / ours["seconds"], "at least", 0.5)
    table.quality_goal("against gensim", [ours], bench.gensim(model))
    small = {"corpus": bench.fraction(10), "deterministic": True, "epochs": 2, "score": False}
    table.same_bytes_goal("1, 2 and 16 threads", [bench.train(model, threads=count, **small) for count in (1, 2, 16)])


def hierarchical(bench: Bench, table: Table) -> None:
    """Skip-gram with hierarchical softmax"""
    ours, gensim = bench.train("skipgram", loss="hierarchical"), bench.gensim("skipgram", loss="hierarchical")
    table.run("fastvec", ours, gensim)
    table.run("gensim", gensim)
    table.goal("times gensim", gensim["seconds"] / ours["seconds"], "at least", 4)
    table.quality_goal("against gensim", [ours], gensim)


def subwords(bench: Bench, table: Table, peer: str) -> None:
    """Skip-gram with character n-grams of 3 to 6; the rare words include unseen ones"""
    ours = bench.train("skipgram", subwords=[3, 6])
    theirs = bench.peer(f"peers.{peer.lower()}", **bench.settings("skipgram", subwords=[3, 6]))
    table.run("fastvec", ours, theirs)
    table.run(peer, theirs)
    table.goal(f"times {peer}", theirs["seconds"] / ours["seconds"], "at least", 4)
    table.quality_goal(f"against {peer}", [ours], theirs)


def phrases(bench: Bench, table: Table) -> None:
    """Learning phrases and joining them throughout the corpus"""
    ours = bench.job("training.phrases", corpus=bench.corpus, threads=bench.threads)
    gensim = bench.peer("peers.phrases", corpus=bench.corpus)
    table.run("fastvec", ours, gensim, {"phrases": ours["phrases"]})
    table.run("gensim", gensim, more={"phrases": gensim["phrases"]})
    table.row("gensim, learning alone", {"seconds": gensim["learning_s"]})
    table.goal("times gensim", gensim["seconds"] / ours["seconds"], "at least", 10)


def losses(bench: Bench, table: Table) -> None:
    """Skip-gram's microseconds a word by loss and vocabulary, on a hundredth of the corpus without subsampling"""
    options = {"corpus": bench.fraction(100), "min_count": 1, "sample": 0, "score": False}
    for size in (250, 1_000, 4_000):
        runs = {
            loss: bench.train("skipgram", loss=loss, max_vocab=size, epochs=epochs, **options)
            for loss, epochs in {"negative": 10, "hierarchical": 10, "softmax": 1}.items()
        }
        costs = {loss: 1e6 / run["words_per_second"] for loss, run in runs.items()}
        table.row(f"{runs['softmax']['vocabulary']:,} words", costs)
