load("@toolchain//:env.bzl", "TEST_ENV")

# Of the installed package.
[
    sh_test(
        name = name + "_test",
        srcs = [name + ".sh"],
        args = ["$(rootpath //package:tree)"],
        data = ["//package:tree"] + data,
        tags = ["installed"],
    )
    for name, data in {
        "caps": [],
        "does_not_compile": [],
        "notice": [],
        "package": ["neighbour.cc"],
    }.items()
]

ROSENBROCK = [
    "//tools:tangram",
    "//examples:rosenbrock.mlir",
]

# Of what the command writes.
[
    sh_test(
        name = name + "_test",
        srcs = [name + ".sh"],
        args = ["$(rootpath %s)" % label for label in files],
        data = files,
    )
    for name, files in {
        "code_cache": ROSENBROCK,
        "compile": ROSENBROCK + [
            "//examples:descend.c",
            "//runtime:include/tangram/frame.h",
        ],
    }.items()
]

sh_test(
    name = "casadi_test",
    srcs = ["casadi.sh"],
    args = ["$(rootpath //tools:tangram)"],
    data = [
        "casadi_test.py",
        "//tools:tangram",
    ],
    env = {"TANGRAM_TEST_ENV": TEST_ENV},
)
