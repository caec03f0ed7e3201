package(default_visibility = ["//:runtime_users"])

exports_files(glob(["**/*.cc"]))

filegroup(
    name = "headers",
    srcs = glob(["**/*.h"]),
)

cc_library(
    name = "thread_pool",
    srcs = [
        "cpu_quota.cc",
        "instructions.h",
        "thread_pool.cc",
    ],
    hdrs = [
        "cpu_quota.h",
        "thread_pool.h",
    ],
    deps = [
        "//runtime:stack",
        "//runtime/mpi",
    ],
)

cc_library(
    name = "processor",
    srcs = ["processor.cc"],
    hdrs = ["processor.h"],
)

cc_library(
    name = "lapack",
    srcs = [
        "blas.cc",
        "by_division.h",
        "cholesky.cc",
        "cholesky.h",
        "lapack.cc",
        "lapack_batch.h",
        "lapack_routines.cc",
        "lapack_routines.h",
        "large_lu.cc",
        "large_lu.h",
        "large_svd.cc",
        "large_svd.h",
        "real_blas.h",
        "tall_qr.cc",
        "tall_qr.h",
        "tiled_order.h",
        "triangular.cc",
        "triangular.h",
    ],
    hdrs = [
        "blas.h",
        "lapack.h",
    ],
    deps = [
        ":thread_pool",
        "//runtime:calls",
        "@openblas",
    ],
)

cc_library(
    name = "sort",
    srcs = ["sort.cc"],
    hdrs = ["sort.h"],
    deps = [":thread_pool"],
)

cc_library(
    name = "fft",
    srcs = glob(["fft/*.cc"]),
    hdrs = glob(["fft/*.h"]),
    deps = [
        ":thread_pool",
        "//runtime:calls",
    ],
)

cc_library(
    name = "serial_blas",
    srcs = ["serial_blas.cc"],
    linkopts = ["-Wl,--wrap=blas_thread_init,--wrap=openblas_num_threads_env"],
    linkstatic = True,
    visibility = ["//package:__pkg__"],
    alwayslink = True,
)
