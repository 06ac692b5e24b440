"""`fastvec info`."""

import platform
from typing import Annotated

import numpy as np
import typer

import fastvec
from fastvec._io import format_table
from fastvec._kernels import isa
from fastvec._parallel import usable_cpus
from fastvec.cli._output import JsonFlag, show
from fastvec.errors import FastvecError, FormatError
from fastvec.formats import detect_format


def _about_installation() -> dict[str, object]:
    return {
        "version": fastvec.__version__,
        "instruction_set": isa.current(),
        "available_instruction_sets": isa.available(),
        "threads": usable_cpus(),
        "python": platform.python_version(),
        "numpy": np.__version__,
    }


def _about_vectors(path: str) -> dict[str, object]:
    vectors = fastvec.load(path)
    extras = vectors._extras
    return {
        "format": detect_format(path),
        "words": len(vectors),
        "dim": vectors.dim,
        "first_words": list(vectors.words[:8]),
        "counts": vectors.counts is not None,
        "tokenizer": extras.tokenizer,
        "phrases": extras.phrases is not None,
        "subwords": extras.subwords and [extras.subwords.min_n, extras.subwords.max_n],
        "debiasing": [step.method for step in extras.debiasing],
    }


def _about_file(path: str) -> dict[str, object]:
    try:
        return _about_vectors(path)
    except FormatError as not_vectors:
        try:
            model = fastvec.load_model(path)
        except FastvecError:
            raise not_vectors from None
    about = {"format": "model", "model": model._name, "words": len(model.vectors), "epochs_done": len(model.history)}
    return about | model._options.recipe() | ({"tokenizer": None} if model._lacks_tokenizer else {})


def _cell(value: object) -> str:
    if isinstance(value, list) and value:
        return " ".join(map(str, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None or value == [] else str(value)


def info(
    file: Annotated[str | None, typer.Argument(help="Vectors, or a saved model.")] = None, as_json: JsonFlag = False
) -> None:
    """Describe this installation and its instruction set, or a file of vectors or a saved model."""
    facts = _about_installation() if file is None else _about_file(file)
    show(
        as_json, facts, format_table([(name.replace("_", " "), _cell(value)) for name, value in facts.items()], left=2)
    )


def register(app: typer.Typer) -> None:
    app.command()(info)
