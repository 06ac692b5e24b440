"""How many CPUs there are, worker threads, and ranks."""

from fastvec._parallel._limits import usable_cpus, usable_memory_bytes
from fastvec._parallel._pipeline import Turn, run_spans, run_stream
from fastvec._parallel._team import SOLO, MpiTeam, Team
from fastvec._parallel._threads import run_pieces
