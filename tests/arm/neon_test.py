"""The inner loops of libraries for AArch64 are NEON code."""

import subprocess

import jax
import jax.numpy as jnp
import pytest
from inner_loops import arithmetic_loops

jax.config.update("jax_enable_x64", True)

TARGETS = [("neoverse-n1", "f4", "4s"), ("cortex-a72", "f8", "2d"), ("aarch64", "f4", "4s")]
# Each with an instruction that its loop has to have.
KERNELS = {
    "multiply_add": (lambda x, y: x * y + x, "fmla"),
    "transcendentals": (lambda x, y: jnp.exp(x) * jnp.tanh(y), "fmla"),
    "sum": (lambda x, y: (x - y).sum(), "fadd"),
    "maximum": (lambda x, y: (x - y).max(0), "fmax"),
    "stencil": (lambda x, y: x[2:] + x[:-2] - y[1:-1], "fsub"),
    "matmul": (jnp.matmul, "fmla"),
}


def loops_of(f, cpu, dtype, folder):
    square = jax.ShapeDtypeStruct((384, 384), dtype)
    graph, library = folder / "run.mlir", folder / "libtested.so"
    graph.write_text(jax.jit(f).lower(square, square).as_text())
    subprocess.run(["tangram", "compile", graph, "--cpu", cpu, "--threads", "4", "-o", library], check=True)
    return arithmetic_loops(library)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("cpu", "dtype", "lanes"), TARGETS)
def test_loops_have_only_vector_arithmetic(kernel, cpu, dtype, lanes, tmp_path):
    f, instruction = KERNELS[kernel]
    loops = loops_of(f, cpu, dtype, tmp_path)
    assert any(loop.count(rf"^{instruction}\s+v\d+\.{lanes}") for loop in loops)
    busiest = max(loops, key=lambda loop: loop.arithmetic("vsd"))
    assert busiest.arithmetic("sd") == 0, busiest
    assert busiest.count(r"^blr?\s") == 0, busiest


@pytest.mark.parametrize(("cpu", "dtype", "lanes"), TARGETS)
def test_matmul_keeps_its_sums_in_the_32_registers(cpu, dtype, lanes, tmp_path):
    loop = max(loops_of(jnp.matmul, cpu, dtype, tmp_path), key=lambda loop: loop.count("^fmla"))
    assert loop.count(rf"^fmla\s+v\d+\.{lanes}") > 16, loop
    assert loop.count("^st") == 0, loop
