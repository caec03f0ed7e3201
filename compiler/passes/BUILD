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

cc_library(
    name = "loops",
    srcs = [
        "bound_loops.cc",
        "hoist_invariants.cc",
        "merge_scans.cc",
        "raise_loops.cc",
    ],
    hdrs = ["loops.h"],
    deps = [":simplify"],
)

cc_library(
    name = "binding",
    srcs = ["binding.cc"],
    hdrs = ["binding.h"],
    deps = [":simplify"],
)

cc_library(
    name = "bounded_extents",
    srcs = ["bounded_extents.cc"],
    hdrs = ["bounded_extents.h"],
    deps = [
        ":simplify",
        "//compiler/ir:composites",
    ],
)

cc_library(
    name = "layouts",
    srcs = ["layouts.cc"],
    hdrs = ["layouts.h"],
    deps = [":simplify"],
)

cc_library(
    name = "lowerings",
    srcs = [
        "complex_math.cc",
        "complex_math.h",
        "contraction_order.cc",
        "expand_ops.cc",
        "lower_einsums.cc",
        "scale_products.cc",
        "split_complex.cc",
        "widen_halves.cc",
    ],
    hdrs = [
        "contraction_order.h",
        "lowerings.h",
    ],
    deps = [
        ":arena",
        ":simplify",
        "//compiler/ir:composites",
    ],
)

# From graphs to fused loop nests, for any target.
cc_library(
    name = "fusion",
    srcs = [
        "carries.cc",
        "carries.h",
        "expression.cc",
        "expression.h",
        "fusion.cc",
        "in_place.cc",
        "index.cc",
        "loop_products.cc",
        "loop_products.h",
        "lower_stages.cc",
        "nest.cc",
        "prepare.cc",
        "products.cc",
        "recompute.cc",
        "scatters.cc",
        "scatters.h",
        "small_matrices.cc",
        "small_matrices.h",
        "staging.cc",
        "staging.h",
    ],
    hdrs = [
        "fusion.h",
        "in_place.h",
        "index.h",
        "lower_stages.h",
        "nest.h",
        "prepare.h",
        "products.h",
        "recompute.h",
    ],
    deps = [
        ":arena",
        ":loops",
        ":lowerings",
        ":simplify",
        "//compiler/ir",
        "//compiler/ir:composites",
    ],
)

cc_library(
    name = "arena",
    srcs = ["arena.cc"],
    hdrs = ["arena.h"],
    deps = [
        "//compiler/ir:status",
        "//runtime:array",
    ],
)
