"""Compiles each NAME.pyx, with a NAME_body.h beside it once per instruction set."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("fastvec/_kernels")
SIMD = KERNELS / "simd"
INSTRUCTION_SETS = ["portable", "avx2", "avx512", "avx512vnni", "neon", "neondot"]
UNIT = '#include "isa.h"\n#if FV_BUILDS_{isa}\n#include "{isa}.h"\n#include "{body}"\nFV_END_TARGET\n#endif\n'
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        self.parallel = os.cpu_count()
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        # The headers choose their own targets. No -march=native, since wheels move between machines, and
        # no -ffast-math, which would switch the whole process to flush-to-zero.
        if self.compiler.compiler_type != "msvc":
            extension.extra_compile_args = ["-O3", "-fno-math-errno"]
            if "CFLAGS" not in os.environ:
                extension.extra_compile_args += ["-g0", "-fno-wrapv"]
        name = extension.name.rpartition(".")[2]
        body = Path(f"{extension.name.replace('.', '/')}_body.h")
        for isa in INSTRUCTION_SETS if body.exists() else ():
            unit = Path(self.build_temp, f"{name}_{isa}.c")
            unit.parent.mkdir(parents=True, exist_ok=True)
            unit.write_text(UNIT.format(isa=isa, body=body.name))
            os.utime(unit, (body.stat().st_atime, body.stat().st_mtime))
            extension.sources.append(str(unit))
        super().build_extension(extension)


def folders_of(source: Path) -> list[Path]:
    """Where a kernel's headers are. The classifier builds on the reader of texts."""
    return [source.parent, SIMD, *([KERNELS / "text"] if source.parent.name == "classify" else [])]


extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[folder.as_posix() for folder in folders_of(source)],
        depends=[header.as_posix() for header in sorted(h for f in folders_of(source) for h in f.glob("*.h"))],
    )
    for source in sorted(KERNELS.rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(extensions, build_dir="build/cython", compiler_directives=DIRECTIVES),
    cmdclass={"build_ext": BuildKernels},
)
