"""Compiles C++ to LLVM bitcode, for the compiler to copy into what it generates."""

load("@toolchain//:env.bzl", "ENV")

# The code runs on any x86-64 processor, and without the C++ library.
_FLAGS = "-std=c++20 -O2 -DNDEBUG -fPIC -march=x86-64 -fno-exceptions -fno-rtti -iquote ."

_COMMAND = """
parts=()
for source in {sources}; do
  parts+=($@.$$(basename $$source).bc)
  {env}/bin/clang++ {flags} -emit-llvm -c $$source -o $${{parts[-1]}}
done
{env}/bin/llvm-link "$${{parts[@]}}" | od -An -v -tu1 | sed -E 's/[0-9]+/&,/g' >$@
rm "$${{parts[@]}}"
"""

def bitcode(name, srcs, hdrs):
    """Writes NAME.inc: the bytes of one module, as numbers with commas between.

    Args:
      name: Name of the target.
      srcs: The C++ sources.
      hdrs: The headers that they include.
    """
    sources = " ".join(["$(location %s)" % source for source in srcs])
    native.genrule(
        name = name,
        srcs = srcs + hdrs,
        outs = [name + ".inc"],
        cmd = _COMMAND.format(env = ENV, flags = _FLAGS, sources = sources),
    )
