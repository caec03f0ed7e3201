// The caller's thread may have a small stack, or be a coroutine whose stack has no known end. Work
// that needs more than is sure to be left moves to a spare stack, on the same thread.

#ifndef RUNTIME_STACK_H_
#define RUNTIME_STACK_H_

#include <cstdint>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>

namespace tangram::runtime {

// For generated code, with its packed panels, and for LAPACK.
inline constexpr int64_t kStackToRun = 512 << 10;
// For MLIR, LLVM and our own passes, which recurse.
inline constexpr int64_t kStackToCompile = 4 << 20;

bool has_stack(int64_t bytes);

// Returns false, without the call, if there is no memory for the stack. Exceptions pass through.
bool call_on_spare_stack(void (*work)(void*), void* context);

template <typename Work>
bool try_with_stack(int64_t bytes, Work work) {
  if (!has_stack(bytes))
    return call_on_spare_stack([](void* own) { (*static_cast<Work*>(own))(); }, &work);
  work();
  return true;
}

#ifdef __cpp_exceptions
// The result of `work`. Throws std::bad_alloc.
template <typename Work>
auto with_stack(int64_t bytes, Work work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    if (!try_with_stack(bytes, std::move(work))) throw std::bad_alloc();
  } else {
    std::optional<decltype(work())> result;
    with_stack(bytes, [&] { result.emplace(work()); });
    return std::move(result).value();
  }
}
#endif

}  // namespace tangram::runtime

#endif  // RUNTIME_STACK_H_
