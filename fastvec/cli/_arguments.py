"""Arguments that several commands take."""

from typing import Annotated, Any

import typer

VectorsFile = Annotated[str, typer.Argument(metavar="VECTORS", help="A vector file or URL, in any format.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Read only the first so many words.")]
Encoding = Annotated[str, typer.Option(help="The encoding of the text that is read.")]
Member = Annotated[str | None, typer.Option(help="The file to read inside an archive.")]
Seed = Annotated[int, typer.Option(help="The seed of all random choices.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
