# With this folder on LD_LIBRARY_PATH, Tangram finds a GPU that is interpreted on the host.
package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

cc_library(
    name = "shared_headers",
    hdrs = [
        "memory.h",
        "stream.h",
    ],
    deps = ["@cuda//:headers"],
)

cc_binary(
    name = "libcuda.so.1",
    srcs = [
        "arithmetic.cc",
        "arithmetic.h",
        "driver.cc",
        "graph.cc",
        "graph.h",
        "grid.cc",
        "grid.h",
        "memory.cc",
        "ptx.cc",
        "ptx.h",
    ],
    linkopts = ["-Wl,-soname,libcuda.so.1"],
    linkshared = True,
    deps = [":shared_headers"],
)

cc_library(
    name = "libraries",
    srcs = [
        "dnn.cc",
        "fft.cc",
        "libraries.cc",
        "nccl.cc",
    ],
    linkstatic = True,
    deps = [
        ":shared_headers",
        "@openblas",
    ],
    alwayslink = True,
)

# Each has the functions of all. The first file that Tangram looks for, so that it finds no other.
LIBRARIES = [
    "libcublas.so.13",
    "libcudnn.so.9",
    "libcufft.so.12",
    "libcusolver.so.12",
    "libnccl.so.2",
]

[
    cc_binary(
        name = name,
        srcs = [":libcuda.so.1"],
        linkshared = True,
        deps = [":libraries"],
    )
    for name in LIBRARIES
]

filegroup(
    name = "mock_driver",
    srcs = [
        "kept.supp",
        "libcuda.so.1",
    ] + LIBRARIES,
)
