exports_files(["run_page.sh"])

filegroup(
    name = "files",
    srcs = [
        "prelude.h",
        "run_page.py",
    ],
    visibility = ["//docs:__pkg__"],
)
