"""Arguments that several commands take."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

import fastvec
from fastvec._io import StrPath, is_archive
from fastvec.errors import FastvecError, OptionError

VectorsFile = Annotated[str, typer.Argument(metavar="VECTORS", help="A vector file or URL, in any format.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Read only the first so many words.")]
Encoding = Annotated[str, typer.Option(help="The encoding of the text that is read.")]
Member = Annotated[str | None, typer.Option(help="The file to read inside an archive.")]
Format = Annotated[str | None, typer.Option(help="The format of the vectors that are read, if they do not tell.")]
VectorsEncoding = Annotated[str, typer.Option(help="The encoding of the vectors that are read.")]
VectorsMember = Annotated[str | None, typer.Option(help="The file of vectors to read inside an archive.")]
Seed = Annotated[int, typer.Option(help="The seed of all random choices.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def renamed(**parameters: str) -> Iterator[None]:
    """Where a command has its own name for an option, as in `format="input_format"`, make messages use that."""

    def rename(message: object) -> str:
        return re.sub(r"(?<!\S)\w+(?==)|^\w+(?= must )", lambda found: parameters.get(found[0], found[0]), str(message))

    show = warnings.showwarning
    warnings.showwarning = lambda message, *rest, **more: show(rename(message), *rest, **more)
    try:
        yield
    except FastvecError as error:
        if len(error.args) == 1:
            error.args = (rename(error),)
        raise
    finally:
        warnings.showwarning = show


def load_vectors(
    path: str, prefix: str, format: str | None, encoding: str, member: str | None, limit: int | None = None
) -> "fastvec.Vectors":
    """For a command whose plain flags are another file's: these are --PREFIX-format and so on."""
    with renamed(**{name: f"{prefix}_{name}" for name in ("format", "encoding", "member")}):
        return fastvec.load(path, format=format, limit=limit, encoding=encoding, member=member)


def inside(path: StrPath, member: str | None) -> Any:
    """The path that --member chooses, for a reader that takes only a path."""
    if member is not None and not is_archive(path):
        raise OptionError(f"member= picks a file inside an archive, which {path or 'a text'} is not")
    return path if member is None else f"{path}/{member}"
