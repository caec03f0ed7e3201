"""The package without JAX or PyTorch."""

import ctypes
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import tangram

ROSENBROCK = Path("examples/rosenbrock.mlir")
POINT, HEIGHT, SLOPE = np.array([1.0, 2, 3, 4]), 2705, [-400, 1002, 5804, -1000]


def graph_of(tmp_path, signature, body):
    path = tmp_path / "f.mlir"
    path.write_text(f"module attributes {{tg.version = 2 : i32}} {{ func.func @main{signature} {{ {body} }} }}")
    return tangram.load(path)


@pytest.fixture
def scaled(tmp_path):
    rows = 'tensor<?x2xf64, #tg.extents<"n">>'
    return graph_of(
        tmp_path,
        f'(%x: {rows} {{tg.name = "x"}}, %w: tensor<2xf64> {{tg.name = "w"}}) -> {rows}',
        f"%0 = tg.broadcast_in_dim %w [1] : (tensor<2xf64>) -> {rows}\n%1 = tg.mul %x, %0 : {rows}\nreturn %1 : {rows}",
    )


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_needs_only_numpy():
    code = f"import sys, tangram; tangram.load('{ROSENBROCK}').diff()([1, 2, 3, 4]); print(*sys.modules)"
    assert {"numpy", "jax", "torch", "scipy"} & set(run_python(code).stdout.split()) == {"numpy"}


def test_derivatives_and_files(tmp_path):
    tangram.load(ROSENBROCK).diff("value_and_grad", "x").save(tmp_path / "slope.mlirbc")
    height, slope = tangram.load(tmp_path / "slope.mlirbc")(POINT)
    assert height == HEIGHT and slope.tolist() == SLOPE
    assert pickle.loads(pickle.dumps(tangram.load(ROSENBROCK)))(POINT) == HEIGHT
    assert tangram.load(ROSENBROCK).on("reference")(x=[1, 2, 3, 4]) == HEIGHT


@pytest.mark.parametrize("format", ["coo", "csr", "csc"])
def test_sparse_derivatives(format):
    graph = tangram.load(ROSENBROCK)
    hessian = graph.sparse_hessian(format=format)(POINT)
    assert (hessian.format, hessian.nnz) == (format, 7)
    np.testing.assert_allclose(hessian.toarray(), np.tril(graph.diff("hessian")(POINT)), rtol=1e-14)
    assert graph.sparse_jacobian("x", format=format)(POINT).toarray().tolist() == [SLOPE]


def test_symbolic_extents_names_and_layouts(scaled):
    assert scaled.arguments[0] == tangram.Parameter("x", "float64", ("n", 2))
    for rows in (0, 1, 5):
        x = np.arange(4.0 * rows).reshape(rows, 4)
        unaligned = np.frombuffer(b"\0" + x[:, :2].tobytes(), np.float64, offset=1).reshape(rows, 2)
        for view in (x[::-1, ::2], np.asfortranarray(x[:, :2]), x[:, :2].astype(">f8"), unaligned):
            np.testing.assert_array_equal(scaled(view, w=[2, 3]), view * [2, 3])
    np.testing.assert_array_equal(scaled.bind({"w": np.array([2.0, 3])})(np.ones((1, 2))), [[2, 3]])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda f: f(np.ones((1, 2))), "takes 2 arguments, not 1"),
        (lambda f: f(np.ones((1, 3)), [1, 2]), r"argument 0 \(x\) is f64\[n, 2\].*\[1, 3\]"),
        (lambda f: f(np.ones((1, 2), np.int64), [1, 2]), "cannot take an array of int64"),
        (lambda f: f(np.ones((1, 2)), [1j, 2]), "cannot take an array of complex128"),
        (lambda f: f(np.ones((1, 2)), x=1), "given twice"),
        (lambda f: f.diff("vjp", "y"), "no argument is called `y`"),
        (lambda f: f.diff("grad"), "floating-point scalar"),
        (lambda f: f.diff("backward"), "no mode `backward`"),
        (lambda f: f.bind({"w": np.ones(3)}), r"shape \(3,\)"),
        (lambda f: f.on("tpu"), "no target `tpu`"),
        (lambda f: f.save("/nowhere/f.mlir"), "/nowhere/f.mlir"),
    ],
)
def test_refusals(scaled, use, message):
    with pytest.raises(tangram.Error, match=message):
        use(scaled)


def test_error_has_a_kind_and_a_place(tmp_path):
    (tmp_path / "bad.mlir").write_text("\nnonsense")
    with pytest.raises(tangram.Error) as caught:
        tangram.load(tmp_path / "bad.mlir")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, Path(error.file).name, error.line) == ("file", "bad.mlir", 2)


def test_library_with_a_factorization(tmp_path):
    square = "tensor<2x2xf64>"
    body = f"""%0:2 = tg.custom_call "eigh"(%a) {{eps = 0.0}} : ({square}) -> (tensor<2xf64>, {square})
        return %0#0 : tensor<2xf64>"""
    tangram.save_library(
        tmp_path / "libown.so", {"values": graph_of(tmp_path, f"(%a: {square}) -> tensor<2xf64>", body)}
    )
    a, values, workspace = np.array([[2.0, 1], [1, 2]]), np.empty(2), np.empty(1 << 20, np.uint8)
    assert ctypes.CDLL(tmp_path / "libown.so").own_values(a.ctypes, values.ctypes, workspace.ctypes) == 0
    np.testing.assert_allclose(values, [1, 3])


def test_a_library_for_arm_has_its_own_lapack(tmp_path):
    square = "tensor<20x20xf64>"
    body = f"""%0:2 = tg.custom_call "eigh"(%a) {{eps = 0.0}} : ({square}) -> (tensor<20xf64>, {square})
        return %0#0 : tensor<20xf64>"""
    graph = graph_of(tmp_path, f"(%a: {square}) -> tensor<20xf64>", body)
    tangram.save_library(tmp_path / "libarm.so", {"values": graph}, cpu="cortex-a72")
    library = (tmp_path / "libarm.so").read_bytes()
    assert library[18] == 183  # ELF's number for AArch64.
    assert b"gotoblas_CORTEXA57" in library


def test_arrays_from_a_file(tmp_path):
    np.savez(tmp_path / "a.npz", w=np.arange(6, dtype=np.int16).reshape(2, 3).T)
    assert tangram.load_arrays(tmp_path / "a.npz")["w"].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_a_call_releases_the_gil(tmp_path):
    """The call ends only when another thread has written to its argument, which is therefore no copy."""
    index, flags = "tensor<i64>", "tensor<1024xi64>"
    wait = graph_of(
        tmp_path,
        f"(%flags: {flags}) -> {index}",
        f"""%zero = tg.constant dense<0> : {index}
        %count = tg.while invariants(%flags) carries(%zero) {{max_trips = -1}} : ({flags}, {index}) -> {index} {{
        ^step(%all: {flags}, %i: {index}):
          %one = tg.constant dense<1> : {index}
          %next = tg.add %i, %one : {index}
          tg.yield %next : {index}
        }}, {{
        ^test(%all: {flags}, %i: {index}):
          %mask = tg.constant dense<1023> : {index}
          %place = tg.and %i, %mask : {index}
          %flag = tg.gather %all[%place] on [0] axes [] follow [] by [] {{clamps = 1, unique = 0}}
              : ({flags}, {index}) -> {index}
          %none = tg.constant dense<0> : {index}
          %goes_on = tg.eq %flag, %none : ({index}, {index}) -> tensor<i1>
          tg.yield %goes_on : tensor<i1>
        }}
        return %count : {index}""",
    )
    array = np.ones(1024, np.int64)
    assert wait(array) == 0
    array.fill(0)
    counts = []
    caller = threading.Thread(target=lambda: counts.append(wait(array)), daemon=True)
    caller.start()
    time.sleep(0.2)
    array.fill(1)
    caller.join()
    assert len(counts) == 1


@pytest.mark.parametrize("is_caught", [False, True])
def test_ctrl_c_stops_a_compile(tmp_path, is_caught):
    vector = "tensor<64xf64>"
    steps = "".join(f"%x{i + 1} = tg.lgamma %x{i} : {vector}\n" for i in range(300))
    graph_of(tmp_path, f"(%x0: {vector}) -> {vector}", f"{steps}return %x300 : {vector}")
    done = run_python(f"""
import signal, tangram, tangram._native as native
graph = tangram.load({str(tmp_path / "f.mlir")!r})._native
target = native.Target("cpu", 1, "native")
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.01)
compiled = []
try:
    # Python itself would look for signals only after this.
    compiled.extend(map(native.compile, [graph], [target], [[]]))
except KeyboardInterrupt:
    print(len(compiled), tangram.load("{ROSENBROCK}")([1, 2, 3, 4]), flush=True)
    if not {is_caught}:
        raise
""")
    assert (done.stdout, done.returncode) == (f"0 {HEIGHT}.0\n", 0 if is_caught else -signal.SIGINT)
