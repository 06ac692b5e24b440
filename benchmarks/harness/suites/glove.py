"""GloVe beside bicleaner-ai-glove."""

import math
from collections import defaultdict

from harness.bench import Bench
from harness.measure import Result
from harness.table import Headline, Table

# The targets that fastvec's GloVe was written to, given as Stanford's results on mix.txt with the default options.
# Nothing here makes them: no script, version or log of that run is kept, and it was not rerun.
MIX_BYTES = 78_530_223
STANFORD = {"records": 34_227_133, "WordSim353": 0.409, "SimLex-999": 0.210, "MEN": 0.486, "analogies": 0.127}
MEMORY_MB = 200
THREADS = (1, 2, 16, 32, 64)
SAME_RECORDS = "bicleaner-ai-glove, on fastvec's records"

HEADLINES = [
    Headline("glove", "GloVe epoch", "bicleaner-ai-glove", ("fastvec", SAME_RECORDS), time="epoch seconds"),
    Headline("glove", "GloVe counting", "bicleaner-ai-glove", time="counting seconds"),
]


def stanford(bench: Bench) -> Result:
    """Stanford's figures, where they apply."""
    applies = bench.corpus.stat().st_size == MIX_BYTES and bench.epochs in (None, 15)
    return defaultdict(lambda: math.nan, STANFORD if applies else {})


def defaults(bench: Bench, table: Table) -> None:
    """GloVe with default options; the peer trains for one epoch"""
    ours, peer = bench.train("glove"), bench.peer("peers.glove", corpus=bench.corpus, threads=bench.threads)
    same = bench.peer("peers.glove_same_records", corpus=bench.corpus, threads=bench.threads)
    table.run("fastvec", ours, more=_phases(ours))
    table.row("bicleaner-ai-glove", {"peak MB": peer["peak_mb"]} | _phases(peer))
    table.row(SAME_RECORDS, _phases(same))
    table.run("Stanford's GloVe, not rerun", stanford(bench), more=_phases(stanford(bench)))
    training = _epoch_s(same) / _epoch_s(ours)
    counting = peer["counting_s"] / ours["counting_s"]
    table.goal("records", ours["records"], "exactly", stanford(bench)["records"])
    table.goal("an epoch on the same records, times the peer", training, "at least", 50)
    table.goal("counting and shuffling, times the peer", counting, "at least", 8)
    table.quality_goal("against Stanford's", [ours], stanford(bench))


def threads(bench: Bench, table: Table) -> None:
    """GloVe on 1, 2, 16, 32 and 64 threads on the same cores"""
    runs = {count: bench.train("glove", threads=count) for count in THREADS}
    for count, run in runs.items():
        table.run(f"threads={count}", run, runs[1])
    table.same_bytes_goal("any number of threads", list(runs.values()))
    table.quality_goal("against Stanford's", list(runs.values()), stanford(bench))


def million(bench: Bench, table: Table) -> None:
    """GloVe with a million words: one epoch with min_count=1, on the text of the other `million` suites"""
    run = bench.train("glove", score=False, **bench.million())
    table.run("fastvec", run, more={"vocabulary": run["vocabulary"]} | _phases(run))
    table.goal("words in the vocabulary", run["vocabulary"], "at least", 1_000_000)


def memory(bench: Bench, table: Table) -> None:
    """GloVe with memory="200MB"; the run on ten times the text has one epoch"""
    limit = f"{MEMORY_MB}MB"
    default, limited = bench.train("glove"), bench.train("glove", memory=limit)
    tenfold = bench.train("glove", memory=limit, epochs=1, score=False, **bench.tenfold())
    table.run("default", default)
    for label, run in {limit: limited, f"{limit}, ten times the text": tenfold}.items():
        table.run(label, run)
        weights_mb = 4 * run["matrix_mb"]  # Word and context rows, each with its AdaGrad sums.
        table.goal(f"MB beyond weights and interpreter, {label}", run["added_mb"] - weights_mb, "at most", MEMORY_MB)
    table.goal("time over the default's", limited["seconds"] / default["seconds"], "at most", 2)
    table.same_bytes_goal(f"default and {limit}", [default, limited])


def _epoch_s(run: Result) -> float:
    return run["records"] / run["records_per_second"]


def _phases(run: Result) -> dict[str, float]:
    times = {"counting seconds": run["counting_s"], "epoch seconds": _epoch_s(run)}
    return times | {"records": run["records"], "million records/s": run["records_per_second"] / 1e6}
