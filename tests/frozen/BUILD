cc_binary(
    name = "freeze",
    srcs = ["freeze.cc"],
    deps = ["//:tangram"],
)

cc_test(
    name = "frozen_test",
    srcs = ["frozen_test.cc"],
    data = glob(["v*/*"]),
    deps = [
        "//compiler/ir:shape_rules",
        "//tests:support",
    ],
)
