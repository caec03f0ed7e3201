load(":package.bzl", "installed_tree", "python_tree", "self_contained")

# What `./dev install` copies and `./dev package` packs.
installed_tree(
    name = "tree",
    files = {
        ":tangram": "bin",
        ":libtangram.so": "lib",
        "//frontends/cpp:public_headers": "include/tangram",
        "@openblas//:libopenblas.a": "lib/tangram",
        "@arm_openblas//:libopenblas-aarch64.a": "lib/tangram",
        "TangramConfig.cmake": "lib/cmake/Tangram",
        "TangramConfigVersion.cmake": "lib/cmake/Tangram",
        "tangram.pc": "lib/pkgconfig",
        "NOTICE": "share/doc/tangram",
    },
    visibility = [
        "//docs:__pkg__",
        "//tests/arm:__pkg__",
        "//tests/packaging:__pkg__",
        "//tests/shaped:__pkg__",
    ],
)

cc_library(
    name = "stand_ins",
    srcs = [
        "older_libstdcxx.cc",
        "unused_targets.cc",
    ],
    linkstatic = True,
    deps = ["//runtime/cpu:serial_blas"],
    alwayslink = True,
)

cc_binary(
    name = "tangram",
    linkopts = self_contained("../lib/tangram"),
    deps = [
        ":stand_ins",
        "//tools:command",
    ],
)

cc_binary(
    name = "libtangram.so",
    linkopts = self_contained("tangram") + [
        "-Wl,--no-undefined,-soname=libtangram.so,-znodelete",
        "-Wl,--version-script=$(location exports.lds)",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        ":stand_ins",
        "//frontends/cpp",
    ],
)

# What `./dev wheel` packs.
python_tree(
    name = "python",
    files = [
        "METADATA",
        "NOTICE",
        ":_native.abi3.so",
        "//frontends/python:sources",
        "//runtime:public_headers",
        "@arm_openblas//:libopenblas-aarch64.a",
        "@openblas//:libopenblas.a",
    ],
    visibility = [
        "//docs:__pkg__",
        "//examples:__subpackages__",
        "//tests/python:__pkg__",
    ],
)

cc_binary(
    name = "_native.abi3.so",
    linkopts = self_contained("lib") + ["-Wl,-znodelete,--version-script=$(location python.lds)"],
    linkshared = True,
    deps = [
        "python.lds",
        ":stand_ins",
        "//frontends/python:native",
    ],
)
