cc_binary(
    name = "freeze",
    srcs = [
        "freeze.cc",
        "twice.h",
    ],
    deps = ["//:tangram"],
)

filegroup(
    name = "graphs",
    srcs = glob(["v*/*"]),
    visibility = ["//tests/arm:__pkg__"],
)

cc_test(
    name = "frozen_test",
    srcs = [
        "frozen_test.cc",
        "twice.h",
    ],
    data = [":graphs"],
    deps = [
        "//compiler/composites",
        "//compiler/ir",
        "//tests/support",
    ],
)
