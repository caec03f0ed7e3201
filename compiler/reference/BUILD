package(default_visibility = ["//:reference_users"])

cc_library(
    name = "reference",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = ["//compiler/ir"],
)
