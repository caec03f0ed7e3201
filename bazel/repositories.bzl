"""Exposes the environment that ./dev creates as external repositories."""

_LIBRARY = """
cc_library(
    name = {name},
    linkopts = select({{"@tangram//bazel:static": {static}, "//conditions:default": {shared}}}),
    visibility = ["//visibility:public"],
)
"""

_TOOLCHAIN = """
load("@tangram//bazel:toolchain.bzl", "clang_toolchain")

clang_toolchain(name = "clang")
"""

_LLVM_ARCHIVES = ["libLLVM*.a", "libz.so.1", "libzstd.so"]

def _env(ctx):
    return ctx.getenv("TANGRAM_ENV") or fail("TANGRAM_ENV is not set: run Bazel through ./dev")

def _toolchain_repository_impl(ctx):
    ctx.file("env.bzl", "ENV = %r\nLINT_ENV = %r" % (_env(ctx), ctx.getenv("TANGRAM_LINT_ENV")))
    ctx.file("BUILD", _TOOLCHAIN)

_toolchain_repository = repository_rule(implementation = _toolchain_repository_impl)

def _link_flags(env, patterns):
    """Links the files of the environment's lib/ that match, each pattern having at most one `*`."""
    names = sorted([path.basename for path in env.get_child("lib").readdir()])
    flags = []
    for pattern in patterns:
        prefix, star, suffix = pattern.partition("*")
        matches = [n for n in names if n.startswith(prefix) and n.endswith(suffix)] if star else [pattern]
        flags += ["-l:" + name for name in matches]
    return flags

def _package_impl(ctx):
    env = ctx.path(_env(ctx))
    for name, path in ctx.attr.files.items():
        ctx.symlink(env.get_child(path), name)
    shared = _link_flags(env, ctx.attr.libs)
    static = _link_flags(env, ctx.attr.archives) or shared
    library = _LIBRARY.format(name = repr(ctx.name), shared = shared, static = static)
    ctx.file("BUILD", library + "exports_files(%r)" % ctx.attr.files.keys())

_package = repository_rule(
    doc = "Declares @name. Its headers are system headers, so only linking is left to say.",
    implementation = _package_impl,
    attrs = {
        "archives": attr.string_list(doc = "Files of lib/ that replace `libs` in --config=static."),
        "files": attr.string_dict(doc = "Exported files: name -> path in the environment."),
        "libs": attr.string_list(doc = "Files of lib/ to link."),
    },
)

_CUDA = """
package(default_visibility = ["//visibility:public"])

exports_files(["libdevice.bc", "ptxas"])

cc_library(name = "headers", hdrs = glob(["include/**"]), includes = ["include"])
"""

def _cuda_impl(ctx):
    env = ctx.path(ctx.getenv("TANGRAM_CUDA_ENV"))
    ctx.symlink(env.get_child("nvvm/libdevice/libdevice.10.bc"), "libdevice.bc")
    ctx.symlink(env.get_child("bin/ptxas"), "ptxas")
    ctx.symlink(env.get_child("targets/x86_64-linux/include"), "include")
    ctx.file("BUILD", _CUDA)

_cuda = repository_rule(implementation = _cuda_impl)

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
        archives = _LLVM_ARCHIVES,
        files = {tool: "libexec/llvm/" + tool for tool in ["FileCheck", "not"]},
        libs = ["libLLVM.so"],
    )
    _package(
        name = "mlir",
        archives = ["libMLIR*.a"] + _LLVM_ARCHIVES,
        libs = ["libMLIR.so.21.1", "libLLVM.so"],  # The package has no libMLIR.so link.
    )
    _package(name = "lld", libs = ["liblldELF.a", "liblldCommon.a", "libz.so", "libzstd.so"])
    _cuda(name = "cuda")
    _package(name = "abseil", libs = ["libabsl_*.so"])
    _package(name = "benchmark", libs = ["libbenchmark.so"])
    _package(name = "fmt", libs = ["libfmt.so"])
    _package(name = "gtest", libs = ["libgtest_main.so", "libgmock.so", "libgtest.so"])
    _package(name = "openblas", libs = ["libopenblas.so"])
    _package(name = "libzip", libs = ["libzip.so"])
    _package(name = "zlib", libs = ["libz.so"])
