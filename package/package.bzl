"""Builds the relocatable tree that users install."""

load("@toolchain//:env.bzl", "ARCHIVES", "ENV", "PYTHON_ENV")

def self_contained(private_libraries):
    """Link flags for a binary that runs without the toolchain.

    Args:
      private_libraries: The way from the binary's folder to that of the shared libraries it needs.

    Returns:
      The flags. Those of dependencies follow, so their shared libraries are left with nothing to give.
    """
    return [
        "--no-default-config",  # It has an rpath into the toolchain.
        "--sysroot=" + ENV + "/x86_64-conda-linux-gnu/sysroot",
        "-L" + ENV + "/lib",
        "-Wl,--strip-all,--exclude-libs=ALL,-rpath=$$ORIGIN/" + private_libraries,
    ] + ARCHIVES + ["-l:libgfortran.so.5"]

def _installed_tree_impl(ctx):
    tree = ctx.actions.declare_directory(ctx.label.name)
    placed = [(file, folder) for target, folder in ctx.attr.files.items() for file in target.files.to_list()]
    ctx.actions.run(
        executable = ctx.file._assemble,
        arguments = [tree.path, ENV] + ["%s:%s" % (file.path, folder) for file, folder in placed],
        inputs = [file for file, _ in placed],
        outputs = [tree],
        use_default_shell_env = True,
        execution_requirements = {"no-cache": ""},  # Copying is as quick as the cache.
        mnemonic = "InstalledTree",
    )
    return DefaultInfo(files = depset([tree]))

installed_tree = rule(
    implementation = _installed_tree_impl,
    attrs = {
        "files": attr.label_keyed_string_dict(allow_files = True, doc = "Each with its folder in the tree."),
        "_assemble": attr.label(default = ":assemble.sh", allow_single_file = True),
    },
)

def _python_tree_impl(ctx):
    tree = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run(
        executable = ctx.file._assemble,
        arguments = [tree.path, ENV, PYTHON_ENV + "/bin/patchelf"] + [file.path for file in ctx.files.files],
        inputs = ctx.files.files,
        outputs = [tree],
        use_default_shell_env = True,
        execution_requirements = {"no-cache": ""},
        mnemonic = "PythonTree",
    )
    return DefaultInfo(files = depset([tree]), runfiles = ctx.runfiles([tree]))

python_tree = rule(
    doc = "The contents of the wheel.",
    implementation = _python_tree_impl,
    attrs = {
        "files": attr.label_list(allow_files = True),
        "_assemble": attr.label(default = ":assemble_python.sh", allow_single_file = True),
    },
)
