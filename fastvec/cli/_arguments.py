"""Arguments that several commands take."""

import glob
import json
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import typer

import fastvec
from fastvec._io import StrPath, is_archive, open_file
from fastvec.errors import FastvecError, OptionError

_MAX_HEADER_BYTES = 100_000_000  # The safetensors limit.


def column_or_none(name: str) -> str | None:
    return None if name in ("", "none", "None") else name


VectorsFile = Annotated[str, typer.Argument(metavar="VECTORS", help="A vector file or URL, in any format.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Read only the first so many words.")]
Encoding = Annotated[str, typer.Option(help="The encoding of the text that is read.")]
Member = Annotated[str | None, typer.Option(help="The file to read inside an archive.")]
Format = Annotated[str | None, typer.Option(help="The format of the vectors that are read, if they do not tell.")]
VectorsEncoding = Annotated[str, typer.Option(help="The encoding of the vectors that are read.")]
VectorsMember = Annotated[str | None, typer.Option(help="The file of vectors to read inside an archive.")]
TextColumn = Annotated[
    str | None,
    typer.Option(
        help="The column of the texts in a CSV, TSV, JSONL or Parquet file; none reads it as plain lines.",
        callback=column_or_none,
    ),
]
Seed = Annotated[int, typer.Option(help="The seed of all random choices.")]


def numbers(name: str, text: str) -> int | tuple[int, ...]:
    try:
        found = tuple(int(number) for number in text.strip("()").split(","))
    except ValueError:
        raise OptionError(f"--{name} takes whole numbers with a comma between them, not {text!r}") from None
    return found[0] if len(found) == 1 else found


def with_wildcards(names: list[str]) -> list[str]:
    """Expand `*` and `?`, which the shells of Windows leave to the program. A name that matches nothing stays."""

    def matches(name: str) -> list[str]:
        pattern = os.path.expanduser(name).replace("[", "[[]")
        return [] if os.path.lexists(name) or not re.search("[*?]", name) else sorted(glob.glob(pattern))

    return [match for name in names for match in matches(name) or [name]]


def as_corpus(sources: list[str]) -> Any:
    from fastvec.corpus import Location

    return sources[0] if len(sources) == 1 else list(map(Location, sources))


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


def stored_metadata(path: str, member: str | None) -> dict[str, Any]:
    """Empty for a file that is not ours, or whose reader will say what is wrong with it."""
    with suppress(FastvecError, ValueError, LookupError, TypeError, RecursionError), open_file(path, member) as file:
        size = int.from_bytes(b"".join(file.chunks(limit=8)), "little")
        if size <= _MAX_HEADER_BYTES:
            header = json.loads(b"".join(file.chunks(limit=size)))
            return dict(json.loads(header["__metadata__"]["fastvec"]))
    return {}
