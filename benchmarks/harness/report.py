"""Results as text, and as the tables of the performance page."""

import html
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from fastvec._files import atomic_write
from fastvec._table import format_table
from harness.quality import SCORES
from harness.suites import caption

Suite = dict[str, Any]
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
    """Fill each `<!-- begin NAME... -->` block with those suites, or, for `machines`, with where they all ran."""

    def fill(block: re.Match[str]) -> str:
        if block[2] == "machines":
            parts = _machines(suites)
        else:
            parts = [_as_markdown(name, suites[name]) for name in block[2].split() if name in suites]
        return block[1] + "\n" + "\n\n".join(parts or ["Not measured."]) + "\n\n" + block[3]

    with atomic_write(page) as scratch:
        scratch.write_text(MARKED.sub(fill, page.read_text("utf-8")), "utf-8")


def _circumstances(suite: Suite) -> str:
    options = suite["options"]
    facts = [options["corpus"], f"{options['threads']} CPUs", options["epochs"] and f"--epochs {options['epochs']}"]
    return ", ".join(filter(None, [*facts, options["reused_peers"] and "peers timed in an earlier run"]))


def _as_markdown(name: str, suite: Suite) -> str:
    parts = [f"**`{name}`**: {caption(name)} ({html.escape(_circumstances(suite))})."]
    for header, *rows in grids(suite):
        rule = ["---", *["---:"] * (len(header) - 1)]
        parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)))
    return "\n\n".join(parts)


def _machines(suites: dict[str, Suite]) -> list[str]:
    names_by_machine = defaultdict(list)
    for name, suite in suites.items():
        machine = suite["machine"]
        versions = ", ".join(f"{package} {version}" for package, version in machine["versions"].items())
        names_by_machine[f"{machine['cpu']}, instruction set `{machine['instruction_set']}`; {versions}"].append(name)
    if len(names_by_machine) == 1:
        return [f"Measured on {machine}." for machine in names_by_machine]
    return [f"{', '.join(names)}: measured on {machine}." for machine, names in names_by_machine.items()]
