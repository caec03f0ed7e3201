// The arguments of a graph, from the command line.

#ifndef TOOLS_INPUTS_H_
#define TOOLS_INPUTS_H_

#include <absl/status/statusor.h>

#include <random>
#include <string>
#include <vector>

#include "compiler/ir/graph.h"
#include "tools/commands.h"

namespace tangram::tools {

struct Invocation {
  ir::Graph graph;  // With its named extents bound.
  std::vector<Array> arguments;
};

// An archive fills the arguments that it names; each other input fills the first one still open.
absl::StatusOr<Invocation> read_inputs(ir::Function function, const Request& request);

// The same, or random ones if there are no inputs at all.
absl::StatusOr<Invocation> read_or_draw_inputs(ir::Function function, const Request& request);

// Uniform in [low, high), rounded for integers and bools.
Array draw(const ir::Type& type, double low, double high, std::mt19937_64& random);

// "(x: f64[3], f32[])".
std::string describe_all(const std::vector<ir::Parameter>& arguments);

}  // namespace tangram::tools

#endif  // TOOLS_INPUTS_H_
