#ifndef COMPILER_LIBRARY_NAMES_H_
#define COMPILER_LIBRARY_NAMES_H_

#include <absl/status/status.h>

#include <string>

namespace tangram::library {

// Refuses a name that means something already: in C or C++, in the headers that a library's own
// includes, or in the system's libraries, whose function it would replace in the whole process.
absl::Status check_symbol(const std::string& symbol);

}  // namespace tangram::library

#endif  // COMPILER_LIBRARY_NAMES_H_
