package(default_testonly = True)

[
    cc_test(
        name = source.removesuffix(".cc"),
        timeout = "long",
        srcs = [source],
        data = ["expected.txt"],
        deps = [
            "//tests/special:table",
            "//tests/support",
        ],
    )
    for source in glob(["*_test.cc"])
]
