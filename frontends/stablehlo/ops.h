// What each StableHLO op means in Tangram.

#ifndef FRONTENDS_STABLEHLO_OPS_H_
#define FRONTENDS_STABLEHLO_OPS_H_

#include <absl/status/statusor.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "compiler/ir/graph.h"

namespace tangram::stablehlo {

// A parsed op, the same from either form. Each getter takes the attribute's names in both.
struct SourceOp {
  using Names = std::initializer_list<std::string_view>;
  using Attribute = std::variant<int64_t, Ints, std::string, Array>;

  ir::Values operands;
  ir::Type result;
  // The fields of a nested attribute are entries of their own. A keyword that follows no name is
  // under "keyword0", "keyword1", …; a region that is one binary op has its name under "applies".
  std::map<std::string, Attribute, std::less<>> attributes;

  template <typename T>
  absl::StatusOr<T> get(Names names) const;
};

struct Import {
  static constexpr int kAnyNumber = -1;

  int operands;
  // Builds with the vocabulary.
  std::function<absl::StatusOr<ir::Value>(const SourceOp&)> build;
};

// Fails, naming the op, if it is not supported.
absl::StatusOr<const Import*> find_import(std::string_view name);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_OPS_H_
