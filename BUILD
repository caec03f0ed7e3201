load("//bazel:layers.bzl", "layer_groups")

exports_files([".clang-tidy"])

# What a program in this checkout depends on to use Tangram.
alias(
    name = "tangram",
    actual = "//frontends/cpp",
    visibility = ["//visibility:public"],
)

layer_groups()
