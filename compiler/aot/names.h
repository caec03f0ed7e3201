#ifndef COMPILER_AOT_NAMES_H_
#define COMPILER_AOT_NAMES_H_

#include <absl/status/status.h>

#include <string>
#include <string_view>

namespace tangram::aot {

// Refuses a name that means something already: in C or C++, in the headers that a library's own
// includes, or in the system's libraries, whose function it would replace in the whole process.
absl::Status check_symbol(const std::string& symbol,
                          std::string_view remedy = "rename it, or the library");

}  // namespace tangram::aot

#endif  // COMPILER_AOT_NAMES_H_
