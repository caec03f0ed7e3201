package(default_visibility = ["//:frontends_users"])

cc_library(
    name = "file",
    srcs = ["file.cc"],
    hdrs = ["file.h"],
    deps = ["//compiler/support"],
)

cc_library(
    name = "graph_file",
    srcs = ["graph_file.cc"],
    hdrs = ["graph_file.h"],
    deps = [
        ":array_files",
        ":file",
        "//compiler/ir",
        "//compiler/passes",
        "//frontends/stablehlo",
        "//runtime:stack",
    ],
)

cc_library(
    name = "array_text",
    srcs = ["array_text.cc"],
    hdrs = ["array_text.h"],
    deps = ["//compiler/ir"],
)

cc_library(
    name = "array_files",
    srcs = [
        "array_files.cc",
        "npy.cc",
        "npz.cc",
        "safetensors.cc",
        "stored_array.cc",
    ],
    hdrs = [
        "array_files.h",
        "stored_array.h",
    ],
    deps = [
        ":array_text",
        ":file",
        "//compiler/ir",
        "@libzip",
        "@llvm",
    ],
)

cc_library(
    name = "library_file",
    srcs = [
        "casadi_exports.cc",
        "casadi_exports.h",
        "library_file.cc",
    ],
    hdrs = ["library_file.h"],
    deps = [
        ":file",
        "//compiler/driver",
        "//compiler/sparse",
        "//runtime:stack",
    ],
)
