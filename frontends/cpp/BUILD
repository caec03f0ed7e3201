cc_library(
    name = "headers",
    hdrs = glob(["include/tangram/*.h"]),
    strip_include_prefix = "include",
    deps = [
        "//runtime:public",
    ],
)

filegroup(
    name = "public_headers",
    srcs = glob(["include/tangram/*.h"]) + ["//runtime:public_headers"],
    visibility = ["//package:__pkg__"],
)

cc_library(
    name = "cpp",
    srcs = glob([
        "*.cc",
        "*.h",
        "*/*",
    ]),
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
