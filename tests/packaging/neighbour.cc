// A program with symbols of its own where LLVM's and OpenBLAS's are. Tangram must not call them.

#include <tangram/tangram.h>

#include <cstdlib>
#include <exception>
#include <iostream>

namespace tg = tangram;

extern "C" void LLVMInitializeX86TargetInfo() { std::abort(); }
extern "C" void dgeqrf_() { std::abort(); }
extern "C" void openblas_set_num_threads() { std::abort(); }

int main() {
  std::cout << tg::jit(tg::grad(tg::square))(tg::tensor(3.)) << '\n';
  std::cout << tg::abs(tg::qr(tg::eye(40) * 2).r[{39, 39}]) << '\n';
  try {
    tg::exp(tg::tensor(1));
  } catch (const tg::Error&) {
    std::cout << "caught " << std::uncaught_exceptions() << '\n';
  }
}
