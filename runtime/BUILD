load("//bazel:bitcode.bzl", "bitcode")

# What compiled code needs at run time. No LLVM, MLIR, Abseil or fmt.

package(default_visibility = ["//:runtime_users"])

cc_library(
    name = "public",
    hdrs = [":public_headers"],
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
    deps = [":public"],
)

cc_library(
    name = "stack",
    srcs = ["stack.cc"],
    hdrs = ["stack.h"],
)

cc_library(
    name = "workspace",
    srcs = ["workspace.cc"],
    hdrs = ["workspace.h"],
    deps = [":array"],
)

# What generated code hands to the functions that it calls.
cc_library(
    name = "calls",
    hdrs = [
        "call.h",
        "fft_job.h",
        "frames.h",
        "matrix_job.h",
    ],
    deps = [":public"],
)

exports_files([
    "include/tangram/frame.h",
    "matrix_job.h",
])

cc_library(
    name = "standalone",
    hdrs = ["standalone.h"],
    deps = [
        ":calls",
        "//runtime/cuda",
    ],
)

# What a compiled library may take along.
bitcode(
    name = "bitcode",
    srcs = [
        "stack.cc",
        "standalone.cc",
    ] + ["//runtime/cpu:%s.cc" % stem for stem in [
        "blas",
        "cholesky",
        "cpu_quota",
        "fft/fft_128",
        "fft/fft_256",
        "lapack",
        "lapack_routines",
        "large_lu",
        "large_svd",
        "processor",
        "sort",
        "tall_qr",
        "thread_pool",
        "triangular",
    ]] + ["//runtime/cuda:%s.cc" % stem for stem in [
        "api",
        "collectives",
        "commands",
        "conditions",
        "convolution",
        "dense",
        "device",
        "fft",
        "replays",
        "session",
        "shared_memory",
    ]] + ["//runtime/mpi:%s.cc" % stem for stem in [
        "collectives",
        "library",
        "world",
    ]],
    hdrs = glob(["*.h"]) + [
        ":public_headers",
        "//runtime/cpu:headers",
        "//runtime/cuda:headers",
        "//runtime/mpi:headers",
    ],
)

# For the copy of OpenBLAS in a shared library.
bitcode(
    name = "blas_bitcode",
    srcs = [
        "//runtime/cpu:blas_needs.cc",
        "//runtime/cpu:serial_blas.cc",
    ],
    hdrs = [],
)

# Nothing links to it. It is here for the compiler's warnings and for the linter.
cc_library(
    name = "standalone_source",
    srcs = [
        "standalone.cc",
        "//runtime/cpu:blas_needs.cc",
    ],
    linkstatic = True,
    visibility = ["//visibility:private"],
    deps = [
        ":standalone",
        "//runtime/cpu:lapack",
        "//runtime/cpu:processor",
        "//runtime/mpi",
    ],
)
