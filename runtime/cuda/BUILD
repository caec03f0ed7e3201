load("//bazel:bitcode.bzl", "bitcode")

package(default_visibility = [
    "//:compiler_and_above",
    "//runtime:__subpackages__",
])

exports_files(glob(["*.cc"]))

filegroup(
    name = "headers",
    srcs = glob(["*.h"]),
)

cc_library(
    name = "cuda",
    srcs = glob(["*.cc"]),
    hdrs = [":headers"],
    deps = ["//runtime:matrix_job"],
)

bitcode(
    name = "device_bitcode",
    srcs = glob(["device/*.cc"]),
    hdrs = glob(["device/*.h"]) + [
        "matrix_scratch.h",
        "//runtime:matrix_job.h",
    ],
    libdevice = ["__nv_" + name + suffix for name in [
        "cos",
        "fmod",
        "sin",
        "tan",
    ] for suffix in [
        "",
        "f",
    ]],
)

# Nothing links to it. It is here for the compiler's warnings and for the linter.
cc_library(
    name = "device_source",
    srcs = glob(["device/*"]),
    linkstatic = True,
    visibility = ["//visibility:private"],
    deps = [":cuda"],
)
