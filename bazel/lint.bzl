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

def _flags(context):
    return (
        _FLAGS +
        ["-iquote" + path for path in context.quote_includes.to_list()] +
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
    flags = _flags(context)
    reports, commands = [], []
    for source in getattr(ctx.rule.files, "srcs", []):
        if source.extension != "cc":
            continue
        stem = "%s.lint/%s" % (ctx.label.name, source.short_path)
        report = ctx.actions.declare_file(stem + ".tidy")
        ctx.actions.run_shell(
            command = '"${@:2}" >"$1" 2>&1 || { cat "$1"; exit 1; }',
            arguments = [report.path, LINT_ENV + "/bin/clang-tidy", "--quiet", source.path, "--"] + flags,
            inputs = depset(ctx.rule.files.srcs + [ctx.file._config], transitive = [context.headers]),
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
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
