load("//bazel:mlir.bzl", "filecheck_test")

cc_library(
    name = "support",
    testonly = True,
    srcs = ["support.cc"],
    hdrs = [
        "support.h",
        "target.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//:tangram",
        "@gtest",
    ],
)

[
    cc_test(
        name = name,
        timeout = "long",
        srcs = [name + ".cc"],
        data = {
            "shapes_test": ["//tools:tangram"],
            "types_test": ["//docs:types.md"],
        }.get(name, []),
        deps = [":support"] + deps,
    )
    for name, deps in {
        "allocation_test": [],
        "arrays_test": [],
        "checks_test": [],
        "concurrency_test": [],
        "index_errors_test": [],
        "misuse_test": [],
        "debugging_test": [],
        "limits_test": [],
        "neighbours_test": [
            "@fmt",
            "@neighbours",
        ],
        "control_test": [],
        "custom_test": [],
        "determinant_test": [],
        "exponential_test": [],
        "pivots_test": [],
        "tall_matrices_test": ["//runtime:lapack"],
        "einsum_test": ["//compiler/passes:lowerings"],
        "gpu_schedules_test": [],
        "guest_test": ["@openblas"],
        "indexing_test": [],
        "jit_test": [],
        "layouts_test": [],
        "kinks_test": [],
        "library_test": [],
        "masks_test": [],
        "spectra_test": [],
        "linalg_test": [],
        "nn_test": [],
        "random_test": [],
        "range_test": [],
        "slopes_test": [],
        "types_test": [],
        "vmap_test": [],
        "numerics_test": [],
        "ops_test": ["//compiler/ir:shape_rules"],
        "save_test": [],
        "schedules_test": [
            ":random_support",
            "//compiler/codegen/cpu",
            "//compiler/reference",
            "//frontends/files:graph_file",
        ],
        "shapes_test": [],
        "tensor_test": [],
        "transcendental_test": [],
        "transforms_test": [],
    }.items()
]

DOUBLE = {
    "LD_LIBRARY_PATH": "tests/cuda_double",
    "LSAN_OPTIONS": "suppressions=tests/cuda_double/kept.supp",
}

# The same tests, of the GPU's code, which the driver's double interprets.
[
    sh_test(
        name = stem + "_on_double_test",
        timeout = "long",
        srcs = [":%s_test" % stem],
        data = [
            "//docs:types.md",
            "//tests/cuda_double",
            "//tools:tangram",
        ],
        env = DOUBLE | {"TANGRAM_TEST_GPU": "1"},
        tags = ["double"],
    )
    for stem in [
        "control",
        "custom",
        "determinant",
        "einsum",
        "exponential",
        "gpu_schedules",
        "index_errors",
        "indexing",
        "kinks",
        "layouts",
        "masks",
        "linalg",
        "nn",
        "numerics",
        "ops",
        "pivots",
        "random",
        "random_control",
        "random_programs",
        "range",
        "schedules",
        "shapes",
        "slopes",
        "transcendental",
        "types",
        "vmap",
    ]
]

cc_test(
    name = "gpu_calls_test",
    srcs = ["gpu_calls_test.cc"],
    data = ["//tests/cuda_double"],
    env = DOUBLE,
    tags = ["double"],
    deps = [":support"],
)

cc_test(
    name = "gpu_api_test",
    srcs = ["gpu_api_test.cc"],
    deps = [
        "//runtime/cuda",
        "@cuda//:headers",
        "@gtest",
    ],
)

sh_test(
    name = "package_test",
    srcs = ["package.sh"],
    args = ["$(rootpath //package:tree)"],
    data = [
        "neighbour.cc",
        "//package:tree",
    ],
    tags = ["installed"],
)

sh_test(
    name = "does_not_compile_test",
    srcs = ["does_not_compile.sh"],
    args = ["$(rootpath //package:tree)"],
    data = ["//package:tree"],
    tags = ["installed"],
)

cc_library(
    name = "random_support",
    testonly = True,
    srcs = ["random_support.cc"],
    hdrs = [
        "random_support.h",
        "target.h",
    ],
    deps = [
        "//compiler/codegen/cpu",
        "//compiler/codegen/cuda",
        "//compiler/ir",
        "@gtest",
    ],
)

[
    cc_test(
        name = name,
        srcs = [name + ".cc"],
        deps = [
            ":random_support",
            "//compiler/ad",
            "//compiler/codegen/cpu",
            "//compiler/ir",
            "//compiler/ir:composites",
            "//compiler/reference",
        ],
    )
    for name in [
        "random_control_test",
        "random_derivatives_test",
        "random_programs_test",
    ]
]

cc_test(
    name = "array_files_test",
    srcs = ["array_files_test.cc"],
    deps = [
        "//frontends/files:array_files",
        "//frontends/files:array_text",
        "@gtest",
    ],
)

cc_test(
    name = "bytecode_test",
    srcs = ["bytecode_test.cc"],
    deps = [
        "//compiler/ir",
        "@gtest",
    ],
)

cc_test(
    name = "thread_pool_test",
    srcs = ["thread_pool_test.cc"],
    deps = [
        "//runtime:thread_pool",
        "@gtest",
    ],
)

sh_test(
    name = "caps_test",
    srcs = ["caps.sh"],
    args = ["$(rootpath //package:tree)"],
    data = ["//package:tree"],
    tags = ["installed"],
)

cc_test(
    name = "memory_and_threads_test",
    srcs = ["memory_and_threads_test.cc"],
    deps = [
        "//compiler/passes:arena",
        "//runtime:thread_pool",
        "@gtest",
    ],
)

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

CACHE_FILES = [
    "//tools:tangram",
    "//examples:rosenbrock.mlir",
]

sh_test(
    name = "code_cache_test",
    size = "small",
    srcs = ["code_cache.sh"],
    args = ["$(rootpath %s)" % label for label in CACHE_FILES],
    data = CACHE_FILES,
)

COMPILE_FILES = CACHE_FILES + ["//examples:descend.c"]

sh_test(
    name = "compile_test",
    size = "small",
    srcs = ["compile.sh"],
    args = ["$(rootpath %s)" % label for label in COMPILE_FILES],
    data = COMPILE_FILES,
)

GPU_FILES = COMPILE_FILES + [
    "@cuda//:ptxas",
    "stablehlo/matrices.mlir",
]

sh_test(
    name = "gpu_command_test",
    srcs = ["gpu.sh"],
    args = ["$(rootpath %s)" % label for label in GPU_FILES],
    data = GPU_FILES + ["//tests/cuda_double"],
)

REFERENCE_FILES = [
    "//compiler/ir:op_table",
    "//compiler/ir:ods_manual",
    "//docs:dialect.md",
]

sh_test(
    name = "dialect_reference_test",
    size = "small",
    srcs = ["dialect_reference.sh"],
    args = ["$(rootpath %s)" % label for label in REFERENCE_FILES],
    data = REFERENCE_FILES,
)
