cc_library(
    name = "library",
    srcs = [
        "exports.cc",
        "exports.h",
        "interface.cc",
        "interface.h",
        "library.cc",
        "linking.cc",
        "linking.h",
        "processor.cc",
        "processor.h",
        "//runtime:bitcode",
    ],
    hdrs = ["library.h"],
    visibility = ["//:frontends_and_above"],
    deps = [
        "//compiler/codegen/cpu:generation",
        "//compiler/ir",
        "//runtime:standalone",
        "@lld",
        "@llvm",
    ],
)
