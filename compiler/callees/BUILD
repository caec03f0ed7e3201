package(default_visibility = ["//:callees_users"])

# Each file registers its callees when the program starts.
cc_library(
    name = "callees",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/ad",
        "//compiler/reference",
        "//compiler/target",
        "//runtime/cpu:fft",
        "//runtime/cpu:lapack",
        "//runtime/cpu:sort",
        "//runtime/mpi",
    ],
    alwayslink = True,
)
