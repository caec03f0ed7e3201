exports_files(["rosenbrock.mlir"])

cc_binary(
    name = "digits",
    srcs = ["digits.cc"],
    args = ["$(rootpath data/digits.csv)"],
    data = ["data/digits.csv"],
    deps = ["//:tangram"],
)

# The program fails if it does not reach its accuracy.
sh_test(
    name = "digits_test",
    size = "small",
    srcs = [":digits"],
    args = ["$(rootpath data/digits.csv)"],
    data = ["data/digits.csv"],
)

cc_binary(
    name = "fashion",
    srcs = ["fashion.cc"],
    deps = [
        "//:tangram",
        "@zlib",
    ],
)
