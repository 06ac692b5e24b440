"""Serving with NumPy as the only other package."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import fastvec

SCRIPT = Path(__file__).with_name("small_server.py")
ONLY_NUMPY = """
import runpy, sys

class Absent:
    def find_spec(self, name, path=None, target=None):
        if path is None and name not in {"fastvec", "numpy", *sys.stdlib_module_names} and name[0] != "_":
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Absent())
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
DEPENDENCIES = [
    "scipy",
    "sklearn",
    "safetensors",
    "smart_open",
    "tqdm",
    "typer",
    "requests",
    "urllib3",
    "filelock",
    "platformdirs",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    subprocess.run([sys.executable, SCRIPT, "prepare", folder], check=True)
    return folder


@pytest.mark.slow
def test_numpy_alone_gives_the_same_answers(folder):
    subprocess.run([sys.executable, "-c", ONLY_NUMPY, SCRIPT, "serve", folder], check=True)


@pytest.mark.slow
def test_a_static_model_needs_only_tokenizers_besides(folder):
    with_tokenizers = ONLY_NUMPY.replace('"numpy"', '"numpy", "tokenizers"')
    subprocess.run([sys.executable, "-c", with_tokenizers, SCRIPT, "static", folder], check=True)


@pytest.mark.slow
def test_anything_else_says_what_to_install(folder):
    subprocess.run([sys.executable, "-c", ONLY_NUMPY, SCRIPT, "refuse", folder], check=True)


@pytest.mark.slow
def test_a_classifier_answers_without_importing_its_training(folder):
    script = "import sys, fastvec; fastvec.Classifier.load('c.ftz').predict(['a film']); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).split()
    heavy = ["vectors", "search", "corpus._encode", "models._api", "models._base._runner", "models._classifier._data"]
    assert "fastvec.models._classifier._scorer" in imported
    assert [name for name in heavy if f"fastvec.{name}" in imported] == []


def unguarded(node):
    """The dependencies that this code imports outside `with naming_missing()` and `if TYPE_CHECKING`."""
    if isinstance(node, ast.With) and ast.unparse(node.items[0]) == "naming_missing()":
        return []
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return []
    if isinstance(node, ast.Import | ast.ImportFrom):
        name = getattr(node, "module", None) or node.names[0].name
        return [name] if name.partition(".")[0] in DEPENDENCIES else []
    return [name for child in ast.iter_child_nodes(node) for name in unguarded(child)]


@pytest.mark.slow
def test_each_import_of_a_dependency_can_name_it():
    package = Path(fastvec.__file__).parent
    found = {
        (path.relative_to(package).as_posix(), name)
        for path in package.rglob("*.py")
        for name in unguarded(ast.parse(path.read_text("utf-8")))
        if (path.parent.name, name.partition(".")[0]) != ("cli", "typer")  # Its door names that.
    }
    # The first does without scikit-learn, and only scikit-learn calls the second.
    assert found == {("errors.py", "sklearn"), ("_checks/_options.py", "sklearn.utils")}
