"""`fastvec evaluate`."""

import os
from typing import Annotated

import typer

import fastvec
from fastvec._checks import check_int
from fastvec._io import holds_member, is_archive
from fastvec.cli._arguments import Encoding, Member, VectorsFile, renamed
from fastvec.cli._output import JsonFlag, show


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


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
    members = _members([vectors, *(others or ())], member)
    files, set_names = [vectors], list[str]()
    for argument in others or ():
        (files if holds_vectors(argument, members.get(argument)) else set_names).append(argument)
    sets, columns = None, []
    for file in files:
        lookup = Lookup(fastvec.load(file, encoding=encoding, member=members.get(file)), top, fold_case)
        with renamed(encoding="set_encoding"):
            sets = sets or [read_set(name, set_encoding, members.get(name)) for name in set_names or NAMED]
        columns.append([{"vectors": file, **score(lookup, items)} for items in sets])
        del lookup  # Only one matrix is in memory at a time.
    short = [os.path.basename(file) for file in files]
    table = side_by_side(short if len(set(short)) == len(short) else files, columns)
    show(as_json, [record for column in columns for record in column], table)


def _members(paths: list[str], member: str | None) -> dict[str, str]:
    """`member` is for the archives that hold it. If none does, it is for all, so that the error lists their files."""
    if member is None:
        return {}
    archives = list(filter(is_archive, paths))
    holders = [path for path in archives if len(archives) == 1 or holds_member(path, member)]
    return dict.fromkeys(holders or archives, member)
