// What OpenBLAS calls in the static parts of glibc, libgcc and libgfortran, none of which is at
// hand when a compiled library is linked. Built as bitcode only.

#include <algorithm>
#include <cstddef>

namespace {

template <typename T>
T integer_power(T base, int exponent) {
  T power = 1;
  for (int rest = exponent; rest != 0; rest /= 2) {
    if (rest % 2 != 0) power *= base;
    if (rest / 2 != 0) base *= base;
  }
  return exponent < 0 ? 1 / power : power;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): OpenBLAS's compilers chose these names.
#pragma GCC visibility push(hidden)
extern "C" {

// It would only stop threads, and there are none.
int __wrap_pthread_atfork(void (*)(), void (*)(), void (*)()) { return 0; }

#ifdef __aarch64__
// Its NEON kernels serve every processor. Under qemu, those for SME give wrong results.
const char* __real_getenv(const char* name);
const char* __wrap_getenv(const char* name) {
  return __builtin_strcmp(name, "OPENBLAS_CORETYPE") == 0 ? "ARMV8" : __real_getenv(name);
}
#endif

float __powisf2(float base, int exponent) { return integer_power(base, exponent); }
double __powidf2(double base, int exponent) { return integer_power(base, exponent); }

#ifdef __aarch64__
unsigned long __aarch64_swp8_acq_rel(unsigned long value, unsigned long* place) {
  return __atomic_exchange_n(place, value, __ATOMIC_ACQ_REL);
}
#endif

// Fortran's strings are cut, or padded with spaces, to the length of their target.
void _gfortran_concat_string(size_t length, char* target, size_t first_length, const char* first,
                             size_t second_length, const char* second) {
  char* const end = target + length;
  target = std::copy_n(first, std::min(first_length, length), target);
  target = std::copy_n(second, std::min<size_t>(second_length, end - target), target);
  std::fill(target, end, ' ');
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)
