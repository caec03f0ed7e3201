#include "runtime/stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include <cstddef>

// Compiled libraries carry this file, so it calls the C library where C++'s would be shorter.
namespace tangram::runtime {
namespace {

constexpr size_t kSpareBytes = 2 * kStackToCompile;
// Larger than any frame, so that none can step over it.
constexpr size_t kGuardBytes = 256 << 10;

struct Stack {
  void* bottom = nullptr;
  size_t bytes = 0;
};

constinit thread_local Stack current;
constinit thread_local bool is_current_known = false;

pthread_once_t spare_key_once = PTHREAD_ONCE_INIT;
pthread_key_t spare_key;
bool has_spare_key = false;

Stack stack_of_thread() {
  Stack stack;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return stack;
  pthread_attr_getstack(&attributes, &stack.bottom, &stack.bytes);
  pthread_attr_destroy(&attributes);
  return stack;
}

void unmap(void* spare) { munmap(spare, kGuardBytes + kSpareBytes); }

// The thread keeps one until it ends.
void* take_spare() {
  pthread_once(&spare_key_once, [] { has_spare_key = pthread_key_create(&spare_key, unmap) == 0; });
  if (void* const kept = has_spare_key ? pthread_getspecific(spare_key) : nullptr) {
    pthread_setspecific(spare_key, nullptr);
    return kept;
  }
  void* const spare = mmap(nullptr, kGuardBytes + kSpareBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (spare == MAP_FAILED) return nullptr;
  mprotect(spare, kGuardBytes, PROT_NONE);
  return spare;
}

void give_back(void* spare) {
  if (!has_spare_key || pthread_getspecific(spare_key) ||
      pthread_setspecific(spare_key, spare) != 0)
    unmap(spare);
}

// Unlike swapcontext(), it makes no system call, and exceptions and debuggers unwind through it.
[[gnu::naked, gnu::noinline]] void call_at(void* context, void (*work)(void*), void* top) {
#ifdef __aarch64__
  asm(R"(
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
  )");
#else
  asm(R"(
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
  )");
#endif
}

}  // namespace

bool has_stack(int64_t bytes) {
  if (!std::exchange(is_current_known, true)) current = stack_of_thread();
  const size_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
                      reinterpret_cast<uintptr_t>(current.bottom);
  return left <= current.bytes && std::cmp_greater_equal(left, bytes);
}

bool call_on_spare_stack(void (*work)(void*), void* context) {
  struct Loan {
    void* spare = take_spare();
    Stack outer = current;
    ~Loan() {
      current = outer;
      if (spare) give_back(spare);
    }
  } const loan;
  if (!loan.spare) return false;
  std::byte* const bottom = static_cast<std::byte*>(loan.spare) + kGuardBytes;
  current = {bottom, kSpareBytes};
  // Through a pointer, since the compiler takes the body of a naked function not to throw.
  auto* const volatile call = &call_at;
  call(context, work, bottom + kSpareBytes);
  return true;
}

}  // namespace tangram::runtime
