"""Several vector files on several sets, side by side."""

import os
from collections.abc import Sequence
from typing import Any

from fastvec._io import format_table
from fastvec.errors import MissingFileError
from fastvec.evaluate._analogies import AnalogyResult, answer
from fastvec.evaluate._lookup import Lookup
from fastvec.evaluate._sets import NAMED, Pairs, Questions
from fastvec.evaluate._similarity import correlate
from fastvec.formats import looks_like_vectors

Record = dict[str, Any]


def holds_vectors(argument: str, member: str | None = None) -> bool:
    """Whether a name or a file is vectors rather than a set."""
    if argument in (*NAMED, "-"):
        return False
    if os.path.exists(argument) and not os.path.isfile(argument):  # Looking into a pipe would use up its start.
        return False
    try:
        return looks_like_vectors(argument, member)
    except MissingFileError as cause:
        raise MissingFileError(f"{argument} is neither a file nor a named set ({', '.join(NAMED)})") from cause


def score(lookup: Lookup, items: Pairs | Questions) -> Record:
    """A result as JSON. Scores are None where too little was found."""
    if isinstance(items, Questions):
        result = answer(lookup, items)
        sections = {name: _tally(section) for name, section in result.sections.items()}
        return {"set": items.name, **_tally(result), "sections": sections}
    found, correlations = correlate(lookup, items)
    spearman, pearson = correlations or (None, None)
    return {"set": items.name, "spearman": spearman, "pearson": pearson, "found": found, "total": len(items.words)}


def _tally(result: AnalogyResult) -> Record:
    accuracy = result.accuracy if result.found else None
    return {"accuracy": accuracy, "correct": result.correct, "found": result.found, "total": result.total}


def side_by_side(names: Sequence[str], columns: Sequence[Sequence[Record]]) -> str:
    """A table with a row for each set and section, and for each of the named vectors its score and coverage."""

    def row(title: str, measure: str, records: Sequence[Record]) -> list[str]:
        cells = [title, measure]
        for record in records:
            cells += ["-" if record[measure] is None else f"{record[measure]:.4f}", "{found}/{total}".format(**record)]
        return cells

    rows = [["set", "measure", *(cell for name in names for cell in (name, "found"))]]
    for records in zip(*columns, strict=True):
        rows.append(row(records[0]["set"], "spearman" if "spearman" in records[0] else "accuracy", records))
        for section in records[0].get("sections", ()):
            rows.append(row(f"  {section}", "accuracy", [record["sections"][section] for record in records]))
    return format_table(rows, left=2)
