// The arguments of a graph, from the command line.

#ifndef TOOLS_INPUTS_H_
#define TOOLS_INPUTS_H_

#include <absl/status/statusor.h>

#include <random>
#include <string>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::tools {

// An archive fills the arguments that it names; each other input fills the first one still open.
absl::StatusOr<std::vector<Array>> read_inputs(ir::Function function,
                                               const std::vector<std::string>& inputs);

// The same, or random ones if there are no inputs at all.
absl::StatusOr<std::vector<Array>> read_or_draw_inputs(ir::Function function,
                                                       const std::vector<std::string>& inputs,
                                                       uint64_t seed);

// Uniform in [low, high), rounded for integers and bools.
Array draw(const ir::Type& type, double low, double high, std::mt19937_64& random);

// "(x: f64[3], f32[])".
std::string describe_all(const std::vector<ir::Port>& arguments);

}  // namespace tangram::tools

#endif  // TOOLS_INPUTS_H_
