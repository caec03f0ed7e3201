"""Tangram as a dependency of another Bazel project. See docs/install.md."""

# The library finds its own libraries from where it really is, so it cannot be linked by a symlink.
_BUILD = """
package(default_visibility = ["//visibility:public"])

cc_library(
    name = "tangram",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    additional_linker_inputs = glob(["lib/**/*.so*"]),
    linkopts = ["'-L{lib}'", "'-Wl,-rpath,{lib}'", "-ltangram"],
)

exports_files(["bin/tangram"])
"""

def _tangram_impl(ctx):
    def run(*command):
        result = ctx.execute(command, timeout = 3600)
        if result.return_code != 0:
            fail("`%s` failed:\n%s" % (" ".join([str(word) for word in command]), result.stderr))

    dev = ctx.path(Label("//:dev"))
    for folder in ["bazel", "compiler", "frontends", "package", "runtime", "tools"]:
        ctx.watch_tree(dev.dirname.get_child(folder))
    for file in [".bazelrc", "WORKSPACE", "cuda-environment.yml", "environment.yml"]:
        ctx.watch(dev.dirname.get_child(file))
    ctx.report_progress("Building Tangram, which takes up to 15 minutes the first time")
    run(dev, "install", ctx.path("."))
    run(dev, "clean", "--expunge")
    ctx.file("BUILD", _BUILD.format(lib = ctx.path("lib")))

tangram = repository_rule(
    doc = "Builds this checkout with its own toolchain, and offers `:tangram` to any C++20 compiler.",
    implementation = _tangram_impl,
)
