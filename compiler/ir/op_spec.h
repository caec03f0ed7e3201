#ifndef COMPILER_IR_OP_SPEC_H_
#define COMPILER_IR_OP_SPEC_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "compiler/ir/type.h"

namespace tangram::ir {

enum class OpKind {
#define TANGRAM_OP(kind, ...) kind,
#include "compiler/ir/op_table.inc"
#undef TANGRAM_OP
  Foreign,  // Of another dialect.
};

// An op's properties, which base.td explains.
enum class Form {
  Unary,
  Binary,
  Compare,
  Map,
  Reduce,
  Cumulative,
  Scatter,
  Control,
  Call,
  Resize,
  Other
};
enum class Domain { Any, Number, Real, Inexact, Float, Complex, Integer, Bits };
enum class Linearity { Nonlinear, Linear, Multilinear, LinearInFirst, Delegated };
enum class Padding { Zeros, Identity, Sizes };
enum class Effects { Pure, Fallible, Observable, OfRegions };

struct OpInfo {
  std::string_view name;
  Form form;
  Domain domain;
  int64_t cost;
  Linearity linearity;
  Padding padding;
  Effects effects;
};
const OpInfo& info(OpKind kind);
// Foreign if there is none.
OpKind op_named(std::string_view name);

inline bool is_reduction(OpKind kind) { return info(kind).form == Form::Reduce; }
inline bool is_cumulative(OpKind kind) { return info(kind).form == Form::Cumulative; }
inline bool is_scatter(OpKind kind) { return info(kind).form == Form::Scatter; }
inline bool is_control(OpKind kind) { return info(kind).form == Form::Control; }

inline bool is_resize(OpKind kind) { return info(kind).form == Form::Resize; }
inline bool is_loop(OpKind kind) { return kind == OpKind::Scan || kind == OpKind::While; }
// Whether the second region is a rule for the first, rather than code that runs.
inline bool has_rule(OpKind kind) { return kind == OpKind::CustomJvp || kind == OpKind::LinearMap; }
inline bool is_elementwise(OpKind kind) { return info(kind).form <= Form::Map; }
// Whether it runs even if nothing uses its result. See effects.h.
inline bool is_effect(OpKind kind) { return info(kind).effects == Effects::Observable; }

// The binary op that a reduction, a cumulative op or a scatter other than scatter_set repeats, and
// the scalar that changes nothing under it.
OpKind combiner_of(OpKind kind);
Array identity_of(OpKind kind, DType dtype);

// The reduction and the cumulative op that repeat Add, Mul, Max or Min.
OpKind reduction_by(OpKind combiner);
OpKind cumulative_by(OpKind combiner);

// The name of an attribute that holds a T.
template <typename T>
struct Key {
  std::string_view name;
};

// Those of the ODS. A callee declares its own beside them.
namespace attr {
#define TANGRAM_ATTRIBUTE(name, T) inline constexpr Key<T> name{#name};
#include "compiler/ir/op_table.inc"
#undef TANGRAM_ATTRIBUTE
}  // namespace attr

struct Attribute {
  template <typename T>
  Attribute(Key<T> key, std::type_identity_t<T> value) : name(key.name), value(std::move(value)) {}
  bool operator==(const Attribute&) const = default;

  std::string_view name;
  std::variant<int64_t, Ints, std::string, double> value;
};

// All of an op but its operands.
struct OpSpec {
  OpKind kind;
  std::vector<Attribute> attributes = {};
  // Read by the ops whose result does not follow from their operands, such as reshape.
  Type result = {};
  // All the results of a custom_call, which its callee may read in the same way.
  Types results = {};

  // Null if there is none.
  const Attribute* find(std::string_view name) const;
  template <typename T>
  const T& get(Key<T> key) const {
    return std::get<T>(find(key.name)->value);
  }
  // The same, but for one attribute.
  OpSpec with(Attribute attribute) const;
};

// The operands of an op with regions, or their types.
template <typename T>
struct Roles {
  std::vector<T> invariants = {};  // What the regions use from around them.
  std::vector<T> carries = {};     // Where a loop starts. Its first results are where it ends.
  std::vector<T> inputs = {};      // Scanned inputs, a switch's index, or a function's arguments.

  std::vector<T> all() const { return concat(invariants, carries, inputs); }
  // `flat`, cut as this is.
  template <typename U>
  Roles<U> cut(const std::vector<U>& flat) const {
    const auto first_carry = flat.begin() + std::ssize(invariants);
    const auto first_input = first_carry + std::ssize(carries);
    return {{flat.begin(), first_carry}, {first_carry, first_input}, {first_input, flat.end()}};
  }
};

// The attributes of dot_general.
struct DotAxes {
  Ints lhs_batch, rhs_batch, lhs_contracting, rhs_contracting;

  static DotAxes of(const OpSpec& spec);
  Ints lhs_free(int64_t rank) const { return other_axes(rank, concat(lhs_batch, lhs_contracting)); }
  Ints rhs_free(int64_t rank) const { return other_axes(rank, concat(rhs_batch, rhs_contracting)); }
  DotAxes swapped() const { return {rhs_batch, lhs_batch, rhs_contracting, lhs_contracting}; }
};

// The attributes of a gather or a scatter, which pair each element of the gather's result, or of
// the scatter's updates, with a place in the input. The index on an input axis is a start plus the
// axis's walks. An axis in `indexed` takes its start from an operand, of i32 or i64 and of the
// result's shape; any other starts at 0. A start is in range if its walks stay inside the axis.
struct Indexing {
  // Adds `step` times the index on the result's axis `follows`.
  struct Walk {
    int64_t axis;
    int64_t follows;
    int64_t step = 1;
  };

  Ints indexed = {};
  std::vector<Walk> walks = {};
  // A start that is out of range moves into it. Otherwise it reads zero, and drops the write.
  bool clamps = true;
  // A promise that no place is paired twice.
  bool unique = false;

  static Indexing of(const OpSpec& spec);
  OpSpec spec(OpKind kind, Type result) const;

  // How far the walks over a result of `shape` lead along `axis`.
  int64_t reach(int64_t axis, const Ints& shape) const;
};

// The attributes of einsum: the labels of each operand and, at `output` among them, the result's.
struct Network {
  std::vector<Ints> terms;
  int64_t output;

  static Network of(const OpSpec& spec);
  OpSpec spec(Type result) const;

  int64_t term_of(int64_t operand) const { return operand < output ? operand : operand + 1; }
};

inline constexpr int64_t kMaxPolygammaOrder = 100;

// Where a value goes in the message of a print.
inline constexpr std::string_view kPlaceholder = "{}";

// Which elements of a pad's input survive on one static axis, and where they land.
struct PadPlacement {
  int64_t first;  // So many are cropped before them.
  int64_t count;
  int64_t start;  // In the result.
  int64_t step;

  static PadPlacement of(const OpSpec& pad, int64_t axis, int64_t input_size);
};

// As a slice's limit, or an argsort's count: the end of the axis, whatever its extent.
inline constexpr int64_t kToEnd = INT64_MAX;

}  // namespace tangram::ir

#endif  // COMPILER_IR_OP_SPEC_H_
