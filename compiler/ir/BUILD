load("//bazel:mlir.bzl", "tblgen_file", "tblgen_library")

package(default_visibility = ["//:compiler_and_above"])

FAMILIES = [
    "control.td",
    "elementwise.td",
    "indexing.td",
    "matrix.td",
    "reduction.td",
    "structure.td",
    "checks.td",
]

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
    td_deps = FAMILIES + ["base.td"],
)

tblgen_file(
    name = "ods_manual",
    src = "ops.td",
    out = "ops.md",
    flags = "-gen-op-doc",
    td_deps = FAMILIES + ["base.td"],
)

# The list of ops, for code that does not include MLIR.
genrule(
    name = "op_table",
    srcs = FAMILIES,
    outs = ["op_table.inc"],
    cmd = r"""sed -nE 's/^def Tg_(\w+)Op : Tg_(\w+)Op<("\w+"), Tg_(\w+).*/TANGRAM_OP(\1, \3, \2, \4)/p' $(SRCS) >$@""",
)

cc_library(
    name = "status",
    hdrs = ["status.h"],
    deps = [
        "@abseil",
        "@fmt",
    ],
)

cc_library(
    name = "host",
    srcs = ["host.cc"],
    hdrs = ["host.h"],
    deps = [":status"],
)

cc_library(
    name = "nesting",
    srcs = ["nesting.cc"],
    hdrs = ["nesting.h"],
    deps = [":status"],
)

cc_library(
    name = "shape_rules",
    srcs = [
        "control_rules.cc",
        "extent.cc",
        "matrix_rules.cc",
        "op_spec.cc",
        "shape_rules.cc",
        "type.cc",
    ],
    hdrs = [
        "control_rules.h",
        "extent.h",
        "matrix_rules.h",
        "op_spec.h",
        "shape_rules.h",
        "type.h",
    ],
    textual_hdrs = ["op_table.inc"],
    deps = [
        ":status",
        "//runtime:array",
    ],
)

# Of the headers, only dialect.h and reading.h include MLIR.
cc_library(
    name = "ir",
    srcs = [
        "builder.cc",
        "bytecode.cc",
        "constants.cc",
        "constants.h",
        "control.cc",
        "dialect.cc",
        "effects.cc",
        "flow.cc",
        "graph.cc",
        "reading.cc",
        "saved_form.cc",
        "scaling.cc",
        "vocabulary.cc",
    ],
    hdrs = [
        "builder.h",
        "bytecode.h",
        "control.h",
        "dialect.h",
        "effects.h",
        "flow.h",
        "graph.h",
        "reading.h",
        "saved_form.h",
        "scaling.h",
        "vocabulary.h",
    ],
    deps = [
        ":nesting",
        ":ods",
        ":shape_rules",
        "//runtime:stack",
        "@mlir",
    ],
)

# The ops of checks.td, and their lowering, which the reference evaluator shares with the targets.
cc_library(
    name = "checks",
    srcs = [
        "checks.cc",
        "integer_ranges.cc",
        "integer_ranges.h",
        "lower_checks.cc",
        "needs.cc",
        "needs.h",
    ],
    hdrs = [
        "checks.h",
        "lower_checks.h",
    ],
    deps = [":ir"],
)

# Functions that need no op of their own, for the tracer, the importer and the AD rules.
cc_library(
    name = "composites",
    srcs = [
        "bits.cc",
        "determinant.cc",
        "equilibration.cc",
        "folding.cc",
        "indexing.cc",
        "loops.cc",
        "marks.cc",
        "matrices.cc",
        "matrix_exponential.cc",
        "matrix_functions.cc",
        "ordering.cc",
        "pseudo_inverse.cc",
        "reflectors.cc",
        "windows.cc",
    ],
    hdrs = [
        "bits.h",
        "equilibration.h",
        "folding.h",
        "indexing.h",
        "loops.h",
        "marks.h",
        "matrices.h",
        "matrix_functions.h",
        "ordering.h",
        "reflectors.h",
        "windows.h",
    ],
    deps = [
        ":checks",
        ":ir",
    ],
)
