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
        "//compiler/codegen:executable",
        "//compiler/codegen:to_llvm",
        "//compiler/ir",
        "//compiler/passes:arena",
        "//compiler/passes:fusion",
        "//runtime:lapack",
        "//runtime:thread_pool",
        "@llvm",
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
        "//compiler/ir:host",
        "//runtime:sort",
        "//runtime:stack",
        "//runtime:workspace",
    ],
)
