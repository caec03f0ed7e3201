package(default_visibility = ["//tests:__subpackages__"])

RANDOM = [
    "//compiler/ad",
    "//tests/support:random_support",
]

TRACED = [
    "//frontends/files:graph_file",
    "//tests/support",
    "//tests/support:random_support",
]

[
    cc_test(
        name = name,
        timeout = "long",
        srcs = [name + ".cc"],
        deps = deps + ["@gtest"],
    )
    for name, deps in {
        "arena_test": ["//compiler/loop_ir"],
        "bytecode_test": ["//compiler/ir"],
        "extent_test": ["//compiler/ir"],
        "loop_verifier_test": ["//compiler/loop_ir"],
        "op_properties_test": ["//compiler/ad"],
        "random_control_test": RANDOM,
        "random_derivatives_test": RANDOM,
        "random_programs_test": RANDOM,
        "schedules_test": TRACED,
        "time_tiling_test": TRACED,
    }.items()
]

REFERENCE_FILES = [
    "//compiler/ir:op_manual",
    "//docs:dialect.md",
]

sh_test(
    name = "dialect_reference_test",
    size = "small",
    srcs = ["dialect_reference.sh"],
    args = ["$(rootpath %s)" % label for label in REFERENCE_FILES],
    data = REFERENCE_FILES,
)
