cc_binary(
    name = "loops",
    srcs = ["loops.cc"],
    deps = [
        "//:tangram",
        "@benchmark",
    ],
)
