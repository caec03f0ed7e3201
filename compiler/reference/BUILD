cc_library(
    name = "reference",
    srcs = ["evaluator.cc"],
    hdrs = ["evaluator.h"],
    visibility = ["//:compiler_and_above"],
    deps = ["//compiler/ir"],
)
