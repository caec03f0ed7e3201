#ifndef TOOLS_COMMANDS_H_
#define TOOLS_COMMANDS_H_

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ad/derive.h"
#include "compiler/aot/interface.h"
#include "compiler/driver/executable.h"
#include "compiler/ir/graph.h"
#include "compiler/sparse/sparse.h"

namespace tangram::tools {

inline constexpr int kFailure = 1;
inline constexpr int kWrongCall = 2;

using Mode = std::variant<ad::Mode, sparse::Derivative>;

// The command line. Each command reads the fields that it has options for.
struct Request {
  std::string graph;
  std::vector<std::string> exports;  // The graphs of a library,
  std::vector<std::string> names;    // and their functions' names.
  aot::Abi abi = aot::Abi::kC;
  std::string entry;
  std::vector<std::string> inputs;
  std::string output;
  std::string stage = "traced";
  std::string format = "text";
  Mode mode = ad::Mode::kGrad;
  std::vector<std::string> wrt;
  std::optional<int64_t> max_trips;
  std::map<std::string, int64_t> extents;
  std::vector<std::string> libraries;  // Of the functions that the graph calls.
  TargetKind target = TargetKind::kCpu;
  std::string cpu = "native";
  bool allows_tf32 = false;
  int threads = 0;
  double seconds = 1;
  driver::Options options;
  bool json = false;
  bool profile = false;
  uint64_t seed = 0;
};

absl::Status dump(ir::Function function, const Request& request);
absl::Status diff(ir::Function function, const Request& request);
absl::Status run(ir::Function function, const Request& request);
absl::Status bench(ir::Function function, const Request& request);
absl::Status check(ir::Function function, const Request& request);

absl::Status compile(const Request& request);

// Parses its own arguments, as mlir-opt does, and returns the exit status.
int opt(int argc, char** argv);

// The function, made ready for the request's target.
absl::StatusOr<driver::Executable> load(ir::Function function, const Request& request);

// The positions of the arguments that --wrt lists, or of all inexact ones.
absl::StatusOr<Ints> chosen_arguments(ir::Function function, const Request& request);

// To standard error.
void report(const absl::Status& failure);

}  // namespace tangram::tools

#endif  // TOOLS_COMMANDS_H_
