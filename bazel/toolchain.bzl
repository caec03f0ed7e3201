"""The C++ toolchain: the environment's clang and lld."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@toolchain//:env.bzl", "ENV")

# Options are structs that callers fill in part, by name.
WARNINGS = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Wno-missing-designated-field-initializers"]

_TOOLS = {
    "ar": "llvm-ar",
    "cpp": "clang-cpp",
    "dwp": "llvm-dwp",
    "gcc": "clang",
    "gcov": "llvm-cov",
    "ld": "ld.lld",
    "llvm-cov": "llvm-cov",
    "llvm-profdata": "llvm-profdata",
    "nm": "llvm-nm",
    "objcopy": "llvm-objcopy",
    "objdump": "llvm-objdump",
    "strip": "llvm-strip",
}

def clang_toolchain(name):
    """Defines the toolchain.

    The environment's files are not action inputs. Its path, which holds the hash of
    environment.yml and is on every command line, stands for them in cache keys.

    Args:
      name: Name of the toolchain to register.
    """
    cc_toolchain_config(
        name = name + "_config",
        abi_libc_version = "local",
        abi_version = "local",
        compiler = "clang",
        cpu = "k8",
        host_system_name = "local",
        target_libc = "glibc",
        target_system_name = "local",
        toolchain_identifier = name,
        tool_paths = {tool: ENV + "/bin/" + program for tool, program in _TOOLS.items()},
        # Not ENV itself: Bazel's execution root is inside it, and an edit to a header under one of
        # these directories rebuilds nothing.
        cxx_builtin_include_directories = [
            ENV + "/include",
            ENV + "/lib",
            ENV + "/x86_64-conda-linux-gnu",
        ],
        # clang's own configuration file adds the sysroot, -isystem, -L and the rpath.
        compile_flags = WARNINGS + ["-Werror", "-fno-omit-frame-pointer"],
        cxx_flags = ["-std=c++20"],
        dbg_compile_flags = ["-g"],
        opt_compile_flags = ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
        link_flags = ["--driver-mode=g++", "-fuse-ld=lld", "-Wl,--as-needed,--gc-sections"],
        link_libs = ["-ldl", "-lpthread"],
        supports_start_end_lib = True,
    )
    native.filegroup(name = "no_files")
    native.cc_toolchain(
        name = name + "_cc",
        toolchain_config = name + "_config",
        all_files = ":no_files",
        compiler_files = ":no_files",
        dwp_files = ":no_files",
        linker_files = ":no_files",
        objcopy_files = ":no_files",
        strip_files = ":no_files",
    )
    native.toolchain(
        name = name,
        toolchain = name + "_cc",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
