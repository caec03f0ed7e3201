cc_library(
    name = "headers",
    hdrs = glob(["include/tangram/*.h"]),
    strip_include_prefix = "include",
    visibility = ["//tests:__pkg__"],
    deps = ["//runtime:dtype"],
)

cc_library(
    name = "cpp",
    srcs = [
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
        "//frontends/files:array_text",
        "//frontends/files:graph_file",
        "//frontends/files:library_file",
    ],
    visibility = ["//visibility:public"],
    deps = [":headers"],
    alwayslink = True,
)

cc_binary(
    name = "libtangram.so",
    linkopts = ["-Wl,--no-undefined"],
    linkshared = True,
    visibility = ["//tests:__pkg__"],
    deps = [":cpp"],
)
