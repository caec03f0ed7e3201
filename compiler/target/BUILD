package(default_visibility = ["//:target_users"])

cc_library(
    name = "target",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/ir",
        "//runtime/cpu:processor",
        "//runtime/cpu:thread_pool",
        "//runtime/cuda",
        "@llvm",
    ],
)
