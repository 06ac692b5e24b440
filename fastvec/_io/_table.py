"""Aligned text tables."""

from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a word cannot break a row or drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def format_table(rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Rows of cells as aligned lines: the first `left` columns flush left, the others flush right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row)).rstrip()
        for row in cells
    )
