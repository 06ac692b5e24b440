"""Gathers the commands, and turns a user's mistake into one line."""

import os
import sys
import warnings
from collections.abc import Sequence

import typer

from fastvec._io import printable
from fastvec.errors import FastvecError

_GENSIM_FLAGS = {"--vector-size": "--dim", "--size": "--dim", "--workers": "--threads", "--iter": "--epochs"}


def _build_app() -> typer.Typer:
    from fastvec.cli import _bias, _files, _info, _query, _tasks, _train  # Here, so that a bad FASTVEC_ISA is one line.

    app = typer.Typer(
        help="Train, search, score, debias and transfer word vectors.", add_completion=False, rich_markup_mode=None
    )
    for group in (_train, _query, _files, _info, _bias, _tasks):
        group.register(app)
    return app


def _say(kind: str, message: object) -> None:
    print(f"fastvec: {kind}: {printable(str(message))}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            return int(typer.main.get_command(_build_app()).main(arguments, "fastvec", standalone_mode=False) or 0)
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (FastvecError, OSError, MemoryError) as error:
        _say("error", str(error) or "out of memory")
        return 1
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export the base class of its usage errors.
            raise
        unknown = getattr(error, "option_name", "")
        if arguments[0] == "train" and (ours := _GENSIM_FLAGS.get(unknown.replace("_", "-"))):
            _say("error", f"No such option: {unknown}; use {ours}")
        else:
            _say("error", " ".join(error.format_message().split()))
        return 2
