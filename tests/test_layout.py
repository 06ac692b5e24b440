import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest

import fastvec

PACKAGE = Path(fastvec.__file__).parent
# From the top down. The private modules beside errors.py are plumbing for all of them.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"tasks"},
    {"auditing"},
    {"plot"},
    {"_plotting"},
    {"debias"},
    {"bias", "evaluate"},
    {"models"},
    {"vectors"},
    {"formats"},
    {"corpus"},
    {"_kernels"},
    {"datasets", "errors", *(path.stem for path in PACKAGE.glob("_[a-z]*.py"))},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def imported_parts(source, package):
    """The parts of fastvec that a module imports anywhere, in functions and for annotations too."""
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        for name in names:
            if name.startswith("fastvec."):
                part = name.split(".")[1]
                yield fastvec._HOMES.get(part, part).split(".")[0]


def test_every_form_of_import_is_seen():
    source = "import fastvec.cli._main\nfrom .. import plot\ndef f():\n    from fastvec import Vectors\nimport numpy"
    assert set(imported_parts(source, "fastvec.corpus")) == {"cli", "plot", "vectors"}


def test_imports_point_down_only():
    upward = [
        f"{module} imports {part}"
        for module in MODULES
        for part in imported_parts((PACKAGE / module).read_text("utf-8"), ".".join(["fastvec", *module.parent.parts]))
        if DEPTH.get(part, len(LAYERS)) < DEPTH[module.with_suffix("").parts[0]]
    ]
    assert upward == []


def test_modules_inside_public_packages_are_private():
    inner = [module for module in MODULES if len(module.parts) > 1]
    assert [module for module in inner if not any(part.startswith("_") for part in module.parts)] == []


def test_every_compiled_module_has_a_stub():
    assert [source.name for source in PACKAGE.rglob("*.pyx") if not source.with_suffix(".pyi").exists()] == []


@pytest.mark.parametrize("name", ["v.safetensors", "v.txt", "v.bin"])
def test_loading_and_searching_import_nothing_heavier_than_numpy(tmp_path, name):
    fastvec.Vectors(["a", "b", "c"], np.eye(3) + 0.1).save(tmp_path / name)
    script = """
import sys
before = set(sys.modules)
import fastvec
vectors = fastvec.load(sys.argv[1])
vectors.most_similar("a")
vectors.prepare()
vectors.search(vectors.matrix, k=2)
files = {name.split(".")[0] for name in set(sys.modules) - before if getattr(sys.modules[name], "__file__", None)}
print(*(name for name in files - sys.stdlib_module_names if not name.startswith("_sysconfigdata")))
"""
    imported = subprocess.check_output([sys.executable, "-c", script, tmp_path / name], text=True).split()
    assert set(imported) - {"safetensors"} == {"fastvec", "numpy"}
