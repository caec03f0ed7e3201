"""The GPU target, on the mock driver."""

import ctypes
import gc
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import tangram

DRIVER = ctypes.CDLL("libcuda.so.1")
DRIVER.mock_driver_count.restype = ctypes.c_int64
TRAFFIC = b"bytes to or from the host"
CAPSULE_NAME = b"dltensor"
X = np.arange(1.0, 13).reshape(3, 4)
LENDERS = []  # A DLPack tensor has to last until its deleter is called, which a traceback may delay.


class DLManagedTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    ]


def in_python(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


class Foreign:
    """Another library's view of `X`, in plain device memory, where the mock driver makes the host crash."""

    def __init__(self, shape=(3, 4), strides=(4, 1), device=0):
        context, stream, self.memory = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        size = ctypes.c_size_t(X.nbytes)
        assert not any(
            [
                DRIVER.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0),
                DRIVER.cuCtxPushCurrent_v2(context),
                DRIVER.cuStreamCreate(ctypes.byref(stream), 1),
                DRIVER.cuMemAlloc_v2(ctypes.byref(self.memory), size),
                DRIVER.cuMemcpyAsync(self.memory, ctypes.c_void_p(X.ctypes.data), size, stream),
                DRIVER.cuStreamSynchronize(stream),
                DRIVER.cuCtxPopCurrent_v2(ctypes.byref(context)),
            ]
        )
        self.streams, self.releases = [], []
        pair = ctypes.c_int64 * 2
        self.tensor = DLManagedTensor(self.memory, (2, device), 2, 2, 64, 1, pair(*shape), pair(*strides))
        self.tensor.deleter = type(self.tensor.deleter)(self.releases.append)

    def __dlpack_device__(self):
        return tuple(self.tensor.device)

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        LENDERS.append(self)
        new = in_python("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        return new(ctypes.addressof(self.tensor), CAPSULE_NAME, None)


def tensor_in(capsule):
    address = in_python("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return DLManagedTensor.from_address(address(capsule, CAPSULE_NAME))


def shares(x):
    return x / x.sum()


def on_gpu(function, *examples):
    return tangram.from_jax(function, *examples).on("cuda")


def test_results_stay_on_the_device():
    graph = on_gpu(shares, X)
    x = graph(tangram.to_gpu(X))
    before = DRIVER.mock_driver_count(TRAFFIC)
    y = graph(graph(x))
    assert DRIVER.mock_driver_count(TRAFFIC) == before
    assert isinstance(y, tangram.GpuArray) and (y.shape, y.dtype) == (X.shape, X.dtype)
    np.testing.assert_allclose(y, shares(X))
    np.testing.assert_allclose(graph.on("cpu")(y), shares(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(y)), y)
    assert float(on_gpu(jnp.sum, X)(X)) == 78


def test_indexing_arithmetic_and_members_are_numpys():
    x = before = tangram.to_gpu(X)
    assert (len(x), x[1, 2], x.ndim, x.T.shape, x.sum()) == (3, 7, 2, (4, 3), 78)
    with pytest.raises(ValueError, match="read-only"):
        x.fill(0)
    np.testing.assert_array_equal(X - 0.5 * x, X / 2)
    x += 1
    np.testing.assert_array_equal(x - before, np.ones_like(X))
    with pytest.raises(tangram.Error, match="cannot be changed"):
        np.add(X, X, out=before)
    total = on_gpu(jnp.sum, X)(X)
    assert (f"{total:.1f}", int(total), total.item(), round(total, 1)) == ("78.0", 78, 78, 78)


@pytest.mark.parametrize(("dtype", "code"), [(np.float64, 2), (jnp.bfloat16, 4), (np.int8, 0), (np.complex64, 5)])
def test_an_array_leaves_by_dlpack_without_a_copy(dtype, code):
    x = tangram.to_gpu(X.astype(dtype))
    address, capsule = np.asarray(x).ctypes.data, x.__dlpack__(stream=7)
    assert tensor_in(copy := x.__dlpack__(copy=True)).data != address and copy
    assert x.__dlpack_device__() == (2, 0)
    del x
    tensor = tensor_in(capsule)
    assert (tensor.data, tuple(tensor.device), tensor.code, tensor.shape[:2]) == (address, (2, 0), code, [3, 4])
    assert np.asarray(tangram.to_gpu(X.astype(dtype))).ctypes.data != address  # The capsule still has it.


def test_the_host_takes_it_by_dlpack_on_request():
    np.testing.assert_array_equal(np.from_dlpack(tangram.to_gpu(X), device="cpu"), X)
    with pytest.raises(BufferError, match="cannot move"):
        tangram.to_gpu(X).__dlpack__(dl_device=(2, 1))


@pytest.mark.parametrize(("view", "strides"), [(X, (4, 1)), (X.T, (1, 4)), (X[:, ::2], (4, 2))])
def test_another_librarys_array_is_read_where_it_is(view, strides):
    graph, foreign = on_gpu(shares, view), Foreign(view.shape, strides)
    graph(foreign)
    before = DRIVER.mock_driver_count(TRAFFIC), DRIVER.mock_driver_count(b"bytes prefetched")
    np.testing.assert_allclose(graph(foreign), shares(view))
    assert (DRIVER.mock_driver_count(TRAFFIC), DRIVER.mock_driver_count(b"bytes prefetched")) == before
    assert foreign.streams == [1, 1] and len(foreign.releases) == 2


def test_to_gpu_copies_within_the_device():
    foreign = Foreign()
    before = DRIVER.mock_driver_count(TRAFFIC)
    np.testing.assert_array_equal(tangram.to_gpu(foreign), X)
    assert DRIVER.mock_driver_count(TRAFFIC) == before


def test_wrong_arrays_are_refused():
    graph = on_gpu(shares, X)
    for action, words in [
        (lambda: graph.on("cpu")(Foreign()), "the array is on a GPU"),
        (lambda: graph(Foreign(device=1)), "on GPU 1, but Tangram uses the first"),
        (lambda: graph(Foreign((4, 3), (3, 1))), r"f64\[3, 4\]"),
        (lambda: on_gpu(shares, X.astype("f4"))(Foreign()), "cannot take an array of float64"),
        (lambda: tangram.to_gpu(Foreign((4, 3), (1, 4))), "only a contiguous array"),
        (lambda: tangram.to_gpu(np.array(["text"])), "no element type"),
    ]:
        with pytest.raises(tangram.Error, match=words):
            action()


def test_memory_is_given_back():
    graph = on_gpu(shares, X)
    gc.collect()  # Or the arrays of earlier tests might go in the middle of this one.
    tangram.release_gpu_memory()
    before = DRIVER.mock_driver_count(b"bytes allocated")
    y = graph(X)
    assert DRIVER.mock_driver_count(b"bytes allocated") > before + X.nbytes
    tangram.release_gpu_memory()
    assert DRIVER.mock_driver_count(b"bytes allocated") == before + X.nbytes
    np.testing.assert_allclose(graph(y), shares(X))


def test_sparse_derivatives():
    def chain(x):
        return jnp.sin(x[1:] * x[:-1])

    jacobian = on_gpu(chain, X[0]).sparse_jacobian(format="csr")
    np.testing.assert_allclose(jacobian(X[0]).toarray(), jax.jacobian(chain)(X[0]))


def test_jit_and_torch_compile_take_arrays_of_the_host():
    before = DRIVER.mock_driver_count(b"launches")
    np.testing.assert_allclose(tangram.jit(shares, target="cuda")(X), shares(X))
    assert DRIVER.mock_driver_count(b"launches") > before

    torch.manual_seed(0)
    model, x = torch.nn.Conv2d(16, 16, 3, padding=1), torch.randn(2, 16, 8, 8, requires_grad=True)
    fast = torch.compile(model, backend="tangram", options={"target": "cuda"}, fullgraph=True)
    before = DRIVER.mock_driver_count(b"cuDNN")
    slopes = [torch.autograd.grad(f(x).square().mean(), [x, model.weight]) for f in (fast, model)]
    torch.testing.assert_close(*slopes)
    assert DRIVER.mock_driver_count(b"cuDNN") == before + 3
