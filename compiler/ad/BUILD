cc_library(
    name = "ad",
    srcs = [
        "cotangent.cc",
        "derive.cc",
        "linearity.cc",
        "linearize.cc",
        "rules.cc",
        "tangent.cc",
        "transpose.cc",
    ] + glob(["rules/*.cc"]),
    hdrs = [
        "cotangent.h",
        "derive.h",
        "linearity.h",
        "linearize.h",
        "rules.h",
        "tangent.h",
        "transpose.h",
    ],
    visibility = ["//:compiler_and_above"],
    deps = [
        "//compiler/ir",
        "//compiler/ir:composites",
    ],
)
