"""`fastvec convert` and `fastvec evaluate`."""

import os
from typing import Annotated

import typer

from fastvec._table import printable
from fastvec.cli._output import JsonFlag, show

Member = Annotated[str | None, typer.Option(help="The file to read inside a zip.")]
Encoding = Annotated[str, typer.Option(help="The encoding of the words in the vector file.")]


def register(app: typer.Typer) -> None:
    app.command()(evaluate)
    app.command()(convert)


def convert(
    source: Annotated[str, typer.Argument(metavar="IN", help="A vector file or URL.")],
    target: Annotated[str, typer.Argument(metavar="OUT", help="Ends in .safetensors, .txt, .vec or .bin.")],
    format: Annotated[
        str | None,
        typer.Option(help="For OUT: native, word2vec-text, glove, word2vec-binary, projector or model2vec."),
    ] = None,
    input_format: Annotated[str | None, typer.Option(help="For IN, if its content does not tell.")] = None,
    limit: Annotated[int | None, typer.Option(help="Keep only the first words.")] = None,
    member: Member = None,
    encoding: Encoding = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Save vectors in another format."""
    from fastvec._files import check_writable
    from fastvec.formats._read import read
    from fastvec.formats._write import FOLDERS, format_for, write

    format = format_for(target, format)
    if format not in FOLDERS:
        check_writable(os.path.expanduser(target))
    contents = read(source, format=input_format, limit=limit, encoding=encoding, member=member)
    write(contents, target, format)
    words, dim = contents.matrix.shape
    summary = {"path": target, "format": format, "words": words, "dim": dim}
    show(as_json, summary, f"{printable(target)}: {words:,} words, {dim} dimensions, {format}")


def evaluate(
    vectors: Annotated[str, typer.Argument(metavar="VECTORS", help="A vector file or URL.")],
    others: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SET...]",
            help="wordsim353, simlex999, google (by default all three), your own files, or more vectors to compare.",
        ),
    ] = None,
    top: Annotated[int, typer.Option(help="Use only the first words.")] = 300_000,
    fold_case: Annotated[bool, typer.Option(help="Match words in any case.")] = True,
    member: Member = None,
    encoding: Encoding = "utf-8",
    set_encoding: Annotated[str, typer.Option(help="The encoding of your own sets.")] = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Score vectors on word similarity and analogies."""
    from fastvec._checks import check_int
    from fastvec.evaluate._comparison import holds_vectors, score, side_by_side
    from fastvec.evaluate._lookup import Lookup
    from fastvec.evaluate._sets import NAMED, read_set
    from fastvec.formats._source import compression_of
    from fastvec.vectors import load

    check_int("top", top, 1)
    files, set_names = [vectors], list[str]()
    for argument in others or ():
        (files if (member and compression_of(argument) == ".zip") or holds_vectors(argument) else set_names).append(
            argument
        )
    sets, columns = None, []
    for file in files:
        inside = member if compression_of(file.partition("?")[0]) == ".zip" else None
        lookup = Lookup(load(file, encoding=encoding, member=inside), top, fold_case)
        sets = sets or [read_set(name, set_encoding) for name in set_names or NAMED]
        columns.append([{"vectors": file, **score(lookup, items)} for items in sets])
        del lookup  # Only one matrix is in memory at a time.
    short = [os.path.basename(file) for file in files]
    table = side_by_side(short if len(set(short)) == len(short) else files, columns)
    show(as_json, [record for column in columns for record in column], table)
