"""An audit's intervals, as a matplotlib figure. The page draws them on the same scales."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fastvec._io import printable
from fastvec.auditing._measure import Measure
from fastvec.bias import Interval
from fastvec.errors import OptionError
from fastvec.plot import COLOURS, axes_for, figure_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNITS = {
    "downstream": "gap in score",
    "association": "effect size",
    "recovery": "share of words",
    "direction": "mean absolute cosine",
    "quality": "score",
}
SIDE_COLOURS = {"before": "#666666", "after": COLOURS[0]}


def spans(row: Measure) -> dict[str, tuple[float, float, float]]:
    """For each side that was measured: its interval's low end, its value, and the high end."""
    sides = {"before": (row.before, row.before_interval), "after": (row.after, row.after_interval)}
    return {
        side: (value, value, value) if interval is None else (interval[0], value, interval[1])
        for side, (value, interval) in sides.items()
        if value is not None
    }


def band(row: Measure) -> Interval | None:
    """The values within the margin of chance."""
    return None if row.chance is None or row.margin is None else (row.chance - row.margin, row.chance + row.margin)


def draw(measures: Sequence[Measure], kind: str, compared: bool, ax: Any) -> "Figure":
    rows = [row for row in measures if row.kind == kind and spans(row)]
    if not rows:
        raise OptionError(f"this audit measured nothing of the kind {kind!r}")
    axes = axes_for(ax, 8, 1.2 + 0.7 * len(rows))
    if (negligible := band(rows[0])) is not None:
        axes.axvspan(*negligible, color="0.92")
        axes.axvline(rows[0].chance, color="0.3", linewidth=0.8)
    lines = {}
    for place, row in enumerate(rows):
        for side, (low, value, high) in spans(row).items():
            height = place + compared * (0.13 if side == "after" else -0.13)
            style = {"color": SIDE_COLOURS[side], "fmt": "s" if side == "after" else "D", "markersize": 5}
            lines[side] = axes.errorbar(value, height, xerr=[[value - low], [high - value]], **style)
    names = [textwrap.fill(printable(row.name) + (" (no verdict)" if row.mark else ""), 30) for row in rows]
    axes.set_yticks(range(len(rows)), names, parse_math=False, fontsize=9)
    axes.set(xlabel=f"{UNITS[kind]}, with 95% interval", ylim=(len(rows) - 0.5, -0.5))
    if compared:
        axes.legend(lines.values(), lines, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return figure_of(axes)
