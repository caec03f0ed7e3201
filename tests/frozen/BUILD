cc_binary(
    name = "freeze",
    srcs = [
        "freeze.cc",
        "twice.h",
    ],
    deps = ["//:tangram"],
)

cc_test(
    name = "frozen_test",
    srcs = [
        "frozen_test.cc",
        "twice.h",
    ],
    data = glob(["v*/*"]),
    deps = [
        "//compiler/composites",
        "//compiler/ir",
        "//tests/support",
    ],
)
