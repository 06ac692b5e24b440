"""`fastvec convert` and `fastvec evaluate`."""

import os
from typing import Annotated

import typer

import fastvec
from fastvec._checks import check_int
from fastvec._io import is_archive, printable
from fastvec.cli._arguments import Encoding, Limit, Member, VectorsFile, renamed
from fastvec.cli._output import JsonFlag, show
from fastvec.cli._paths import check_outputs, output_format
from fastvec.formats import read, write


def register(app: typer.Typer) -> None:
    app.command()(evaluate)
    app.command()(convert)


def convert(
    source: Annotated[str, typer.Argument(metavar="IN", help="A vector file or URL.")],
    target: Annotated[
        str, typer.Argument(metavar="OUT", help="Ends in .safetensors, .txt, .vec or .bin; - is standard output.")
    ],
    format: Annotated[
        str | None,
        typer.Option(help="For OUT: native, word2vec-text, glove, word2vec-binary, projector or model2vec."),
    ] = None,
    input_format: Annotated[str | None, typer.Option(help="For IN, if its content does not tell.")] = None,
    limit: Limit = None,
    member: Member = None,
    encoding: Encoding = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Save vectors in another format."""
    format = output_format(target, format)
    check_outputs({"vectors": source}, {"vectors": target}, format)
    with renamed(format="input_format"):
        contents = read(source, format=input_format, limit=limit, encoding=encoding, member=member)
    write(contents, target, format)
    words, dim = contents.matrix.shape
    summary = {"path": target, "format": format, "words": words, "dim": dim}
    show(as_json, summary, f"{printable(target)}: {words:,} words, {dim} dimensions, {format}", target)


def evaluate(
    vectors: VectorsFile,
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
    from fastvec.evaluate import NAMED, Lookup, holds_vectors, read_set, score, side_by_side

    check_int("top", top, 1)
    files, set_names = [vectors], list[str]()
    for argument in others or ():
        (files if (member and is_archive(argument)) or holds_vectors(argument) else set_names).append(argument)
    sets, columns = None, []
    for file in files:
        inside = member if is_archive(file) else None
        lookup = Lookup(fastvec.load(file, encoding=encoding, member=inside), top, fold_case)
        sets = sets or [read_set(name, set_encoding) for name in set_names or NAMED]
        columns.append([{"vectors": file, **score(lookup, items)} for items in sets])
        del lookup  # Only one matrix is in memory at a time.
    short = [os.path.basename(file) for file in files]
    table = side_by_side(short if len(set(short)) == len(short) else files, columns)
    show(as_json, [record for column in columns for record in column], table)
