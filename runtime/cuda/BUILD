load("//bazel:bitcode.bzl", "bitcode")

package(default_visibility = ["//:runtime_users"])

exports_files(glob(["*.cc"]))

filegroup(
    name = "headers",
    srcs = glob(["*.h"]),
)

cc_library(
    name = "cuda",
    srcs = glob(["*.cc"]),
    hdrs = [":headers"],
    deps = [
        "//runtime:calls",
        "//runtime/mpi",
    ],
)

bitcode(
    name = "device_bitcode",
    srcs = glob(["kernels/*.cc"]),
    hdrs = glob(["kernels/*.h"]) + [
        "matrix_scratch.h",
        "sort_job.h",
        "//runtime:matrix_job.h",
    ],
    libdevice = [
        "__nv_cos",
        "__nv_cosf",
        "__nv_fmod",
        "__nv_fmodf",
        "__nv_sin",
        "__nv_sinf",
        "__nv_tan",
    ],
)

# Nothing links to it. It is here for the compiler's warnings and for the linter.
cc_library(
    name = "device_source",
    srcs = glob(["kernels/*"]),
    linkstatic = True,
    visibility = ["//visibility:private"],
    deps = [":cuda"],
)
