package(default_visibility = ["//:sparse_users"])

cc_library(
    name = "sparse",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//compiler/ad",
        "//compiler/passes",
    ],
)
