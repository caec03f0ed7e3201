package(default_testonly = True)

cc_library(
    name = "table",
    hdrs = ["table.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support"],
)

[
    cc_test(
        name = source.removesuffix(".cc"),
        timeout = "long",
        srcs = [source],
        data = ["expected.txt"],
        deps = [":table"],
    )
    for source in glob(["*_test.cc"])
]
