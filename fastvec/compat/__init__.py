"""The interfaces of gensim and fastText, over fastvec's models. Each is imported when it is first used."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name not in ("fasttext", "gensim"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
