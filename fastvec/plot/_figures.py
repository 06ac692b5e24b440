"""Matplotlib figures whose labels do not overlap and stay plain text."""

import io
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fastvec._checks import require
from fastvec._io import printable
from fastvec.vectors import Floats

_MOST_LABELS = 300
_LONGEST_LABEL = 40
_FONT_POINTS = 9
_GAPS_POINTS = (4, 13, 24)
_BEARINGS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


def shown(word: str) -> str:
    return printable(word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…")


def _png(figure: Any) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def new_figure(width: float, height: float) -> tuple[Any, Any]:
    """A figure that pyplot does not know, so that no window opens and nothing leaks."""
    figure = require("matplotlib.figure", "plot").Figure((width, height), dpi=120, layout="constrained")
    require("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(figure)
    figure._repr_png_ = partial(_png, figure)  # Otherwise a notebook draws it only once pyplot has been used.
    return figure, figure.add_subplot()


def label_points(axes: Any, words: Sequence[str], points: Floats) -> None:
    """Put each word in the nearest free place around its point. A word with no room gets no label."""
    figure = axes.figure
    axes.set(xticks=[], yticks=[])
    axes.margins(0.1)
    figure.draw_without_rendering()
    scale = 72 / figure.dpi
    centres, frame = axes.transData.transform(points) * scale, axes.bbox.extents * scale
    taken = np.hstack([centres - 2, centres + 2])[:_MOST_LABELS]
    font = require("matplotlib.font_manager", "plot").FontProperties(size=_FONT_POINTS)
    renderer = figure.canvas.get_renderer()
    for word, point, centre in zip(map(shown, words[:_MOST_LABELS]), points, centres, strict=False):
        width = renderer.get_text_width_height_descent(word, font, ismath=False)[0] * scale
        half = np.array([width / 2 + 1, _FONT_POINTS * 0.6])
        for gap, bearing in ((gap, bearing) for gap in _GAPS_POINTS for bearing in _BEARINGS):
            offset = (half + gap) * bearing
            low, high = centre + offset - half, centre + offset + half
            inside = (low >= frame[:2]).all() and (high <= frame[2:]).all()
            if inside and not ((low < taken[:, 2:]) & (high > taken[:, :2])).all(axis=1).any():
                taken = np.vstack([taken, [*low, *high]])
                leader = {"arrowstyle": "-", "color": "0.6", "lw": 0.5} if gap > _GAPS_POINTS[0] else None
                axes.annotate(
                    word,
                    point,
                    offset,
                    textcoords="offset points",
                    ha="center",
                    va="center",
                    fontproperties=font,
                    parse_math=False,
                    arrowprops=leader,
                    in_layout=False,
                )
                break
