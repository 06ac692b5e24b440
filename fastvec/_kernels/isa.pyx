"""Chooses the instruction set: the best that the CPU has, or the one that FASTVEC_ISA names."""

import os

from fastvec.errors import OptionError

cdef extern from "isa.h":
    bint fv_cpu_has(int isa)

# In the order of the enum in isa.h.
cdef tuple NAMES = ("portable", "avx2", "avx512", "avx512vnni", "neon", "neondot")
cdef int chosen = 0


cdef int selected() noexcept nogil:
    return chosen


def available():
    """The sets that this CPU runs, best last."""
    return [name for isa, name in enumerate(NAMES) if fv_cpu_has(isa)]


def current():
    return NAMES[chosen]


def use(name):
    global chosen
    if name not in available():
        raise OptionError(f"FASTVEC_ISA must be one of {', '.join(available())} on this CPU, not {name!r}")
    chosen = NAMES.index(name)


use(os.environ.get("FASTVEC_ISA", "").lower() or available().pop())
