cc_library(
    name = "stablehlo",
    srcs = [
        "ops.cc",
        "ops.h",
        "reader.cc",
        "syntax.cc",
        "syntax.h",
    ],
    hdrs = ["reader.h"],
    visibility = ["//:frontends_and_above"],
    deps = [
        "//compiler/ir",
        "@mlir",
    ],
)
