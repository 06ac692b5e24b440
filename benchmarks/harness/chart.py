"""The performance page's chart: fastvec's speed over its peers', and over the NumPy and Numba baselines."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from harness.report import Suite, headlines, machine_letter

COLOURS = {"native": "#1f6fb2", "Numba": "#e08a1e", "NumPy": "#8a8a8a"}


def write_chart(path: Path, suites: dict[str, Suite]) -> None:
    peers = [
        (
            f"{headline.job} / {headline.peer} ({machine_letter(headline.suite, suites)})",
            theirs[headline.time] / ours[headline.time],
            COLOURS["native"],
        )
        for headline, ours, theirs in headlines(suites)
    ]
    baselines = [
        (
            f"{row['label']}, {name} ({machine_letter('baselines', suites)})",
            row["cells"]["NumPy"] / seconds,
            COLOURS[name],
        )
        for row in suites.get("baselines", {}).get("rows", [])
        if "NumPy" in row["cells"]
        for name, seconds in row["cells"].items()
    ]
    panels = {"Speed over the peer's (machine)": peers, "Speed over NumPy's (machine)": baselines}
    panels = {title: bars for title, bars in panels.items() if bars}
    if not panels:
        return
    # The salt and the absent date make the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "fastvec", "svg.fonttype": "none", "font.size": 9}):
        height = 0.9 + 0.27 * max(map(len, panels.values()))
        figure = Figure(figsize=(5.5 * len(panels), height), layout="constrained")
        for axes, (title, bars) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            _draw_bars(axes, title, bars)
        figure.savefig(path, metadata={"Date": None})


def _draw_bars(axes: Any, title: str, bars: list[tuple[str, float, str]]) -> None:
    labels, values, colours = zip(*bars, strict=True)
    axes.bar_label(axes.barh(labels, values, color=colours), fmt="%.1f×", padding=3)
    axes.set_title(title, loc="left")
    axes.set(xlim=(0, 1.15 * max(values)), ylim=(len(bars) - 0.4, -0.6), xticks=[])
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
