"""Hands PyTorch's and JAX's arrays on the card to a bundle's Python package, and takes its results back by DLPack."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import torch
from bundle import HERE, contents
from check_case import load_libraries_of_wheels


def main() -> None:
    sys.path.insert(0, str(HERE / "python"))
    import tangram

    target = contents()[0]
    load_libraries_of_wheels()
    (HERE / "square.mlir").write_text("""
        func.func @main(%a: tensor<128x128xf32>) -> tensor<128x128xf32> {
          %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0]
              : (tensor<128x128xf32>, tensor<128x128xf32>) -> tensor<128x128xf32>
          return %0 : tensor<128x128xf32>
        }""")
    square = tangram.load(HERE / "square.mlir").on("cuda" if target == "cuda" else "cpu")
    a = np.random.default_rng(0).integers(-2, 3, (128, 128)).astype("f4")  # So the products are exact.

    # On a stream of its own, which the call has to wait for.
    with torch.cuda.stream(torch.cuda.Stream() if target == "cuda" else None):
        result = torch.from_dlpack(square((torch.tensor(a, device=target) + 1).T))
        assert result.device.type == target, result.device
        np.testing.assert_array_equal(result.cpu(), (a + 1).T @ (a + 1).T)

    with jax.default_device(jax.devices(target)[0]):
        twice = jnp.from_dlpack(square(square(jnp.asarray(a) - 1 + 1)))
        assert twice.devices() == {jax.devices(target)[0]}, twice.devices()
        np.testing.assert_array_equal(twice, np.linalg.matrix_power(a, 4))

    # Batches in turn, whose results are kept, and a reader on another stream that outlasts each result.
    total = tangram.from_jax(lambda x: jnp.sort(x, 0).cumsum(0).cumsum(1), a).on("cuda" if target == "cuda" else "cpu")
    batches = [tangram.to_gpu(a + i) if target == "cuda" else a + i for i in range(7)] * 3
    kept = [total(batch) for batch in batches]
    read = [jnp.from_dlpack(total(batch)) + 0 for batch in batches]
    for batch, *results in zip(batches, kept, read, strict=True):
        for result in results:
            np.testing.assert_array_equal(result, np.cumsum(np.sort(batch, 0), 0).cumsum(1))


if __name__ == "__main__":
    main()
