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

std::string print_header(const Interface& interface, std::string_view machine,
                         std::string_view link_flags);

}  // namespace tangram::library

#endif  // COMPILER_LIBRARY_INTERFACE_H_
