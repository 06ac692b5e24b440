"""The `fastvec` command."""

from fastvec.cli._main import main

__all__ = ["main"]
