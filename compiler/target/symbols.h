// The names by which code that is compiled for this process finds the functions that it calls.

#ifndef COMPILER_TARGET_SYMBOLS_H_
#define COMPILER_TARGET_SYMBOLS_H_

#include <string_view>

#include "compiler/support/status.h"

namespace tangram {

// For good. Returns what the name had before, if anything, and then leaves that in place.
const void* register_symbol(std::string_view name, const void* address);
template <typename Result, typename... Parameters>
void register_symbol(std::string_view name, Result (*function)(Parameters...)) {
  register_symbol(name, reinterpret_cast<const void*>(function));
}

// Null if there is none.
const void* find_symbol(std::string_view name);

// A symbol of the user's has this prefix, so that it cannot be taken for one of the compiler's.
inline constexpr std::string_view kUserPrefix = "extern.";

// For such a symbol that is not registered.
absl::Status missing_function(std::string_view symbol);

}  // namespace tangram

#endif  // COMPILER_TARGET_SYMBOLS_H_
