cc_library(
    name = "tool",
    srcs = [
        "evals.h",
        "gmm.cc",
        "json.cc",
        "lstm.cc",
        "nested.cc",
        "protocol.cc",
        "runner.cc",
        "runner.h",
        "small.cc",
        "vision.cc",
    ],
    hdrs = [
        "json.h",
        "protocol.h",
    ],
    deps = [
        "//:tangram",
        "@llvm",
    ],
)

cc_binary(
    name = "gradbench",
    srcs = ["main.cc"],
    deps = [":tool"],
)

cc_test(
    name = "gradbench_test",
    size = "small",
    srcs = ["gradbench_test.cc"],
    deps = [
        ":tool",
        "//:tangram",
        "@gtest",
        "@llvm",
    ],
)
