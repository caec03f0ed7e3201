#ifndef TOOLS_USER_FUNCTIONS_H_
#define TOOLS_USER_FUNCTIONS_H_

#include <string>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::tools {

// Registers each function of the user's that `function` calls and one of the shared libraries
// defines. The first library that does wins.
absl::Status register_user_functions(ir::Function function,
                                     const std::vector<std::string>& libraries);

}  // namespace tangram::tools

#endif  // TOOLS_USER_FUNCTIONS_H_
