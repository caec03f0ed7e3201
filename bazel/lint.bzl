"""Runs clang-tidy as build actions, so that Bazel caches a file's result until its inputs change."""

load("@toolchain//:env.bzl", "ENV", "LINT_ENV")
load(":toolchain.bzl", "WARNINGS")

# What the compiler's configuration file supplies, and a clang from elsewhere has to be told.
_FLAGS = WARNINGS + [
    "-xc++",
    "-std=c++20",
    "-DNDEBUG",
    "--sysroot=" + ENV + "/x86_64-conda-linux-gnu/sysroot",
    "--gcc-install-dir=" + ENV + "/lib/gcc/x86_64-conda-linux-gnu/15.2.0",
    "-isystem" + ENV + "/include",
]

# Parsing these again for every file would be half of clang-tidy's time.
_COMMON_HEADERS = [
    "absl/container/btree_set.h",
    "absl/container/flat_hash_map.h",
    "absl/container/flat_hash_set.h",
    "absl/functional/function_ref.h",
    "absl/status/statusor.h",
    "bits/stdc++.h",
    "fmt/ranges.h",
    "gmock/gmock.h",
]

def precompiled_headers(name):
    """Precompiles the libraries' headers that most files include, for clang-tidy alone."""
    flags = _FLAGS + ["-include " + header for header in _COMMON_HEADERS]
    native.genrule(
        name = name,
        outs = [name + ".pch"],
        cmd = "%s/bin/clang-22 %s -fpch-instantiate-templates -Xclang -fno-pch-timestamp -xc++-header /dev/null -o $@" % (LINT_ENV, " ".join(flags)),
        tags = ["manual"],
        visibility = ["//visibility:public"],
    )

def _flags(context):
    return (
        _FLAGS +
        ["-iquote" + path for path in context.quote_includes.to_list()] +
        ["-D" + name for name in context.defines.to_list()] +
        ["-I" + path for path in context.includes.to_list()] +
        ["-isystem" + path for path in context.system_includes.to_list()]
    )

def _lint_impl(target, ctx):
    if CcInfo not in target:
        return []
    visible = [target] + getattr(ctx.rule.attr, "implementation_deps", [])
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [each[CcInfo].compilation_context for each in visible],
    )
    own_defines = target[CcInfo].compilation_context.local_defines.to_list()
    flags = _flags(context) + ["-D" + name for name in own_defines]
    reports, commands = [], []
    for source in getattr(ctx.rule.files, "srcs", []):
        if source.extension != "cc":
            continue
        stem = "%s.lint/%s" % (ctx.label.name, source.short_path)
        report = ctx.actions.declare_file(stem + ".tidy")
        ctx.actions.run_shell(
            command = '"${@:2}" >"$1" 2>&1 || { cat "$1"; exit 1; }',
            arguments = [report.path, LINT_ENV + "/bin/clang-tidy", "--quiet", source.path, "--", "-include-pch", ctx.file._pch.path] + flags,
            inputs = depset(ctx.rule.files.srcs + [ctx.file._config, ctx.file._pch], transitive = [context.headers]),
            outputs = [report],
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.short_path,
        )
        reports.append(report)

        command = ctx.actions.declare_file(stem + ".command")
        entry = {"arguments": [ENV + "/bin/clang++"] + flags + [source.path], "directory": "@ROOT@", "file": source.path}
        ctx.actions.write(command, json.encode(entry) + "\n")
        commands.append(command)
    return [OutputGroupInfo(
        tidy = depset(reports),
        compile_commands = depset(commands, transitive = [context.headers]),
    )]

lint = aspect(
    implementation = _lint_impl,
    attrs = {
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
        "_pch": attr.label(default = "//bazel:lint_headers", allow_single_file = True),
    },
)
