exports_files([
    "data/digits.csv",
    "descend.c",
    "rosenbrock.mlir",
])

filegroup(
    name = "files",
    srcs = glob([
        "*.c",
        "*.mlir",
        "*.py",
    ]) + ["bundle_adjustment.cc"],
    visibility = [
        "//docs:__pkg__",
        "//tests/python:__pkg__",
    ],
)

cc_binary(
    name = "digits",
    srcs = ["digits.cc"],
    args = ["$(rootpath data/digits.csv)"],
    data = ["data/digits.csv"],
    deps = ["//:tangram"],
)

# The program fails if it does not reach its accuracy.
sh_test(
    name = "digits_test",
    size = "small",
    srcs = [":digits"],
    args = ["$(rootpath data/digits.csv)"],
    data = ["data/digits.csv"],
)

cc_binary(
    name = "fashion",
    srcs = ["fashion.cc"],
    deps = [
        "//:tangram",
        "@zlib",
    ],
)

cc_library(
    name = "orbit",
    srcs = ["kepler.c"],
    hdrs = [
        "kepler.h",
        "orbit.h",
    ],
    deps = ["//:tangram"],
)

cc_test(
    name = "orbit_test",
    srcs = ["orbit_test.cc"],
    deps = [
        ":orbit",
        "@gtest",
    ],
)

cc_library(
    name = "models",
    hdrs = [
        "across_ranks.h",
        "bundle_adjustment.h",
        "eight_schools.h",
        "nuts.h",
        "transformer.h",
    ],
    visibility = ["//benchmarks:__pkg__"],
    deps = ["//:tangram"],
)

cc_test(
    name = "nuts_test",
    srcs = ["nuts_test.cc"],
    deps = [
        ":models",
        "@gtest",
    ],
)

cc_binary(
    name = "transformer",
    srcs = ["transformer.cc"],
    deps = [":models"],
)

# Its text is its own source.
sh_test(
    name = "transformer_test",
    srcs = [":transformer"],
    args = ["$(rootpath transformer.cc) --steps 150 --context 32 --width 32 --blocks 2 --sample 40 --require-gain 10"],
    data = ["transformer.cc"],
)

# tests/distributed runs them.
[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        visibility = ["//tests/distributed:__pkg__"],
        deps = [":models"],
    )
    for name in [
        "data_parallel",
        "wave_inversion",
    ]
]

sh_test(
    name = "transformer_resume_test",
    srcs = ["transformer_resume_test.sh"],
    args = ["$(rootpath :transformer) $(rootpath transformer.h)"],
    data = [
        "transformer.h",
        ":transformer",
    ],
)

# Each fails unless it finds its answer.
SELF_CHECKING = {
    "arm": [],
    "bundle_adjustment": [
        ":models",
        "@ceres",
    ],
    "eight_schools": [":models"],
    "gaussian_process": [],
    "ising": [],
    "ode_fit": [],
    "orbit_fit": [":orbit"],
    "quadrotor": ["@ipopt"],
    "reaction_fit": [],
}

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        deps = ["//:tangram"] + deps,
    )
    for name, deps in SELF_CHECKING.items()
]

[
    sh_test(
        name = name + "_test",
        size = "small",
        srcs = [name],
    )
    for name in SELF_CHECKING
]
