package(default_visibility = ["//:codegen_users"])

# What every target shares.
cc_library(
    name = "codegen",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/loop_ir",
        "//runtime:calls",
        "@llvm",
        "@mlir",
    ],
)
