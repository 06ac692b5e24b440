"""Results, on standard output."""

import json
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def show(as_json: bool, data: object, text: object) -> None:
    """Print `data` as JSON, or else `text`."""
    print(json.dumps(data, allow_nan=False) if as_json else text)
