"""Results, on standard output."""

import json
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from fastvec._io import StrPath, is_standard

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
SaveTable = Annotated[str | None, typer.Option(metavar="FILE", help="Also save the results, as .csv or .md.")]
SaveHistory = Annotated[str | None, typer.Option(metavar="FILE", help="Also save the epochs, as .csv or .md.")]


def epoch_records(history: Iterable[Any]) -> list[dict[str, Any]]:
    return [vars(epoch) | {"words_per_second": epoch.words_per_second} for epoch in history]


def show(as_json: bool, data: object, text: object, *saved: StrPath | None) -> None:
    """Print `data` as JSON, or else `text`; on standard error if a file was `saved` to standard output."""
    print(
        json.dumps(data, allow_nan=False) if as_json else text,
        file=sys.stderr if any(map(is_standard, saved)) else None,
    )
