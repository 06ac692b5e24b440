"""Results as text, and as the tables of the performance page and the README."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastvec._io import format_table, write_file
from harness.quality import SCORES
from harness.suites import HEADLINES, SUITES, caption
from harness.table import Headline

Suite = dict[str, Any]
Cells = dict[str, float]
MARKED = re.compile(r"(<!-- begin (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def figure(value: float, column: str = "") -> str:
    if column in (*SCORES, "recall", "accuracy", "mean score"):
        return f"{value:.3f}"
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".")


def grid(suite: Suite, max_rows: int | None = None) -> list[list[str]]:
    """A suite's figures, as a header and rows of text."""
    rows = suite["rows"][:max_rows]
    columns = list(dict.fromkeys(column for row in rows for column in row["cells"]))
    columns.sort(key=lambda column: (column != "seconds", column != "speed-up", column in SCORES))
    return [["", *columns]] + [
        [row["label"], *(figure(row["cells"][column], column) if column in row["cells"] else "" for column in columns)]
        for row in rows
    ]


def as_text(name: str, suite: Suite) -> str:
    return f"{name}: {caption(name)} ({_circumstances(suite)})\n\n{format_table(grid(suite))}"


def filled(page: Path, suites: dict[str, Suite]) -> str:
    """The page, with each `<!-- begin NAME -->` block filled.

    NAME is `summary`, `readme`, `machines`, or a suite, which may be followed by the number of its rows to show.
    """

    def fill(block: re.Match[str]) -> str:
        name, _, max_rows = block[2].partition(" ")
        if name == "summary":
            text = _summary(suites)
        elif name == "readme":
            text = _readme(suites)
        elif name == "machines":
            text = "\n".join(f"- **{letter}**: {machine}." for machine, letter in _letters(suites).items())
        elif name in suites:
            facts = ", ".join([f"machine {machine_letter(name, suites)}", *_departures(suites[name])])
            figures = _as_markdown(grid(suites[name], int(max_rows) if max_rows else None))
            text = f"`{name}`: {caption(name)} ({facts}).\n\n{figures}"
        else:
            text = "Not measured."
        return f"{block[1]}\n{text}\n\n{block[3]}"

    return MARKED.sub(fill, page.read_text("utf-8"))


def write_page(page: Path, suites: dict[str, Suite]) -> None:
    with write_file(page) as file:
        file.write(filled(page, suites).encode())


def headlines(suites: dict[str, Suite]) -> Iterator[tuple[Headline, Cells, Cells]]:
    """Each headline whose suite has been run, naming its fastest peer, with our figures and that peer's."""
    for headline in HEADLINES:
        if headline.suite not in SUITES:
            raise SystemExit(f"the headline {headline.job!r} names {headline.suite!r}, which is not a suite")
        if headline.suite not in suites:
            continue
        saved = {row["label"]: row["cells"] for row in suites[headline.suite]["rows"] if headline.time in row["cells"]}
        if not isinstance(headline.peer, str):
            times = {peer: saved[peer][headline.time] for peer in headline.peer if peer in saved}
            headline = replace(headline, peer=min(times, key=times.get, default=headline.peer[0]))
        ours, theirs = headline.rows or ("fastvec", headline.peer)
        if absent := {ours, theirs} - saved.keys():
            raise SystemExit(
                f"{headline.suite} has no {headline.time!r} in a row {absent.pop()!r}; "
                f"run it again, or correct the headline {headline.job!r}"
            )
        yield headline, saved[ours], saved[theirs]


def machine_letter(name: str, suites: dict[str, Suite]) -> str:
    """What the page calls the machine on which a suite ran."""
    return _letters(suites)[_machine(suites[name])]


def _summary(suites: dict[str, Suite]) -> str:
    rows = [["job", "peer", "time", "speed-up", "peak MB", "quality", "machine", "suite"]]
    for headline, ours, theirs in headlines(suites):
        has_memory = "peak MB" in ours and "peak MB" in theirs
        rows.append(
            [
                ", ".join([headline.job, *_departures(suites[headline.suite])]),
                headline.peer,
                f"{figure(ours[headline.time])} {headline.unit}",
                figure(theirs[headline.time] / ours[headline.time]),
                f"{figure(ours['peak MB'])}/{figure(theirs['peak MB'])}" if has_memory else "",
                _worst_gap(headline, ours, theirs),
                machine_letter(headline.suite, suites),
                f"`{headline.suite}`",
            ]
        )
    return _as_markdown(rows, left=2)


def _readme(suites: dict[str, Suite]) -> str:
    rows = [["job", "speed", "quality"]]
    for headline, ours, theirs in headlines(suites):
        if headline.in_readme:
            speed = f"{figure(theirs[headline.time] / ours[headline.time])} × {headline.peer}"
            rows.append([headline.job, speed, _worst_gap(headline, ours, theirs)])
    return _as_markdown(rows, left=2)


def _worst_gap(headline: Headline, ours: Cells, theirs: Cells) -> str:
    gaps = [ours[score] - theirs[score] for score in headline.scores if score in ours and score in theirs]
    return f"{min(gaps):+z.3f}" if gaps else ""


def _circumstances(suite: Suite) -> str:
    options = suite["options"]
    facts = [options["corpus"], f"{options['threads']} CPUs", options["epochs"] and f"--epochs {options['epochs']}"]
    return ", ".join(filter(None, [*facts, options["reused_peers"] and "peers timed in an earlier run"]))


def _departures(suite: Suite) -> list[str]:
    """How a run differed from the method that the page describes."""
    corpus, epochs, reused = (suite["options"][name] for name in ("corpus", "epochs", "reused_peers"))
    facts = [
        corpus and not corpus.startswith("mix.txt ") and html.escape(corpus),
        epochs and f"epochs={epochs}",
        reused and "peers timed in an earlier run",
    ]
    return list(filter(None, facts))


def _as_markdown(cells: list[list[str]], left: int = 1) -> str:
    header, *rows = cells
    rule = "|" + "---|" * left + "---:|" * (len(header) - left)
    first, *others = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, rule, *others])


def _machine(suite: Suite) -> str:
    machine = suite["machine"]
    versions = ", ".join(f"{package} {version}" for package, version in machine["versions"].items())
    return f"{suite['options']['threads']} CPUs of {machine['cpu']}, `{machine['instruction_set']}`; {versions}"


def _letters(suites: dict[str, Suite]) -> dict[str, str]:
    machines = dict.fromkeys(_machine(suites[name]) for name in SUITES if name in suites)
    return {machine: chr(ord("A") + i) for i, machine in enumerate(machines)}
