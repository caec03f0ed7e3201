load("//bazel:mlir.bzl", "tblgen_file", "tblgen_library")

package(default_visibility = ["//:ir_users"])

TD_FILES = glob(["*.td"])

tblgen_library(
    name = "ods",
    src = "ops.td",
    outs = {
        "attributes.cc.inc": "-gen-attrdef-defs -attrdefs-dialect=tg",
        "attributes.h.inc": "-gen-attrdef-decls -attrdefs-dialect=tg",
        "dialect.cc.inc": "-gen-dialect-defs",
        "dialect.h.inc": "-gen-dialect-decls",
        "ops.cc.inc": "-gen-op-defs",
        "ops.h.inc": "-gen-op-decls",
    },
    td_deps = TD_FILES,
)

cc_binary(
    name = "op_table_generator",
    srcs = ["op_table_generator.cc"],
    deps = ["@llvm_tablegen"],
)

tblgen_file(
    name = "op_table",
    src = "ops.td",
    out = "op_table.inc",
    generator = ":op_table_generator",
    td_deps = TD_FILES,
)

tblgen_file(
    name = "op_manual",
    src = "ops.td",
    out = "ops.md",
    flags = "--manual",
    generator = ":op_table_generator",
    td_deps = TD_FILES,
)

# Of the headers, only constants.h, dialect.h, migration.h and reading.h include MLIR.
cc_library(
    name = "ir",
    srcs = glob(
        ["*.cc"],
        exclude = ["op_table_generator.cc"],
    ),
    hdrs = glob(["*.h"]),
    textual_hdrs = ["op_table.inc"],
    deps = [
        ":ods",
        "//compiler/support",
        "//runtime:stack",
        "@mlir",
    ],
)
