cc_library(
    name = "headers",
    hdrs = glob(
        ["include/tangram/*.h"],
        exclude = ["include/tangram/gpu.h"],
    ),
    strip_include_prefix = "include",
    deps = [
        "//runtime:public",
    ],
)

cc_library(
    name = "gpu_h",
    hdrs = ["include/tangram/gpu.h"],
    strip_include_prefix = "include",
    deps = [":headers"],
)

cc_library(
    name = "hack",
    srcs = [
        "gpu.cc",
        "state.h",
    ],
    implementation_deps = ["//compiler/driver"],
    visibility = ["//visibility:public"],
    deps = [
        ":cpp",
        ":gpu_h",
    ],
    alwayslink = True,
)

filegroup(
    name = "public_headers",
    srcs = glob(["include/tangram/*.h"]) + ["//runtime:public_headers"],
    visibility = ["//package:__pkg__"],
)

cc_library(
    name = "cpp",
    srcs = glob(
        [
            "*.cc",
            "*.h",
            "*/*",
        ],
        exclude = ["gpu.cc"],
    ),
    implementation_deps = [
        "//compiler/ad",
        "//compiler/callees",
        "//compiler/driver",
        "//compiler/sparse",
        "//frontends/files:array_files",
        "//frontends/files:array_text",
        "//frontends/files:graph_file",
        "//frontends/files:library_file",
        "//runtime:stack",
        "//runtime/mpi",
    ],
    visibility = ["//visibility:public"],
    deps = [":headers"],
    alwayslink = True,
)
