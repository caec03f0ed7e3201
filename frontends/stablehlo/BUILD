package(default_visibility = ["//:frontends_users"])

cc_library(
    name = "stablehlo",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/ad",
        "//compiler/callees",
        "//compiler/passes",
        "@mlir",
    ],
)
