"""Exposes the environment that ./dev creates as external repositories."""

_LIBRARIES = """
package(default_visibility = ["//visibility:public"])

cc_library(name = {name}, linkopts = {shared})

exports_files({files})
"""

_TOOLCHAIN = """
load("@tangram//bazel:toolchain.bzl", "clang_toolchain")

clang_toolchain(name = "clang")
"""

# What an installed Tangram has inside it. Nothing else links these, since they make programs large.
_ARCHIVES = ["liblldELF.a", "liblldCommon.a", "libMLIR*.a", "libLLVM*.a", "libopenblas.a", "libz.a"]

def _env(ctx):
    return ctx.getenv("TANGRAM_ENV") or fail("TANGRAM_ENV is not set: run Bazel through ./dev")

def _link_flags(env, patterns):
    """Links the files of the environment's lib/ that match, each pattern having at most one `*`."""
    names = sorted([path.basename for path in env.get_child("lib").readdir()])
    flags = []
    for pattern in patterns:
        prefix, star, suffix = pattern.partition("*")
        matches = [n for n in names if n.startswith(prefix) and n.endswith(suffix)] if star else [pattern]
        flags += ["-l:" + name for name in matches]
    return flags

def _toolchain_repository_impl(ctx):
    ctx.file("env.bzl", "\n".join(["%s = %r" % pair for pair in [
        ("ENV", _env(ctx)),
        ("ARM_ENV", ctx.getenv("TANGRAM_ARM_ENV")),
        ("QEMU_ENV", ctx.getenv("TANGRAM_QEMU_ENV")),
        ("LINT_ENV", ctx.getenv("TANGRAM_LINT_ENV")),
        ("TEST_ENV", ctx.getenv("TANGRAM_TEST_ENV")),
        ("PYTHON_ENV", ctx.getenv("TANGRAM_PYTHON_ENV")),
        ("MPICH_ENV", ctx.getenv("TANGRAM_MPICH_ENV")),
        ("OPENMPI_ENV", ctx.getenv("TANGRAM_OPENMPI_ENV")),
        ("ARCHIVES", _link_flags(ctx.path(_env(ctx)), _ARCHIVES)),
    ]]))
    ctx.file("BUILD", _TOOLCHAIN)

_toolchain_repository = repository_rule(implementation = _toolchain_repository_impl)

def _package_impl(ctx):
    env = ctx.path(_env(ctx))
    for name, path in ctx.attr.files.items():
        ctx.symlink(env.get_child(path), name)
    ctx.file("BUILD", _LIBRARIES.format(
        name = repr(ctx.name),
        shared = _link_flags(env, ctx.attr.libs),
        files = ctx.attr.files.keys(),
    ))

_package = repository_rule(
    doc = "Declares @name. Its headers are system headers, so only linking is left to say.",
    implementation = _package_impl,
    attrs = {
        "files": attr.string_dict(doc = "Exported files: name -> path in the environment."),
        "libs": attr.string_list(doc = "Files of lib/ to link."),
    },
)

_CUDA = """
package(default_visibility = ["//visibility:public"])

exports_files(["libdevice.bc", "ptxas"])

cc_library(name = "headers", hdrs = glob(["include/**", "addons/**"]), includes = ["include", "addons"])
"""

def _cuda_impl(ctx):
    env = ctx.path(ctx.getenv("TANGRAM_CUDA_ENV"))
    ctx.symlink(env.get_child("nvvm/libdevice/libdevice.10.bc"), "libdevice.bc")
    ctx.symlink(env.get_child("bin/ptxas"), "ptxas")
    ctx.symlink(env.get_child("targets/x86_64-linux/include"), "include")
    ctx.symlink(env.get_child("include"), "addons")  # cuDNN's and NCCL's.
    ctx.file("BUILD", _CUDA)

_cuda = repository_rule(implementation = _cuda_impl)

def _arm_openblas_impl(ctx):
    ctx.symlink(ctx.getenv("TANGRAM_ARM_ENV") + "/lib/libopenblas.a", "libopenblas-aarch64.a")
    ctx.file("BUILD", 'exports_files(["libopenblas-aarch64.a"])')

_arm_openblas = repository_rule(implementation = _arm_openblas_impl)

_NEIGHBOURS = """
cc_library(
    name = "neighbours",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

def _test_env(ctx):
    env = ctx.path(ctx.getenv("TANGRAM_TEST_ENV"))
    if not env.get_child("include").exists:
        fail("The tests' environment is not installed yet: run ./dev test")
    return env

def _neighbours_impl(ctx):
    headers = _test_env(ctx).get_child("include")
    ctx.symlink(headers.get_child("eigen3/Eigen"), "include/Eigen")
    ctx.symlink(headers.get_child("dlpack"), "include/dlpack")
    ctx.file("BUILD", _NEIGHBOURS)

_neighbours = repository_rule(doc = "Eigen and DLPack, for tests.", implementation = _neighbours_impl)

_SOLVER = """
cc_library(
    name = {name},
    hdrs = glob(["include/**"]),
    defines = {defines},
    includes = {includes},
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _solver_impl(ctx):
    env = _test_env(ctx)
    for folder in ctx.attr.folders:
        ctx.symlink(env.get_child("include", folder), "include/" + folder)
    lib = str(env.get_child("lib"))
    ctx.file("BUILD", _SOLVER.format(
        name = repr(ctx.name),
        defines = ctx.attr.defines,
        includes = ctx.attr.includes,
        linkopts = [lib + "/" + name for name in ctx.attr.libs] + ["-Wl,-rpath," + lib],
    ))

_solver = repository_rule(
    doc = "A solver from the tests' environment, for its adapter's test and example.",
    implementation = _solver_impl,
    attrs = {
        "defines": attr.string_list(),
        "folders": attr.string_list(doc = "Of include/."),
        "includes": attr.string_list(),
        "libs": attr.string_list(doc = "Files of lib/ to link."),
    },
)

_PYTHON = """
cc_library(
    name = "python",
    srcs = ["nanobind/src/nb_combined.cpp"],
    hdrs = glob(["**/*.h"]),
    copts = ["-w", "-fno-strict-aliasing"],
    defines = ["Py_LIMITED_API=0x030C0000", "NB_DOMAIN=tangram"],
    includes = ["cpython", "jaxlib", "nanobind/ext/robin_map/include", "nanobind/include"],
    textual_hdrs = glob(["nanobind/src/*.cpp"]),
    visibility = ["//visibility:public"],
)
"""

def _python_impl(ctx):
    env = ctx.path(ctx.getenv("TANGRAM_PYTHON_ENV"))
    if not env.exists:
        fail("The Python package's environment is not installed yet: run ./dev test")
    ctx.symlink(env.get_child("include/python3.12"), "cpython")
    ctx.symlink(env.get_child("lib/python3.12/site-packages/nanobind"), "nanobind")
    ctx.symlink(env.get_child("lib/python3.12/site-packages/jaxlib/include"), "jaxlib")
    ctx.file("BUILD", _PYTHON)

_python = repository_rule(doc = "Python's stable ABI, nanobind, and XLA's FFI.", implementation = _python_impl)

def _stub_impl(ctx):
    ctx.file(ctx.attr.bzl, "\n".join(["def %s(**_kwargs): pass" % rule for rule in ctx.attr.rules]))
    targets = ["filegroup(name = %r)" % target for target in ctx.attr.targets]
    ctx.file(ctx.path(ctx.attr.bzl).dirname.get_child("BUILD"), "\n".join(targets))

_stub = repository_rule(
    doc = "A repository of rules that do nothing and of empty targets.",
    implementation = _stub_impl,
    attrs = {
        "bzl": attr.string(default = "defs.bzl"),
        "rules": attr.string_list(),
        "targets": attr.string_list(),
    },
)

# buildifier: disable=unnamed-macro
def tangram_repositories():
    """Declares the C++ toolchain and every third-party library."""

    # Bazel always registers its Java toolchains, whose BUILD files load these three.
    _stub(name = "bazel_skylib", bzl = "bzl_library.bzl", rules = ["bzl_library"])
    _stub(name = "rules_cc", bzl = "cc/defs.bzl", rules = ["cc_library"])
    _stub(name = "rules_python", bzl = "python/defs.bzl", rules = ["py_binary", "py_test"])

    # Every test names these, so `query deps(...)` needs them to exist.
    _stub(name = "remote_coverage_tools", targets = ["coverage_report_generator", "lcov_merger"])

    _toolchain_repository(name = "toolchain")
    native.register_toolchains("@toolchain//:clang")

    _package(
        name = "llvm",
        files = {tool: "libexec/llvm/" + tool for tool in ["FileCheck", "not"]},
        libs = ["libLLVM.so"],
    )
    _package(
        name = "mlir",
        libs = ["libMLIR.so.21.1", "libLLVM.so"],  # The package has no libMLIR.so link.
    )
    _package(name = "llvm_tablegen", libs = ["libLLVMTableGen.a", "libLLVM.so"])
    _package(name = "lld", libs = ["liblldELF.a", "liblldCommon.a", "libz.so", "libzstd.so"])
    _cuda(name = "cuda")
    _neighbours(name = "neighbours")
    _solver(name = "ipopt", folders = ["coin-or"], includes = ["include/coin-or"], libs = ["libipopt.so"])
    _solver(
        name = "ceres",
        defines = ["GLOG_USE_GLOG_EXPORT"],
        folders = ["ceres", "eigen3", "gflags", "glog"],
        includes = ["include", "include/eigen3"],
        libs = ["libceres.so", "libglog.so"],
    )
    _python(name = "python")
    _package(name = "abseil", libs = ["libabsl_*.so"])
    _package(name = "benchmark", libs = ["libbenchmark.so"])
    _package(name = "fmt", libs = ["libfmt.so"])
    _package(name = "gtest", libs = ["libgtest_main.so", "libgmock.so", "libgtest.so"])
    _package(name = "openblas", files = {"libopenblas.a": "lib/libopenblas.a"}, libs = ["libopenblas.so"])
    _arm_openblas(name = "arm_openblas")
    _package(name = "libzip", libs = ["libzip.so"])
    _package(name = "zlib", libs = ["libz.so"])
