package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

# For tests of the public API.
cc_library(
    name = "support",
    srcs = ["support.cc"],
    hdrs = [
        "support.h",
        "target.h",
    ],
    deps = [
        "//:tangram",
        "@gtest",
    ],
)

cc_library(
    name = "random_support",
    srcs = ["random_support.cc"],
    hdrs = [
        "random_support.h",
        "target.h",
    ],
    deps = [
        ":emulator",
        "//compiler/callees",
        "//compiler/driver",
        "@gtest",
    ],
)

cc_library(
    name = "emulator",
    srcs = ["emulator.cc"],
    hdrs = ["emulator.h"],
    deps = [
        "@fmt",
        "@gtest",
    ],
)
