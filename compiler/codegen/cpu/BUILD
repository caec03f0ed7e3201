cc_library(
    name = "generation",
    srcs = [
        "blocking.cc",
        "emit_product.cc",
        "emit_product.h",
        "emit_program.cc",
        "emit_routine.cc",
        "machine_code.cc",
        "plan.cc",
        "print_plan.cc",
        "profile.cc",
        "routine.cc",
        "tiling.cc",
        "to_llvm.cc",
        "to_llvm.h",
    ],
    hdrs = [
        "blocking.h",
        "emit_program.h",
        "emit_routine.h",
        "machine_code.h",
        "plan.h",
        "profile.h",
        "routine.h",
        "tiling.h",
    ],
    visibility = ["//compiler/library:__pkg__"],
    deps = [
        "//compiler/codegen",
        "//compiler/ir",
        "//compiler/passes:arena",
        "//compiler/passes:fusion",
        "//runtime:lapack",
        "//runtime:thread_pool",
        "@llvm",
        "@mlir",
    ],
)

# Compiles for this process.
cc_library(
    name = "cpu",
    srcs = [
        "code_cache.cc",
        "code_cache.h",
        "executable.cc",
        "native.cc",
        "native.h",
    ],
    hdrs = ["executable.h"],
    visibility = ["//:frontends_and_above"],
    deps = [
        ":generation",
        "//runtime:sort",
        "//runtime:workspace",
    ],
)
