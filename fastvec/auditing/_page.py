"""The audit as one HTML file, with no script and nothing to fetch."""

from pathlib import Path
from typing import Any

import numpy as np

from fastvec.plot import COLOURS, lay_out, render
from fastvec.vectors import Floats


def _dots(rows: Floats) -> list[list[float]]:
    """t-SNE positions inside a square of side 100."""
    points = lay_out(rows, "tsne", 0)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return list((50 + 48 * points / (np.abs(points).max() or 1)).round(1).tolist())


def render_report(report: Any) -> str:
    words, groups, columns = report._sample
    captions = ("Before", "After") if report.compared else ("The most biased words",)
    pictures = {
        caption: list(zip(words, groups, _dots(rows), strict=True))
        for caption, rows in zip(captions, columns, strict=True)
        if words
    }
    title, summary = report._heading()
    extremes, measures = report._tables()
    colours = {label: COLOURS[i % len(COLOURS)] for i, label in enumerate(report.labels)}
    return render(
        Path(__file__).with_name("report.html.j2"),
        report=report,
        title=title,
        summary=summary,
        extremes=extremes,
        measures=measures,
        pictures=pictures,
        colours=colours,
    )
