// The user's own functions, which a graph names by their symbols.

#ifndef COMPILER_CALLEES_EXTERN_H_
#define COMPILER_CALLEES_EXTERN_H_

#include <functional>
#include <string_view>

#include "compiler/support/status.h"
#include "tangram/frame.h"

namespace tangram::callees {

// As tangram_function. It throws nothing.
using UserFunction = std::function<const char*(const tangram_frame*)>;

// For the rest of the process. `address` is that of a plain C function, if that is what `function`
// calls: registering it again under its name changes nothing.
absl::Status register_user_function(std::string_view symbol, UserFunction function,
                                    const void* address = nullptr);

}  // namespace tangram::callees

#endif  // COMPILER_CALLEES_EXTERN_H_
