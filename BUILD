exports_files([".clang-tidy"])

# What a program in this checkout depends on to use Tangram.
alias(
    name = "tangram",
    actual = "//frontends/cpp",
    visibility = ["//visibility:public"],
)

# Dependencies point one way: tools -> frontends -> compiler -> runtime.
package_group(
    name = "tools_and_above",
    packages = [
        "//package/...",
        "//tests/...",
        "//tools/...",
    ],
)

package_group(
    name = "frontends_and_above",
    includes = [":tools_and_above"],
    packages = ["//frontends/..."],
)

package_group(
    name = "compiler_and_above",
    includes = [":frontends_and_above"],
    packages = ["//compiler/..."],
)
