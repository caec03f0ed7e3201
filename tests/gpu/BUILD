load("@toolchain//:env.bzl", "PYTHON_ENV")

MOCK = {
    "LD_LIBRARY_PATH": "tests/gpu/mock_driver",
    "LSAN_OPTIONS": "suppressions=tests/gpu/mock_driver/kept.supp",
}

# Tests of other folders, on the GPU's code, which the mock driver interprets.
[
    sh_test(
        name = test.rpartition(":")[2].removesuffix("_test") + "_on_mock_test",
        timeout = "long",
        srcs = [test],
        data = [
            "//docs:types.md",
            "//tests/gpu/mock_driver",
            "//tools:tangram",
        ],
        env = MOCK | {"TANGRAM_TEST_GPU": "1"},
        tags = ["mock"],
    )
    for test in [
        ":large_programs",
        "//tests/api:control_test",
        "//tests/api:custom_test",
        "//tests/api:determinant_test",
        "//tests/api:einsum_test",
        "//tests/api:exponential_test",
        "//tests/api:fft_test",
        "//tests/api:index_errors_test",
        "//tests/api:indexing_test",
        "//tests/api:kinks_test",
        "//tests/api:large_factorizations_test",
        "//tests/api:layouts_test",
        "//tests/api:masks_test",
        "//tests/api:linalg_test",
        "//tests/api:nn_test",
        "//tests/api:numerics_test",
        "//tests/api:ops_test",
        "//tests/api:pivots_test",
        "//tests/api:random_test",
        "//tests/api:range_test",
        "//tests/api:reverse_while_test",
        "//tests/api:shapes_test",
        "//tests/api:slopes_test",
        "//tests/api:transcendental_test",
        "//tests/api:types_test",
        "//tests/api:vmap_test",
        "//tests/compiler:random_control_test",
        "//tests/compiler:random_programs_test",
        "//tests/compiler:schedules_test",
    ]
]

cc_binary(
    name = "large_programs",
    testonly = True,
    srcs = ["large_programs.cc"],
    deps = ["//tests/support"],
)

config_setting(
    name = "has_device",
    define_values = {"gpu": "true"},
)

constraint_setting(name = "device")

# No platform has it.
constraint_value(
    name = "missing",
    constraint_setting = ":device",
)

# Bazel reports it as skipped, unless it is given --config=gpu.
sh_test(
    name = "large_programs_on_device_test",
    srcs = [":large_programs"],
    target_compatible_with = select({
        ":has_device": [],
        "//conditions:default": [":missing"],
    }),
)

cc_library(
    name = "counts",
    testonly = True,
    hdrs = ["counts.h"],
    deps = ["//tests/support"],
)

cc_library(
    name = "programs",
    testonly = True,
    srcs = ["programs.cc"],
    hdrs = ["programs.h"],
    deps = ["//:tangram"],
)

cc_binary(
    name = "save_programs",
    testonly = True,
    srcs = ["save_programs.cc"],
    deps = [":programs"],
)

[
    cc_test(
        name = name,
        timeout = "long",
        srcs = [name + ".cc"],
        data = ["//tests/gpu/mock_driver"],
        env = MOCK,
        tags = ["mock"],
        deps = [":counts"] + deps,
    )
    for name, deps in {
        "calls_test": [],
        "convolutions_test": [],
        "graphs_test": [],
        "memory_test": ["@neighbours"],
        "programs_test": [":programs"],
    }.items()
]

BUNDLE_FILES = [
    "//tools:tangram",
    ":save_programs",
    "@cuda//:ptxas",
]

sh_test(
    name = "bundle_test",
    srcs = ["bundle.sh"],
    args = [PYTHON_ENV] + ["$(rootpath %s)" % label for label in BUNDLE_FILES],
    data = BUNDLE_FILES + [
        "//benchmarks:peers",
        "//tests/gpu/mock_driver",
    ],
    tags = ["installed"],
)

cc_test(
    name = "api_test",
    srcs = ["api_test.cc"],
    deps = [
        "//runtime/cuda",
        "@cuda//:headers",
        "@gtest",
    ],
)

COMMAND_FILES = [
    "//tools:tangram",
    "//examples:rosenbrock.mlir",
    "//examples:descend.c",
    "@cuda//:ptxas",
    "//tests/filecheck:stablehlo/matrices.mlir",
]

sh_test(
    name = "command_test",
    srcs = ["command.sh"],
    args = ["$(rootpath %s)" % label for label in COMMAND_FILES],
    data = COMMAND_FILES + ["//tests/gpu/mock_driver"],
)
