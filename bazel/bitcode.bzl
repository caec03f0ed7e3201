"""Compiles C++ to LLVM bitcode, for the compiler to copy into what it generates."""

load("@toolchain//:env.bzl", "ENV")

_FLAGS = "-std=c++20 -O2 -DNDEBUG -fno-exceptions -fno-rtti -iquote . -iquote runtime/include"

# The code runs on any x86-64 processor, and without the C++ library.
_HOST_FLAGS = "-fPIC -march=x86-64"
_GPU_FLAGS = "--no-default-config --target=nvptx64-nvidia-cuda -march=sm_80 -ffreestanding -fconvergent-functions -fno-unroll-loops"

_COMPILE = "{env}/bin/clang++ {flags} -emit-llvm -c $(location {source}) -o $@.{number}.bc\n"
_EXTRACT = "{env}/bin/llvm-extract --recursive --rglob=. --func={functions} $(location @cuda//:libdevice.bc) -o $@.libdevice.bc\n"
_JOIN = """
{env}/bin/llvm-link --suppress-warnings $@.*.bc | od -An -v -tu1 | sed -E 's/[0-9]+/&,/g' >$@
rm $@.*.bc
"""

def bitcode(name, srcs, hdrs, libdevice = []):
    """Writes NAME.inc: the bytes of one module, as numbers with commas between.

    Args:
      name: Name of the target.
      srcs: The C++ sources.
      hdrs: The headers that they include.
      libdevice: The functions of NVIDIA's libdevice to add. With any, the module is for the GPU.
    """
    flags = _FLAGS + " " + (_GPU_FLAGS if libdevice else _HOST_FLAGS)
    steps = [_COMPILE.format(env = ENV, flags = flags, source = source, number = number) for number, source in enumerate(srcs)]
    if libdevice:
        steps.append(_EXTRACT.format(env = ENV, functions = " --func=".join(libdevice)))
    native.genrule(
        name = name,
        srcs = srcs + hdrs + (["@cuda//:libdevice.bc"] if libdevice else []),
        outs = [name + ".inc"],
        cmd = "".join(steps) + _JOIN.format(env = ENV),
    )
