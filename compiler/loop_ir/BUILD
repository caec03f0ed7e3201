package(default_visibility = ["//:loop_ir_users"])

cc_library(
    name = "loop_ir",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/composites",
        "//compiler/target",
    ],
)
