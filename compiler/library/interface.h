// A library as C sees it.

#ifndef COMPILER_LIBRARY_INTERFACE_H_
#define COMPILER_LIBRARY_INTERFACE_H_

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/library/library.h"

namespace tangram::library {

// Every name in it is a C identifier, so no name from a graph reaches a header as it is.
struct Interface {
  struct Parameter {
    std::string name;
    ir::Type type;
  };
  struct Function {
    std::string name;
    std::vector<Parameter> inputs;
    std::vector<Parameter> outputs;
    int64_t workspace_bytes = 0;
  };

  std::string last_error() const { return name + "_last_error"; }

  std::string name;
  std::vector<Function> functions;
};

absl::StatusOr<Interface> interface_of(std::string_view name, std::span<const Member> members);

// What the header tells its reader about the binary.
struct Needs {
  std::vector<std::string_view> instructions;
  int64_t threads;
  std::string link_flags;
};

std::string print_header(const Interface& interface, const Needs& needs);

}  // namespace tangram::library

#endif  // COMPILER_LIBRARY_INTERFACE_H_
