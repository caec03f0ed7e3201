#ifndef COMPILER_IR_OP_SPEC_H_
#define COMPILER_IR_OP_SPEC_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "compiler/ir/type.h"

namespace tangram::ir {

enum class OpKind {
#define TANGRAM_OP(kind, name, form, domain) kind,
#include "compiler/ir/op_table.inc"
#undef TANGRAM_OP
  Foreign,  // Of another dialect.
};

// The ODS class that an op derives from, and the element types that it takes. See base.td.
enum class Form { Unary, Binary, Compare, Map, Reduce, Custom };
enum class Domain { Any, Number, Float, Bits };

struct OpInfo {
  std::string_view name;
  Form form;
  Domain domain;
};

const OpInfo& info(OpKind kind);

inline bool is_reduction(OpKind kind) { return info(kind).form == Form::Reduce; }
inline bool is_elementwise(OpKind kind) {
  return !is_reduction(kind) && info(kind).form != Form::Custom;
}

// The binary op that a reduction repeats, and the scalar that it starts from.
OpKind combiner_of(OpKind reduction);
Array identity_of(OpKind reduction, DType dtype);

// All of an op but its operands.
struct OpSpec {
  using Attribute = std::variant<int64_t, Ints>;

  OpKind kind;
  // Named as in the ODS.
  std::vector<std::pair<std::string_view, Attribute>> attributes = {};
  // Read by the ops whose result does not follow from their operands, such as reshape.
  Type result = {};

  int64_t integer(std::string_view name) const;
  const Ints& ints(std::string_view name) const;
};

// The attributes of dot_general.
struct DotAxes {
  Ints lhs_batch, rhs_batch, lhs_contracting, rhs_contracting;

  static DotAxes of(const OpSpec& spec);
  Ints lhs_free(int64_t rank) const { return other_axes(rank, join(lhs_batch, lhs_contracting)); }
  Ints rhs_free(int64_t rank) const { return other_axes(rank, join(rhs_batch, rhs_contracting)); }
  DotAxes swapped() const { return {rhs_batch, lhs_batch, rhs_contracting, lhs_contracting}; }
};

// Which elements of a pad's input survive on one static axis, and where they land.
struct PadPlacement {
  int64_t first;  // So many are cropped before them.
  int64_t count;
  int64_t start;  // In the result.
  int64_t step;

  static PadPlacement of(const OpSpec& pad, int64_t axis, int64_t input_size);
};

// As a slice's limit: the end of the axis, whatever its extent.
inline constexpr int64_t kToEnd = INT64_MAX;

}  // namespace tangram::ir

#endif  // COMPILER_IR_OP_SPEC_H_
