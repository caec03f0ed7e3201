// What each StableHLO op means in Tangram.

#ifndef FRONTENDS_STABLEHLO_OPS_H_
#define FRONTENDS_STABLEHLO_OPS_H_

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/support/status.h"

namespace tangram::stablehlo {

// A parsed op, the same from either form. Each getter takes the attribute's names in both.
struct SourceOp {
  using Names = std::initializer_list<std::string_view>;
  // The first is for a kind that no import takes.
  using Attribute = std::variant<std::monostate, int64_t, Ints, std::string, Array>;

  ir::Values operands;
  ir::Type result;  // The first.
  ir::Types results;
  ir::Types declared;  // With unknown_extent() for each `?`.
  // As functions or, for control flow, to be inlined on the given arguments.
  std::vector<ir::Graph> regions;
  int64_t region_count = 0;
  std::function<absl::StatusOr<ir::Values>(int64_t region, const ir::Values&)> inline_region;
  // Any function of the module.
  std::function<absl::StatusOr<ir::Graph>(std::string_view name, const ir::Types&)> read_function;
  std::function<absl::StatusOr<ir::Values>(std::string_view name, const ir::Values&)>
      inline_function;
  // The fields of a nested attribute are entries of their own, and nested lists are flat. A keyword
  // that follows no name is under "keyword0", "keyword1", ….
  std::map<std::string, Attribute, std::less<>> attributes;
  // Those that are the op's own, and that no getter has been asked for yet.
  mutable std::set<std::string> unread;

  template <typename T>
  absl::StatusOr<T> get(Names names) const {
    for (std::string_view name : names) {
      const auto found = attributes.find(name);
      if (found == attributes.end()) continue;
      unread.erase(found->first);
      if (const T* value = std::get_if<T>(&found->second)) return *value;
      return error("has an attribute `{}` of the wrong kind", name);
    }
    return error("lacks the attribute `{}`", *names.begin());
  }

  // For an attribute that may be left out. One of the wrong kind is still an error.
  template <typename T>
  absl::StatusOr<T> get_or(Names names, T usual) const {
    if (has(names)) return get<T>(names);
    return usual;
  }

  bool has(Names names) const;
  // Either form leaves an empty list out, and a flag that is false.
  absl::StatusOr<Ints> list(Names names) const { return get_or<Ints>(names, {}); }
  absl::StatusOr<bool> is_set(std::string_view name) const;
  // A list of `count` integers, in any spelling, that may be left out if all are `usual`.
  absl::StatusOr<Ints> list(Names names, int64_t count, int64_t usual) const;

  // Once the op is built: fails, naming it, if an attribute that could matter was passed over.
  absl::Status check_all_read() const;
};

struct Import {
  static constexpr int kAnyNumber = -1;

  // These build with the op builders.
  using BuildOne = std::function<absl::StatusOr<ir::Value>(const SourceOp&)>;
  using BuildAll = absl::StatusOr<ir::Values> (*)(const SourceOp&);

  absl::StatusOr<ir::Values> apply(const SourceOp& op) const;

  int operands;
  std::variant<BuildOne, BuildAll> build;
  int regions = 0;
  bool is_control_flow = false;
};

using Imports = absl::flat_hash_map<std::string_view, Import>;

// Those of the other files of *_ops.cc.
Imports call_imports();
Imports control_imports();
Imports indexing_imports();
Imports reduction_imports();
Imports matrix_imports();
Imports random_imports();
Imports symbolic_imports();

// The custom calls to LAPACK.
bool is_matrix_call(std::string_view target);
absl::StatusOr<ir::Values> import_matrix_call(const SourceOp& op);

ir::Extent unknown_extent();
bool fits(const ir::Type& declared, const ir::Type& actual);

// `a`, where `is_unread` is false. If it comes from a geqrf, that may spare the reflectors' work.
ir::Value without_unread_reflectors(ir::Value is_unread, ir::Value a);
// `a`. If it is the lower triangle of a potrf, it no longer depends on what that leaves above.
ir::Value without_unread_triangle(ir::Value a);

// Fails, naming the target, if it is not supported.
absl::Status check_custom_call(std::string_view target);

// Fails, naming the op, if it is not supported.
absl::StatusOr<const Import*> find_import(std::string_view name);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_OPS_H_
