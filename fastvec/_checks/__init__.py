"""Checks of what callers give: values, a model's options, and whether an extra is installed."""

from fastvec._checks._arrays import (
    aligned_matrix,
    check_counts,
    check_matrix,
    check_queries,
    check_vocabulary,
    check_words,
    first_not_finite,
    row_blocks,
)
from fastvec._checks._extras import naming_missing, require
from fastvec._checks._options import (
    ClassifiesTexts,
    Configured,
    Option,
    Options,
    check_names,
    option,
    options_of,
    sklearn_keywords,
    takes,
    with_parameters,
)
from fastvec._checks._values import (
    MAX_THREADS,
    MAX_WINDOW,
    check_choice,
    check_flag,
    check_float,
    check_int,
    check_window,
    parse_bytes,
)
from fastvec._checks._warnings import warn
