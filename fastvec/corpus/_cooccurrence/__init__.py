"""How often words occur near each other, counted within a memory limit."""

from fastvec.corpus._cooccurrence._counts import Cooccurrence, cooccurrence

__all__ = ["Cooccurrence", "cooccurrence"]
