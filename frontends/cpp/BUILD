cc_library(
    name = "headers",
    hdrs = glob(["include/tangram/*.h"]),
    strip_include_prefix = "include",
    deps = [
        "//runtime:dtype",
        "//runtime:version",
    ],
)

filegroup(
    name = "public_headers",
    srcs = glob(["include/tangram/*.h"]) + ["//runtime:public_headers"],
    visibility = ["//package:__pkg__"],
)

cc_library(
    name = "cpp",
    srcs = [
        "arrays.cc",
        "closure.cc",
        "control.cc",
        "custom.cc",
        "executable.cc",
        "fields.cc",
        "library.cc",
        "save.cc",
        "state.h",
        "tensor.cc",
        "tracer.cc",
        "tracer.h",
        "varying.cc",
        "varying.h",
        "vmap.cc",
    ] + glob(["ops/*"]),
    implementation_deps = [
        "//compiler/ad",
        "//compiler/codegen/cpu",
        "//compiler/codegen/cuda",
        "//compiler/ir",
        "//compiler/ir:composites",
        "//compiler/passes:binding",
        "//compiler/passes:bounded_extents",
        "//compiler/passes:layouts",
        "//compiler/passes:loops",
        "//compiler/reference",
        "//frontends/files:array_files",
        "//frontends/files:array_text",
        "//frontends/files:graph_file",
        "//frontends/files:library_file",
    ],
    visibility = ["//visibility:public"],
    deps = [":headers"],
    alwayslink = True,
)
