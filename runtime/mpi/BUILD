package(default_visibility = ["//:runtime_users"])

exports_files(glob(["*.cc"]))

filegroup(
    name = "headers",
    srcs = glob(["*.h"]),
)

cc_library(
    name = "mpi",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
)
