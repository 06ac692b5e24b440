"""Rows of vector files, parsed and written."""

from fastvec._kernels.formats.dictionary import parse_entries
from fastvec._kernels.formats.rows import find_text, format_text, parse_binary, parse_text, words
