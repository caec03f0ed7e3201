package(default_visibility = ["//:frontends_users"])

cc_library(
    name = "native",
    srcs = glob([
        "native/*.cc",
        "native/*.h",
    ]),
    linkstatic = True,
    deps = [
        "//compiler/ad",
        "//compiler/callees",
        "//compiler/driver",
        "//compiler/sparse",
        "//frontends/files:array_files",
        "//frontends/files:graph_file",
        "//frontends/files:library_file",
        "@python",
    ],
    alwayslink = True,
)

filegroup(
    name = "sources",
    srcs = glob(
        ["tangram/**"],
        exclude = ["**/__pycache__/**"],
    ),
)
