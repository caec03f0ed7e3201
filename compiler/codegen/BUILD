# What every target shares.
cc_library(
    name = "codegen",
    srcs = [
        "code.cc",
        "elementwise.cc",
        "polynomial.cc",
        "polynomial.h",
        "transcendental.cc",
        "transcendental.h",
    ],
    hdrs = [
        "code.h",
        "elementwise.h",
    ],
    visibility = ["//compiler/codegen:__subpackages__"],
    deps = [
        "//compiler/ir:shape_rules",
        "@mlir",
    ],
)
