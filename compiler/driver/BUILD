package(default_visibility = ["//:driver_users"])

cc_library(
    name = "driver",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/aot",
        "//compiler/passes",
        "//runtime/mpi",
    ],
)
