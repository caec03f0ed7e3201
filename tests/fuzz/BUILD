cc_library(
    name = "graphs",
    testonly = True,
    srcs = [
        "graphs.cc",
        "mutator.cc",
    ],
    hdrs = ["graphs.h"],
    deps = [
        "//compiler/ad",
        "//compiler/callees",
        "//frontends/files:graph_file",
    ],
    alwayslink = True,
)

# As tests, they replay their seeds, among which is each input that ever failed. `./dev fuzz` searches.
[
    cc_test(
        name = name + "_fuzzer",
        srcs = [name + "_fuzzer.cc"],
        args = [
            "-runs=0",
            "-timeout=60",
            "tests/fuzz/seeds/" + name,
        ],
        data = glob(["seeds/%s/*" % name]),
        linkopts = ["-fsanitize=fuzzer"],
        deps = deps,
    )
    for name, deps in {
        "arrays": ["//frontends/files:array_files"],
        "einsum": ["//:tangram"],
        "graph": [":graphs"],
        "literal": ["//frontends/files:array_text"],
        "stablehlo": [":graphs"],
    }.items()
]
