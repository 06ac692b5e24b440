"""Results as text, and as the tables of the performance page."""

import html
import re
from collections.abc import Iterator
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
    if column in (*SCORES, "recall") or column.startswith("largest loss"):
        return f"{value:.3f}"
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".")


def grids(suite: Suite) -> list[list[list[str]]]:
    """A suite's figures and its goals, each as a header and rows of text."""
    rows, goals = suite["rows"], suite["goals"]
    columns = list(dict.fromkeys(column for row in rows for column in row["cells"]))
    columns.sort(key=lambda column: (column != "seconds", column != "speed-up", column in SCORES))
    figures = [["", *columns]] + [
        [row["label"], *(figure(row["cells"][column], column) if column in row["cells"] else "" for column in columns)]
        for row in rows
    ]
    verdicts = [["", "measured", "goal", "met"]] + [
        [
            goal["label"],
            figure(goal["value"], goal["label"]),
            f"{goal['relation']} {goal['bound']:,}",
            "yes" if goal["met"] else "no",
        ]
        for goal in goals
    ]
    return [grid for grid in (figures, verdicts) if len(grid) > 1]


def as_text(name: str, suite: Suite) -> str:
    return "\n\n".join([f"{name}: {caption(name)} ({_circumstances(suite)})", *map(format_table, grids(suite))])


def write_page(page: Path, suites: dict[str, Suite]) -> None:
    """Fill each `<!-- begin NAME -->` block: with the `summary`, the `machines`, or the figures of the suite NAME."""

    def fill(block: re.Match[str]) -> str:
        name = block[2]
        if name == "summary":
            text = _summary(suites)
        elif name == "machines":
            text = "\n".join(f"- **{letter}**: {machine}." for machine, letter in _letters(suites).items())
        elif name in suites:
            facts = ", ".join([f"machine {machine_letter(name, suites)}", *_departures(suites[name])])
            text = f"`{name}`: {caption(name)} ({facts}).\n\n{_as_markdown(grids(suites[name])[0])}"
        else:
            text = "Not measured."
        return f"{block[1]}\n{text}\n\n{block[3]}"

    with write_file(page) as file:
        file.write(MARKED.sub(fill, page.read_text("utf-8")).encode())


def headlines(suites: dict[str, Suite]) -> Iterator[tuple[Headline, Cells, Cells]]:
    """Each headline whose suite has been run, with our figures and the peer's."""
    for headline in HEADLINES:
        if headline.suite not in SUITES:
            raise SystemExit(f"the headline {headline.job!r} names {headline.suite!r}, which is not a suite")
        if headline.suite in suites:
            saved = {row["label"]: row["cells"] for row in suites[headline.suite]["rows"]}
            ours, theirs = labels = headline.rows or ("fastvec", headline.peer)
            for label in labels:
                if headline.time not in saved.get(label, {}):
                    raise SystemExit(
                        f"{headline.suite} has no {headline.time!r} in a row {label!r}; "
                        f"run it again, or correct the headline {headline.job!r}"
                    )
            yield headline, saved[ours], saved[theirs]


def machine_letter(name: str, suites: dict[str, Suite]) -> str:
    """What the page calls the machine on which a suite ran."""
    return _letters(suites)[_machine(suites[name])]


def _summary(suites: dict[str, Suite]) -> str:
    grid = [["job", "peer", "time", "speed-up", "peak MB", "quality", "machine", "suite"]]
    for headline, ours, theirs in headlines(suites):
        both = ours.keys() & theirs.keys()
        gaps = [ours[score] - theirs[score] for score in headline.scores if score in both]
        grid.append(
            [
                ", ".join([headline.job, *_departures(suites[headline.suite])]),
                headline.peer,
                f"{figure(ours[headline.time])} {headline.unit}",
                figure(theirs[headline.time] / ours[headline.time]),
                f"{figure(ours['peak MB'])}/{figure(theirs['peak MB'])}" if "peak MB" in both else "",
                f"{min(gaps):+z.3f}" if gaps else "",
                machine_letter(headline.suite, suites),
                f"`{headline.suite}`",
            ]
        )
    return _as_markdown(grid, left=2)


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


def _as_markdown(grid: list[list[str]], left: int = 1) -> str:
    header, *rows = grid
    rule = "|" + "---|" * left + "---:|" * (len(header) - left)
    first, *others = (f"| {' | '.join(cells)} |" for cells in (header, *rows))
    return "\n".join([first, rule, *others])


def _machine(suite: Suite) -> str:
    machine = suite["machine"]
    versions = ", ".join(f"{package} {version}" for package, version in machine["versions"].items())
    return f"{suite['options']['threads']} CPUs of {machine['cpu']}, `{machine['instruction_set']}`; {versions}"


def _letters(suites: dict[str, Suite]) -> dict[str, str]:
    machines = dict.fromkeys(_machine(suites[name]) for name in SUITES if name in suites)
    return {machine: chr(ord("A") + i) for i, machine in enumerate(machines)}
