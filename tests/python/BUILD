load("@toolchain//:env.bzl", "PYTHON_ENV")

# On the contents of the wheel, beside the pinned JAX and PyTorch.
[
    sh_test(
        name = source.removesuffix(".py"),
        timeout = "long",
        srcs = ["pytest.sh"],
        args = [
            PYTHON_ENV,
            "$(rootpath //package:python)",
            "$(rootpath %s)" % source,
        ],
        data = [
            source,
            "conftest.py",
            "//benchmarks:python/op_db.py",
            "//examples:files",
            "//package:python",
            "//tests/gpu/mock_driver",
        ],
        env = {"LD_LIBRARY_PATH": "tests/gpu/mock_driver"},
        tags = ["installed"],
    )
    for source in glob(["*_test.py"])
]
