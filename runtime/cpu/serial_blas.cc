// Linked wherever a private copy of OpenBLAS is, which only ever has one thread.

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
#pragma GCC visibility push(hidden)
extern "C" {

// As it is loaded, it would start a thread and map a buffer for each processor. These need --wrap.
int __wrap_openblas_num_threads_env() { return 1; }
int __wrap_blas_thread_init() { return 0; }

// Its own threaded products have 60 KiB of thread-local arrays, which glibc takes out of each
// thread's stack.
#define NEVER_CALLED(type, first, second)                \
  void type##gemv_thread_##first() { __builtin_trap(); } \
  void type##gemv_thread_##second() { __builtin_trap(); }
NEVER_CALLED(s, n, t)
NEVER_CALLED(d, n, t)
NEVER_CALLED(c, n, t)
NEVER_CALLED(c, r, c)
NEVER_CALLED(c, o, u)
NEVER_CALLED(c, s, d)
NEVER_CALLED(z, n, t)
NEVER_CALLED(z, r, c)
NEVER_CALLED(z, o, u)
NEVER_CALLED(z, s, d)
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)
