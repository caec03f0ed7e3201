load("//bazel:mlir.bzl", "filecheck_test")

exports_files(["stablehlo/matrices.mlir"])

[
    filecheck_test(
        name = source.rpartition(".")[0],
        src = source,
        data = ["//examples:rosenbrock.mlir"],
        tools = ["//tools:tangram"],
    )
    for source in glob([
        "*/*.mlir",
        "*/*.test",
    ])
]
