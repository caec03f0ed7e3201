"""CasADi loads a library of ours, and is held against the same function in its own expressions."""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import casadi
import numpy as np

# (a · x) ∘ sin(x) and the sum of (x − 1)⁴, for a matrix a.
GRAPH = """
func.func @main(%a: tensor<2x3xf64>, %x: tensor<3xf64>) -> (tensor<2xf64>, tensor<f64>) {
  %0 = stablehlo.dot_general %a, %x, contracting_dims = [1] x [0] : (tensor<2x3xf64>, tensor<3xf64>) -> tensor<2xf64>
  %1 = stablehlo.slice %x [0:2] : (tensor<3xf64>) -> tensor<2xf64>
  %2 = stablehlo.sine %1 : tensor<2xf64>
  %3 = stablehlo.multiply %0, %2 : tensor<2xf64>
  %one = stablehlo.constant dense<1.0> : tensor<3xf64>
  %4 = stablehlo.subtract %x, %one : tensor<3xf64>
  %5 = stablehlo.multiply %4, %4 : tensor<3xf64>
  %6 = stablehlo.dot_general %5, %5, contracting_dims = [0] x [0] : (tensor<3xf64>, tensor<3xf64>) -> tensor<f64>
  return %3, %6 : tensor<2xf64>, tensor<f64>
}
"""
A, X = np.array([[1.0, 2, 3], [-1, 0.5, 2]]), np.array([0.3, 0.7, 1.2])


def compile_library(folder, name, abi, graph=GRAPH):
    (folder / "f.mlir").write_text(graph)
    words = [sys.argv[1], "compile", folder / "f.mlir", "--abi", abi, "-o", folder / f"lib{name}.so"]
    return subprocess.run(words, capture_output=True, text=True)


def own_function():
    a, x = casadi.SX.sym("a", 2, 3), casadi.SX.sym("x", 3)
    return casadi.Function("own", [a, x], [(a @ x) * casadi.sin(x[:2]), casadi.sum1((x - 1) ** 4)])


def derivatives(f):
    a, x = casadi.MX.sym("a", 2, 3), casadi.MX.sym("x", 3)
    y, cost = f(a, x)
    both = casadi.veccat(a, x)
    hessian = casadi.hessian(cost + y[0] - 2 * y[1], both)[0]
    results = [y, cost, casadi.jacobian(y, both), casadi.gradient(cost, x), hessian]
    return casadi.Function("derivatives", [a, x], results)(A, X)


def optimum(f):
    x = casadi.MX.sym("x", 3)
    y, cost = f(A, x)
    options = {"ipopt.print_level": 0, "ipopt.sb": "yes", "print_time": False, "error_on_fail": True}
    return casadi.nlpsol("solver", "ipopt", {"x": x, "f": cost, "g": y}, options)(x0=X, lbg=[2, 1], ubg=[2, 1])["x"]


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    compile_library(folder, "model", "casadi").check_returncode()
    ours = casadi.external("model_f", str(folder / "libmodel.so"))
    for actual, expected in zip(derivatives(ours), derivatives(own_function()), strict=True):
        assert actual.sparsity() == expected.sparsity(), (actual, expected)
        np.testing.assert_allclose(actual.full(), expected.full(), rtol=1e-13)
    np.testing.assert_allclose(optimum(ours).full(), optimum(own_function()).full(), rtol=1e-9)

    # acados has 32-bit integers. A null input is zeros, and a null output is not wanted.
    compile_library(folder, "narrow", "acados").check_returncode()
    narrow = ctypes.CDLL(str(folder / "libnarrow.so"))
    narrow.jac_narrow_f_sparsity_out.restype = ctypes.POINTER(ctypes.c_int)
    assert narrow.jac_narrow_f_sparsity_out(3)[:9] == [1, 3, 0, 1, 2, 3, 0, 0, 0]
    assert not narrow.jac_narrow_f_sparsity_out(4)
    size, cost = ctypes.c_int(), ctypes.c_double()
    assert narrow.narrow_f_work(None, None, None, ctypes.byref(size)) == 0
    pair = ctypes.c_void_p * 2
    assert narrow.narrow_f(pair(), pair(None, ctypes.addressof(cost)), None, (ctypes.c_double * size.value)(), 0) == 0
    assert cost.value == 3

    cube = "func.func @main(%x: tensor<2x2x2xf64>) -> tensor<2x2x2xf64> { return %x : tensor<2x2x2xf64> }"
    assert "only real matrices" in compile_library(folder, "cube", "casadi", cube).stderr
