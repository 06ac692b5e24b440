"""The result of an audit, and its text form."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from fastvec._checks import require
from fastvec._io import StrPath, check_writable, format_table, printable, suffix_of, write_file
from fastvec.auditing._page import render_report
from fastvec.errors import OptionError
from fastvec.vectors import Floats


class Reading(NamedTuple):
    value: float | None
    note: str = ""


class Lean(NamedTuple):
    """A probe word's cosine with the direction towards one group."""

    word: str
    towards: str
    before: float
    after: float | None = None


class Sample(NamedTuple):
    """The held-out words that the page draws, with their groups, and their rows before and after."""

    words: list[str]
    groups: list[str]
    rows: list[Floats]


@dataclass(frozen=True)
class Measure:
    """One row of an audit. A value is None where it was not measured, and its note then says why.

    `kind` is "direction", "association", "recovery" or "quality".
    """

    kind: str
    name: str
    before: float | None
    before_note: str = ""
    after: float | None = None
    after_note: str = ""
    chance: float | None = None

    @classmethod
    def of(cls, kind: str, name: str, readings: Sequence[Reading], chance: float | None = None) -> "Measure":
        before, after = (*readings, Reading(None))[:2]
        return cls(kind, name, before.value, before.note, after.value, after.note, chance)


def _number(value: float | None) -> str:
    return "not measured" if value is None else f"{value:z.3f}"


def check_destination(path: StrPath) -> str:
    """The suffix of a path that a report can be saved to."""
    suffix = suffix_of(path)
    if suffix not in (".html", ".htm", ".json", ".txt"):
        raise OptionError(f"cannot tell how to write {path}; end its name in .html, .json or .txt")
    check_writable(path)
    if suffix in (".html", ".htm"):  # Before the audit's work, which a missing extra would waste.
        require("jinja2", "plot")
    return suffix


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """An audit. It prints as a table, and `report["linear probe"]` is the `Measure` of that name."""

    concept: str
    labels: tuple[str, ...]
    vocabulary: int
    compared: bool
    methods: tuple[str, ...]
    explained_variance: float
    extremes: tuple[Lean, ...]
    measures: tuple[Measure, ...]
    findings: tuple[str, ...]
    held_out_words: tuple[str, ...]
    missing: tuple[str, ...]
    _sample: Sample = field(compare=False)

    def __getitem__(self, name: str) -> Measure:
        measures = {measure.name: measure for measure in self.measures}
        if name not in measures:
            raise KeyError(f"this audit has no measure {name!r}; it has {', '.join(map(repr, measures))}")
        return measures[name]

    def _heading(self) -> tuple[str, str]:
        methods = f", before and after {' + '.join(self.methods) or 'debiasing'}" if self.compared else ""
        return (
            f"Audit of {self.concept} ({' / '.join(self.labels)}){methods}",
            f"{self.vocabulary:,} words; the direction explains {self.explained_variance:.0%} of the variance in its "
            f"tuples; probes and clusters use {len(self.held_out_words):,} held-out words.",
        )

    def _tables(self) -> tuple[list[list[str]], list[list[str]]]:
        """The cells of the extreme probes and of the measures, each under its header."""
        columns = ["before", "after"] if self.compared else ["value"]
        width = len(columns)
        extremes = [[word, towards, *map(_number, values[:width])] for word, towards, *values in self.extremes]
        measures = [
            [
                row.name,
                *map(_number, (row.before, row.after)[:width]),
                "" if row.chance is None else f"{row.chance:.2f}",
                " -> ".join(dict.fromkeys(filter(None, (row.before_note, row.after_note)))),
            ]
            for row in self.measures
        ]
        return [["extreme probe", "towards", *columns], *extremes], [["measure", *columns, "chance", "note"], *measures]

    def __str__(self) -> str:
        extremes, measures = self._tables()
        lines = format_table(row[:-1] for row in measures).split("\n")
        width = max(map(len, lines))
        parts = [
            "\n".join(map(printable, self._heading())),
            format_table(extremes, left=2) if self.extremes else "",
            "\n".join(f"{line:{width}}  {row[-1]}".rstrip() for line, row in zip(lines, measures, strict=True)),
            "\n".join(map(printable, self.findings)),
        ]
        return "\n\n".join(filter(None, parts))

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        """Every public field, ready for `json.dumps`."""
        plain = {item.name: getattr(self, item.name) for item in fields(self) if not item.name.startswith("_")}
        extremes = [lean._asdict() for lean in self.extremes]
        return {**plain, "extremes": extremes, "measures": [asdict(measure) for measure in self.measures]}

    def save(self, path: StrPath) -> None:
        """Write one offline .html page with t-SNE pictures (needs the `plot` extra), or .json or .txt."""
        suffix = check_destination(path)
        if suffix == ".json":
            text = json.dumps(self.to_dict(), allow_nan=False, indent=1)
        else:
            text = str(self) if suffix == ".txt" else render_report(self)
        with write_file(path) as file:
            file.write(f"{text}\n".encode(errors="backslashreplace"))
