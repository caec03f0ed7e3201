cc_library(
    name = "stablehlo",
    srcs = [
        "control_ops.cc",
        "indexing_ops.cc",
        "matrix_ops.cc",
        "ops.cc",
        "ops.h",
        "reader.cc",
        "reduction_ops.cc",
        "regions.cc",
        "regions.h",
        "syntax.cc",
        "syntax.h",
    ],
    hdrs = ["reader.h"],
    visibility = ["//:frontends_and_above"],
    deps = [
        "//compiler/ir",
        "//compiler/ir:composites",
        "//compiler/passes:loops",
        "@mlir",
    ],
)
