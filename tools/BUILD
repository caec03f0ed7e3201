cc_binary(
    name = "tangram",
    visibility = ["//visibility:public"],
    deps = [":command"],
)

cc_library(
    name = "command",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//package:__pkg__"],
    deps = [
        "//compiler/ad",
        "//compiler/callees",
        "//compiler/driver",
        "//compiler/sparse",
        "//frontends/files:array_files",
        "//frontends/files:array_text",
        "//frontends/files:file",
        "//frontends/files:graph_file",
        "//frontends/files:library_file",
        "//frontends/stablehlo",
        "//runtime:stack",
        "@mlir",
    ],
)
