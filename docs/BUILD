load("@toolchain//:env.bzl", "PYTHON_ENV", "TEST_ENV")

exports_files([
    "dialect.md",
    "types.md",
])

# Each page's snippets. Those of install.md build Tangram, so `./dev test-install` runs them.
[
    sh_test(
        name = page.removesuffix(".md") + "_test",
        srcs = ["//tests/manual:run_page.sh"],
        args = [
            "$(rootpath //package:tree)",
            "$(rootpath %s)" % page,
        ],
        data = [
            page,
            "//examples:files",
            "//package:python",
            "//package:tree",
            "//tests/gpu/mock_driver",
            "//tests/manual:files",
        ],
        env = {
            "TANGRAM_PYTHON_ENV": PYTHON_ENV,
            "TANGRAM_TEST_ENV": TEST_ENV,
        },
        tags = ["installed"],
    )
    for page in glob(
        ["*.md"],
        exclude = ["install.md"],
    )
]
