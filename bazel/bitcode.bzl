"""Compiles C++ to LLVM bitcode, for the compiler to copy into what it generates."""

load("@toolchain//:env.bzl", "ARM_ENV", "ENV")

_FLAGS = "-std=c++20 -O2 -DNDEBUG -fno-exceptions -fno-rtti -iquote . -iquote runtime/include"

# The code runs on any x86-64 processor, and without the C++ library.
_HOST_FLAGS = "-fPIC -march=x86-64"

# For clang, to compile for any AArch64 processor. Atomics would otherwise call libgcc.
ARM_FLAGS = " ".join([
    "--no-default-config --target=aarch64-unknown-linux-gnu -march=armv8-a -mno-outline-atomics -mfix-cortex-a53-835769 -fPIC",
    "--sysroot=%s/aarch64-conda-linux-gnu/sysroot" % ARM_ENV,
    "--gcc-install-dir=%s/lib/gcc/aarch64-conda-linux-gnu/15.2.0" % ARM_ENV,
    "-isystem %s/include" % ARM_ENV,
])
_GPU_FLAGS = "--no-default-config --target=nvptx64-nvidia-cuda -march=sm_80 -ffreestanding -fconvergent-functions -fno-unroll-loops"

_COMPILE = "{env}/bin/clang++ {flags} -emit-llvm -c $(location {source}) -o $@.{number}.bc\n"
_EXTRACT = "{env}/bin/llvm-extract --recursive --rglob=. --func={functions} $(location @cuda//:libdevice.bc) -o $@.libdevice.bc\n"
_JOIN = """
{env}/bin/llvm-link --suppress-warnings $@.*.bc | od -An -v -tu1 | sed -E 's/[0-9]+/&,/g' >$@
rm $@.*.bc
"""

def bitcode(name, srcs, hdrs, libdevice = []):
    """Writes NAME.inc: the bytes of one module, as numbers with commas between.

    Code for the CPU is also compiled for AArch64, into NAME_aarch64.inc.

    Args:
      name: Name of the target.
      srcs: The C++ sources.
      hdrs: The headers that they include.
      libdevice: The functions of NVIDIA's libdevice to add. With any, the module is for the GPU.
    """
    machines = {"": _GPU_FLAGS} if libdevice else {"": _HOST_FLAGS, "_aarch64": ARM_FLAGS}
    for suffix, own_flags in machines.items():
        flags = _FLAGS + " " + own_flags
        steps = [_COMPILE.format(env = ENV, flags = flags, source = source, number = number) for number, source in enumerate(srcs)]
        if libdevice:
            steps.append(_EXTRACT.format(env = ENV, functions = " --func=".join(libdevice)))
        native.genrule(
            name = name + suffix,
            srcs = srcs + hdrs + (["@cuda//:libdevice.bc"] if libdevice else []),
            outs = [name + suffix + ".inc"],
            cmd = "".join(steps) + _JOIN.format(env = ENV),
        )
