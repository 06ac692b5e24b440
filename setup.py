"""Compiles each NAME.pyx, with a NAME_body.h beside it once per instruction set."""

import os
import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("fastvec/_kernels")
SIMD = KERNELS / "simd"
GENERATED = Path("build/generated")
SHARED = "fastvec._kernels._cython"  # Cython's memoryviews and function type, which each module would otherwise embed.
INSTRUCTION_SETS = ["portable", "avx2", "avx512", "neon"]
DOT_PRODUCT_SETS = ["avx512vnni", "neondot"]
UNIT = '#include "isa.h"\n#if FV_BUILDS_{isa}\n#include "{isa}.h"\n#include "{body}"\nFV_END_TARGET\n#endif\n'
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "auto_pickle": False,
    "autotestdict": False,
}
# The headers choose their own targets. No -march=native, since wheels move between machines, and
# no -ffast-math, which would switch the whole process to flush-to-zero.
FLAGS = ["-O3", "-fno-math-errno", "-include", (SIMD / "glue.h").as_posix()]
# Left out if CFLAGS is set.
DEFAULT_FLAGS = ["-g0", "-fno-wrapv"]
# A container may see many more cores than its memory can give compilers.
JOBS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 16)

# In Cython's C: the body of a `def` (pf), the parsing of its arguments (pw), or a slot of a type (tp).
PYTHON_FUNCTION = re.compile(r"^static [\w ]+\*?__pyx_(pf|pw|tp)_\w+\([^;{]*\{\n.*?^\}\n", re.MULTILINE | re.DOTALL)
LOOP = re.compile(r"^ +(for|while) \(", re.MULTILINE)
INLINE_HELPER = re.compile(r"^static CYTHON_INLINE (?=[\w *]*\b__Pyx_\w+\()", re.MULTILINE)
HELPERS_START = "/* #### Code section: utility_code_def ### */\n"
EMPTY_MARKS = "#ifndef FV_GLUE\n#define FV_GLUE\n#define FV_GLUE_FOLLOWS\n#endif\n"


def mark_glue(generated: Path) -> None:
    """Mark what only handles Python's objects, for glue.h: Cython's helpers, and each `def` that has no loop."""

    def marked(function: re.Match[str]) -> str:
        return function[0] if function[1] == "pf" and LOOP.search(function[0]) else f"FV_GLUE {function[0]}"

    signature, _, code = generated.read_text("utf-8").partition("\n")
    if not code.startswith(EMPTY_MARKS):
        code = INLINE_HELPER.sub("static CYTHON_UNUSED ", PYTHON_FUNCTION.sub(marked, code))
        code = code.replace(HELPERS_START, "FV_GLUE_FOLLOWS\n")
        generated.write_text(f"{signature}\n{EMPTY_MARKS}{code}", "utf-8")


def units_of(source: Path) -> list[str]:
    """Write a C file for each instruction set that the body of this kernel, if it has one, is compiled for."""
    body = source.with_name(f"{source.stem}_body.h")
    if not body.exists():
        return []
    has_dot_products = "FV_DECLARE_DOT_KERNELS" in source.with_suffix(".h").read_text("utf-8")
    sets = INSTRUCTION_SETS + (DOT_PRODUCT_SETS if has_dot_products else [])
    units = {isa: GENERATED / f"{source.stem}_{isa}.c" for isa in sets}
    for isa, unit in units.items():
        unit.write_text(UNIT.format(isa=isa, body=body.name))
        os.utime(unit, (body.stat().st_atime, body.stat().st_mtime))
    return [unit.as_posix() for unit in units.values()]


def extension_of(source: Path) -> Extension:
    # The classifier builds on the reader of texts.
    folders = [source.parent, SIMD, *([KERNELS / "text"] if source.parent.name == "classify" else [])]
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[folder.as_posix() for folder in folders],
        depends=sorted(header.as_posix() for folder in folders for header in folder.glob("*.h")),
    )


def extensions() -> list[Extension]:
    """Generate the C of every module. Their `sources` and `include_dirs`, with the flags above, are the whole build."""
    # The longest first, so that all cores finish together.
    sources = sorted(KERNELS.rglob("*.pyx"), key=lambda source: (-source.stat().st_size, source))
    modules = cythonize(
        [Extension(SHARED, [f"{SHARED.replace('.', '/')}.c"]), *map(extension_of, sources)],
        build_dir=GENERATED.as_posix(),
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
        nthreads=JOBS,
    )
    for module in modules:
        mark_glue(Path(module.sources[0]))
    for module, source in zip(modules[1:], sources, strict=True):
        module.sources += units_of(source)
    return modules


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        self.parallel = self.parallel or JOBS
        if self.compiler.compiler_type != "msvc":
            for extension in self.extensions:
                extension.extra_compile_args = FLAGS + ([] if "CFLAGS" in os.environ else DEFAULT_FLAGS)
        super().build_extensions()


if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(ext_modules=extensions(), cmdclass={"build_ext": BuildKernels})
