package(default_visibility = ["//:passes_users"])

cc_library(
    name = "passes",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/composites",
        "//compiler/reference",
        "//compiler/target",
    ],
)
