# What every target shares.
cc_library(
    name = "codegen",
    srcs = [
        "code.cc",
        "elementary.cc",
        "elementwise.cc",
        "polynomial.cc",
        "polynomial.h",
        "special.cc",
        "special.h",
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
