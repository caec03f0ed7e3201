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
CHECKED = """
module attributes {tg.version = 1 : i32} {
  func.func @main(%x: tensor<2xf64>) -> (tensor<2xf64>, tensor<2xf64>) {
    %zero = tg.constant dense<0.0> : tensor<2xf64>
    %wrong = tg.ne %x, %zero : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xi1>
    %checked = tg.check "x is not zero" if %wrong : (tensor<2xi1>) -> tensor<2xi1>
    return %x, %x : tensor<2xf64>, tensor<2xf64>
  }
}
"""
# The types of the pointers in which acados keeps a function.
AS_IN_ACADOS = """
#include "narrow.h"
int (*call)(const double**, double**, int*, double*, void*) = narrow_f;
int (*work)(int*, int*, int*, int*) = narrow_f_work;
const int* (*patterns[])(int) = {narrow_f_sparsity_in, narrow_f_sparsity_out};
int (*counts[])(void) = {narrow_f_n_in, narrow_f_n_out};
"""
A, X = np.array([[1.0, 2, 3], [-1, 0.5, 2]]), np.array([0.3, 0.7, 1.2])


def compile_library(folder, name, abi, graph=GRAPH):
    (folder / "f.mlir").write_text(graph)
    words = [sys.argv[1], "compile", folder / "f.mlir", "--abi", abi, "-o", folder / f"lib{name}.so"]
    return subprocess.run(words, capture_output=True, text=True)


def call_as_acados(library, name, inputs, outputs):
    """Each input and output is an array or None. It gives the status."""
    size = ctypes.c_int()
    assert library[name + "_work"](None, None, None, ctypes.byref(size)) == 0
    assert (library[name + "_n_in"](), library[name + "_n_out"]()) == (len(inputs), len(outputs))
    tables = [
        (ctypes.c_void_p * len(own))(*[x if x is None else x.ctypes.data for x in own]) for own in (inputs, outputs)
    ]
    return library[name](*tables, None, (ctypes.c_double * size.value)(), None)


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


def curvature_through_a_root(f):
    z, p = casadi.MX.sym("z", 2), casadi.MX.sym("p")
    equations = casadi.Function("equations", [z, p], [f(A, casadi.vertcat(z, p))[0] - casadi.DM([2, 1])])
    root = casadi.rootfinder("root", "newton", equations)(X[:2], p)
    return casadi.Function("curvature", [p], [casadi.hessian(casadi.sumsqr(root), p)[0]])(X[2])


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
    np.testing.assert_allclose(curvature_through_a_root(ours), curvature_through_a_root(own_function()), rtol=1e-9)

    # acados has 32-bit integers. A null input is zeros, and a null output is not wanted.
    compile_library(folder, "narrow", "acados").check_returncode()
    narrow = ctypes.CDLL(str(folder / "libnarrow.so"))
    narrow.jac_narrow_f_sparsity_out.restype = ctypes.POINTER(ctypes.c_int)
    assert narrow.jac_narrow_f_sparsity_out(3)[:9] == [1, 3, 0, 1, 2, 3, 0, 0, 0]
    assert not narrow.jac_narrow_f_sparsity_out(4)
    cost = np.zeros(1)
    assert call_as_acados(narrow, "narrow_f", [None, None], [None, cost]) == 0
    assert cost == 3
    compiler = ["gcc", "-Werror", "-fsyntax-only", "-I", folder, "-x", "c", "-"]
    subprocess.run(compiler, input=AS_IN_ACADOS, text=True, check=True)

    # acados takes the last input for the parameters, so a Jacobian has no inputs but its function's.
    slope = np.zeros(3)
    assert call_as_acados(narrow, "jac_narrow_f", [None, X], [None, None, None, slope]) == 0
    np.testing.assert_allclose(slope, 4 * (X - 1) ** 3, rtol=1e-13)

    # acados does not read the status, so a failure has to show in the outputs.
    compile_library(folder, "checked", "acados", CHECKED).check_returncode()
    checked = ctypes.CDLL(str(folder / "libchecked.so"))
    memory = np.ones(4)
    assert call_as_acados(checked, "checked_f", [np.ones(2)], [None, memory[1:3]]) == 1
    np.testing.assert_array_equal(memory, [1, np.nan, np.nan, 1])
    assert call_as_acados(checked, "checked_f", [np.zeros(2)], [None, memory[1:3]]) == 0
    np.testing.assert_array_equal(memory, [1, 0, 0, 1])

    whole = "func.func @main(%i: tensor<i32>) -> tensor<i32> { return %i : tensor<i32> }"
    compile_library(folder, "whole", "acados", whole).check_returncode()
    library = ctypes.CDLL(str(folder / "libwhole.so"))
    assert [call_as_acados(library, "whole_f", [np.array([i])], [cost]) for i in (3.0, 2.5)] == [0, 1]

    cube = "func.func @main(%x: tensor<2x2x2xf64>) -> tensor<2x2x2xf64> { return %x : tensor<2x2x2xf64> }"
    assert "only real matrices" in compile_library(folder, "cube", "casadi", cube).stderr
