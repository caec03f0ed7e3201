package(default_visibility = ["//:aot_users"])

cc_library(
    name = "aot",
    srcs = glob(["*.cc"]) + [
        "//runtime:bitcode",
        "//runtime:blas_bitcode",
    ],
    hdrs = glob(["**/*.h"]),
    deps = [
        "//compiler/codegen/cpu",
        "//compiler/codegen/cuda",
        "//runtime:standalone",
        "@lld",
        "@openblas",
    ],
)
