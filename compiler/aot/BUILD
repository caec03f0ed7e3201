load("@toolchain//:env.bzl", "ARM_ENV")

package(default_visibility = ["//:aot_users"])

cc_library(
    name = "aot",
    srcs = glob(["*.cc"]) + [
        "//runtime:bitcode",
        "//runtime:bitcode_aarch64",
        "//runtime:blas_bitcode",
        "//runtime:blas_bitcode_aarch64",
    ],
    hdrs = glob(["**/*.h"]),
    # From the toolchain's lib/, since ./dev keeps its environments side by side.
    local_defines = ["TANGRAM_ARM_OPENBLAS='\"../../%s/lib/libopenblas.a\"'" % ARM_ENV.rpartition("/")[2]],
    deps = [
        "//compiler/codegen/cpu",
        "//compiler/codegen/cuda",
        "//runtime:standalone",
        "@lld",
        "@openblas",
    ],
)
