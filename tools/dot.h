#ifndef TOOLS_DOT_H_
#define TOOLS_DOT_H_

#include <string>

#include "compiler/ir/graph.h"

namespace tangram::tools {

// The function in Graphviz's language, with a colour each for primal, tangent and cotangent ops.
std::string print_dot(ir::Function function);

}  // namespace tangram::tools

#endif  // TOOLS_DOT_H_
