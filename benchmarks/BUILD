exports_files(["python/op_db.py"])

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        deps = [
            "//:tangram",
            "@benchmark",
        ],
    )
    for name in [
        "calls",
        "compile_time",
        "loops",
        "mesh",
        "ode",
    ]
]

cc_binary(
    name = "nist",
    srcs = ["nist.cc"],
    deps = ["//:tangram"],
)
