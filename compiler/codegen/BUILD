# What every target shares.
cc_library(
    name = "codegen",
    srcs = [
        "code.cc",
        "elementary.cc",
        "elementwise.cc",
        "nodes.cc",
        "polynomial.cc",
        "polynomial.h",
        "special.cc",
        "special.h",
        "transcendental.cc",
        "transcendental.h",
    ],
    hdrs = [
        "code.h",
        "code_builder.h",
        "elementwise.h",
        "nodes.h",
    ],
    visibility = ["//compiler/codegen:__subpackages__"],
    deps = [
        "//compiler/ir:shape_rules",
        "//compiler/passes:fusion",
        "@mlir",
    ],
)

cc_library(
    name = "to_llvm",
    srcs = ["to_llvm.cc"],
    hdrs = ["to_llvm.h"],
    visibility = ["//compiler:__subpackages__"],
    deps = [
        ":codegen",
        "//compiler/ir:status",
        "@llvm",
        "@mlir",
    ],
)

cc_library(
    name = "executable",
    srcs = [
        "executable.cc",
        "steps.cc",
    ],
    hdrs = [
        "executable.h",
        "steps.h",
    ],
    visibility = ["//:compiler_and_above"],
    deps = [
        "//compiler/ir",
        "//compiler/ir:checks",
        "//compiler/passes:fusion",
        "//runtime:matrix_job",
    ],
)
