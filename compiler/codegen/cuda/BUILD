package(default_visibility = ["//:codegen_users"])

cc_library(
    name = "cuda",
    srcs = glob(["*.cc"]) + ["//runtime/cuda:device_bitcode"],
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/codegen",
        "//runtime/cuda",
    ],
)
