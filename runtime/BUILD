load("//bazel:bitcode.bzl", "bitcode")

# What compiled code needs at run time. No LLVM, MLIR, Abseil or fmt.
package(default_visibility = [
    "//:compiler_and_above",
    "//runtime:__subpackages__",
])

cc_library(
    name = "dtype",
    hdrs = ["include/tangram/dtype.h"],
    strip_include_prefix = "include",
)

cc_library(
    name = "version",
    hdrs = ["include/tangram/version.h"],
    strip_include_prefix = "include",
)

filegroup(
    name = "public_headers",
    srcs = glob(["include/tangram/*.h"]),
)

cc_library(
    name = "array",
    srcs = [
        "array.cc",
        "float_format.cc",
    ],
    hdrs = [
        "array.h",
        "float_format.h",
    ],
    deps = [":dtype"],
)

cc_library(
    name = "thread_pool",
    srcs = [
        "cpu_quota.cc",
        "thread_pool.cc",
    ],
    hdrs = [
        "cpu_quota.h",
        "thread_pool.h",
    ],
    deps = [":stack"],
)

cc_library(
    name = "stack",
    srcs = ["stack.cc"],
    hdrs = ["stack.h"],
)

cc_library(
    name = "serial_blas",
    srcs = ["serial_blas.cc"],
    linkopts = ["-Wl,--wrap=blas_thread_init,--wrap=openblas_num_threads_env"],
    linkstatic = True,
    visibility = ["//package:__pkg__"],
    alwayslink = True,
)

exports_files(["matrix_job.h"])

cc_library(
    name = "matrix_job",
    hdrs = ["matrix_job.h"],
)

cc_library(
    name = "lapack",
    srcs = [
        "blas.cc",
        "by_division.h",
        "lapack.cc",
        "triangular.cc",
        "triangular.h",
    ],
    hdrs = [
        "blas.h",
        "lapack.h",
    ],
    deps = [
        ":matrix_job",
        ":thread_pool",
        "@openblas",
    ],
)

cc_library(
    name = "workspace",
    srcs = ["workspace.cc"],
    hdrs = ["workspace.h"],
    deps = [":array"],
)

cc_library(
    name = "sort",
    srcs = ["sort.cc"],
    hdrs = ["sort.h"],
)

cc_library(
    name = "standalone",
    srcs = ["processor.cc"],
    hdrs = [
        "processor.h",
        "standalone.h",
    ],
    deps = [
        ":lapack",
        "//runtime/cuda",
    ],
)

STANDALONE = [
    "blas",
    "cpu_quota",
    "lapack",
    "processor",
    "sort",
    "stack",
    "standalone",
    "thread_pool",
    "triangular",
]

bitcode(
    name = "bitcode",
    srcs = [stem + ".cc" for stem in STANDALONE] + ["//runtime/cuda:%s.cc" % stem for stem in [
        "api",
        "card",
        "commands",
        "dense",
        "session",
    ]],
    hdrs = [stem + ".h" for stem in STANDALONE] + [
        "by_division.h",
        "matrix_job.h",
        "//runtime/cuda:headers",
    ],
)

# For the copy of OpenBLAS in a shared library.
bitcode(
    name = "blas_bitcode",
    srcs = [
        "blas_needs.cc",
        "serial_blas.cc",
    ],
    hdrs = [],
)

# Nothing links to it. It is here for the compiler's warnings and for the linter.
cc_library(
    name = "standalone_source",
    srcs = [
        "blas_needs.cc",
        "standalone.cc",
    ],
    linkstatic = True,
    visibility = ["//visibility:private"],
    deps = [
        ":sort",
        ":standalone",
        ":thread_pool",
    ],
)
