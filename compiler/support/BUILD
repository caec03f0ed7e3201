package(default_visibility = ["//:support_users"])

cc_library(
    name = "support",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//runtime:array",
        "@abseil",
        "@fmt",
    ],
)
