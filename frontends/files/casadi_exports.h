// Functions in CasADi's terms: each argument and result is a vector of doubles, with the entries of
// a matrix column by column, and each derivative is a function that CasADi finds by its name.

#ifndef FRONTENDS_FILES_CASADI_EXPORTS_H_
#define FRONTENDS_FILES_CASADI_EXPORTS_H_

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "compiler/aot/interface.h"

namespace tangram::files {

struct CasadiExports {
  std::vector<ir::Graph> graphs;
  std::vector<aot::Export> exports;
};

// Each function comes with those of its first and second derivatives that it has.
absl::StatusOr<CasadiExports> for_casadi(std::span<const aot::Export> functions, aot::Abi abi);

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_CASADI_EXPORTS_H_
