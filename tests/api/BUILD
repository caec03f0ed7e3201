package(default_visibility = ["//tests/gpu:__pkg__"])

DATA = {
    "shapes_test.cc": ["//tools:tangram"],
    "types_test.cc": ["//docs:types.md"],
}

# Beside the public API.
DEPS = {
    "array_files_test.cc": [
        "//frontends/files:array_files",
        "//frontends/files:array_text",
    ],
    "ceres_test.cc": ["@ceres"],
    "einsum_test.cc": ["//compiler/passes"],
    "guest_test.cc": ["@openblas"],
    "ipopt_test.cc": ["@ipopt"],
    "neighbours_test.cc": [
        "@fmt",
        "@neighbours",
    ],
    "ops_test.cc": ["//compiler/ir"],
    "tall_matrices_test.cc": ["//runtime/cpu:lapack"],
}

[
    cc_test(
        name = source.removesuffix(".cc"),
        timeout = "long",
        srcs = [source],
        data = DATA.get(source, []),
        deps = ["//tests/support"] + DEPS.get(source, []),
    )
    for source in glob(["*_test.cc"])
]

# Once more, with what they capture as constants.
[
    sh_test(
        name = name + "_with_constants_test",
        timeout = "long",
        srcs = [name + "_test"],
        env = {"TANGRAM_CAPTURE_BYTES": "1048576"},
    )
    for name in [
        "control",
        "index_errors",
        "indexing",
        "masks",
        "numerics",
    ]
]
