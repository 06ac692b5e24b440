"""Pictures of word vectors. They need the `plot` extra."""

from fastvec.plot._figures import axes_for, figure_of
from fastvec.plot._layout import COLOURS, lay_out
from fastvec.plot._pages import render
from fastvec.plot._pictures import analogies, html_map, projections, tsne

__all__ = ["analogies", "html_map", "projections", "tsne"]
