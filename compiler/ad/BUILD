package(default_visibility = ["//:ad_users"])

cc_library(
    name = "ad",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = ["//compiler/composites"],
)
