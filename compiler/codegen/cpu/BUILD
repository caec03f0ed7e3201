package(default_visibility = ["//:codegen_users"])

cc_library(
    name = "cpu",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/codegen",
        "//runtime:workspace",
        "//runtime/cpu:lapack",
    ],
)
