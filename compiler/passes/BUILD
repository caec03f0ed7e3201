package(default_visibility = ["//:compiler_and_above"])

# From graphs to graphs.
cc_library(
    name = "simplify",
    srcs = [
        "rewrite.cc",
        "simplify.cc",
    ],
    hdrs = [
        "rewrite.h",
        "simplify.h",
    ],
    deps = [
        "//compiler/ir",
        "//compiler/reference",
    ],
)

# From graphs to fused loop nests, for any target.
cc_library(
    name = "fusion",
    srcs = [
        "expression.cc",
        "expression.h",
        "fusion.cc",
        "index.cc",
        "lower_stages.cc",
        "nest.cc",
        "prepare.cc",
        "products.cc",
        "products.h",
        "staging.cc",
        "staging.h",
    ],
    hdrs = [
        "fusion.h",
        "index.h",
        "lower_stages.h",
        "nest.h",
        "prepare.h",
    ],
    deps = [
        ":simplify",
        "//compiler/ir",
    ],
)

cc_library(
    name = "arena",
    srcs = ["arena.cc"],
    hdrs = ["arena.h"],
    deps = ["//runtime:array"],
)
