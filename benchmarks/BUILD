exports_files(["python/op_db.py"])

filegroup(
    name = "peers",
    srcs = glob(["peers/*.py"]),
    visibility = [
        "//tests/arm:__pkg__",
        "//tests/gpu:__pkg__",
    ],
)

# What each needs beside Tangram.
PROGRAMS = {
    "calls": ["@benchmark"],
    "ceres": [
        "//examples:models",
        "@benchmark",
        "@ceres",
    ],
    "compile_time": ["@benchmark"],
    "hierarchical": [
        "//examples:models",
        "@benchmark",
    ],
    "ipopt_graphs": ["@ipopt"],
    "loops": ["@benchmark"],
    "mesh": ["@benchmark"],
    "nist": [],
    "ode": ["@benchmark"],
    "ranks": ["//examples:models"],
    "transformer": ["//examples:models"],
}

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        deps = ["//:tangram"] + deps,
    )
    for name, deps in PROGRAMS.items()
]
