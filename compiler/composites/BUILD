package(default_visibility = ["//:composites_users"])

cc_library(
    name = "composites",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = ["//compiler/ir"],
)
