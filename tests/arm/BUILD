load("@toolchain//:env.bzl", "ARM_ENV", "ENV", "PYTHON_ENV", "QEMU_ENV")
load("//bazel:bitcode.bzl", "ARM_FLAGS")

# Libraries for AArch64, under qemu.

CC = "%s/bin/clang %s -fuse-ld=lld -O1 -Wall -Wextra -Werror -L%s/lib" % (ENV, ARM_FLAGS, ARM_ENV)

[
    genrule(
        name = name + "_script",
        outs = [name],
        cmd = """printf '#!/bin/sh\\nexec %s "$$@"\\n' >$@""" % command,
        executable = True,
    )
    for name, command in {
        "cc": CC,
        "objdump": ENV + "/bin/llvm-objdump",
        "qemu": "{0}/bin/qemu-execve-aarch64 -L {1}/aarch64-conda-linux-gnu/sysroot -E LD_LIBRARY_PATH={1}/lib".format(QEMU_ENV, ARM_ENV),
    }.items()
]

genrule(
    name = "call_program",
    srcs = ["call.c"],
    outs = ["call"],
    cmd = CC + " $< -ldl -o $@",
    executable = True,
)

filegroup(
    name = "emulator",
    srcs = [
        "call",
        "qemu",
    ],
)

# Tests of the back end, with a tenth of their programs.
[
    sh_test(
        name = name,
        timeout = "long",
        srcs = ["//tests/compiler:" + name],
        data = [":emulator"],
        env = {"TANGRAM_TEST_ARM": "1"},
    )
    for name in [
        "random_control_test",
        "random_programs_test",
    ]
]

cc_test(
    name = "functions_test",
    timeout = "long",
    srcs = ["functions_test.cc"],
    data = [
        ":emulator",
        "//tests/frozen:graphs",
    ],
    deps = [
        "//tests/support",
        "//tests/support:emulator",
    ],
)

sh_test(
    name = "command_test",
    srcs = ["command.sh"],
    args = ["$(rootpath //package:tree)"],
    data = [
        "cc",
        "host.c",
        "qemu",
        "//examples:descend.c",
        "//examples:rosenbrock.mlir",
        "//package:tree",
    ],
    tags = ["installed"],
)

[
    sh_test(
        name = name,
        timeout = "eternal" if is_manual else "long",
        srcs = ["pytest.sh"],
        args = [
            PYTHON_ENV,
            "$(rootpath //package:tree)",
        ] + args,
        data = glob(["*.py"]) + [
            "objdump",
            ":emulator",
            "//benchmarks:peers",
            "//package:tree",
        ],
        tags = ["installed"] + (["manual"] if is_manual else []),
    )
    for name, args, is_manual in [
        (
            "neon_test",
            ["tests/arm/neon_test.py"],
            False,
        ),
        (
            "workloads_test",
            ["tests/arm/workloads_test.py -k 'rosenbrock or bundle or lorenz96 or riccati or truncated_svd'"],
            False,
        ),
        (
            "all_workloads_test",
            ["tests/arm/workloads_test.py --capture=no"],
            True,
        ),
    ]
]
