load("@toolchain//:env.bzl", "ENV")

[
    cc_test(
        name = name,
        srcs = [name + ".cc"],
        deps = ["//tests/support"],
    )
    for name in [
        "rules_test",
        "shaped_test",
        "special_test",
    ]
]

[
    sh_test(
        name = "mistakes_%s_test" % name,
        srcs = ["mistakes.sh"],
        args = [
            compiler,
            "$(rootpath //package:tree)",
            "$(rootpath mistakes.txt)",
        ],
        data = [
            "mistakes.txt",
            "//package:tree",
        ],
        tags = ["installed"],
    )
    for name, compiler in {
        "clang": ENV + "/bin/clang++",
        "gcc": "g++",
    }.items()
]
