"""Cross-compiles each kernel family with its check in its folder here, and runs that on emulated Arm CPUs."""

import subprocess
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[2] / "fastvec/_kernels"
CHECKS = Path(__file__).parent


@pytest.mark.parametrize("body", sorted(KERNELS.glob("*/*_body.h")), ids=lambda body: body.stem)
def test_arm_kernels_match_doubles(body, program, tmp_path):
    family = body.name.removesuffix("_body.h")
    compiler, emulator = program("aarch64-linux-gnu-gcc"), program("qemu-aarch64")
    sources = [CHECKS / body.parent.name / f"check_{family}.c"]
    for isa in ("portable", "neon", "neondot"):
        sources.append(tmp_path / f"{isa}.c")
        sources[-1].write_text(f'#include "{isa}.h"\n#include "{family}_body.h"\nFV_END_TARGET\n')
    flags = ["-O2", "-static", "-Wall", f"-I{body.parent}", f"-I{KERNELS / 'simd'}"]
    subprocess.run([compiler, *flags, *sources, "-lm", "-o", tmp_path / "check"], check=True)
    for cpu in ("max", "cortex-a53"):  # With dot products and without.
        run = subprocess.run([emulator, "-cpu", cpu, tmp_path / "check"], capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
