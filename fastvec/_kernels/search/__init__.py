"""Exact top-k search."""

from fastvec._kernels.search.search import MAX_DIM, PANEL, Codes, Search
