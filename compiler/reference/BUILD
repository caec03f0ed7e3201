cc_library(
    name = "reference",
    srcs = [
        "evaluator.cc",
        "functions.cc",
        "matrices.cc",
        "matrices.h",
        "nans.cc",
        "nans.h",
        "scalar.cc",
        "scalar.h",
    ],
    hdrs = ["evaluator.h"],
    visibility = ["//:compiler_and_above"],
    deps = [
        "//compiler/ir",
        "//compiler/ir:checks",
    ],
)
