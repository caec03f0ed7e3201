#include "compiler/reference/evaluator.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "compiler/ir/builder.h"

namespace tangram::reference {
namespace {

using ir::OpKind;
using ir::OpSpec;
using Arrays = std::span<const Array>;

template <typename Number>
bool compare(OpKind kind, Number a, Number b) {
  switch (kind) {
    case OpKind::Eq: return a == b;
    case OpKind::Ne: return a != b;
    case OpKind::Lt: return a < b;
    case OpKind::Le: return a <= b;
    case OpKind::Gt: return a > b;
    default: return a >= b;
  }
}

// NaN wins, and +0 is above -0.
double maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<double>::quiet_NaN();
  if (a == b) return std::signbit(a) ? b : a;
  return std::max(a, b);
}

// f32 goes through double too, and is rounded when stored.
double apply(OpKind kind, double a, double b) {
  switch (kind) {
    case OpKind::Add: return a + b;
    case OpKind::Sub: return a - b;
    case OpKind::Mul: return a * b;
    case OpKind::Div: return a / b;
    case OpKind::Pow: return std::pow(a, b);
    case OpKind::Max: return maximum(a, b);
    case OpKind::Min: return -maximum(-a, -b);
    case OpKind::Neg: return -a;
    case OpKind::Abs: return std::abs(a);
    case OpKind::Sign: return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
    case OpKind::Exp: return std::exp(a);
    case OpKind::Expm1: return std::expm1(a);
    case OpKind::Log: return std::log(a);
    case OpKind::Log1p: return std::log1p(a);
    case OpKind::Sin: return std::sin(a);
    case OpKind::Cos: return std::cos(a);
    case OpKind::Tanh: return std::tanh(a);
    case OpKind::Logistic: return static_cast<double>(1 / (1 + std::exp(-1.0L * a)));
    case OpKind::Erf: return std::erf(a);
    case OpKind::Sqrt: return std::sqrt(a);
    case OpKind::Rsqrt: return 1 / std::sqrt(a);
    case OpKind::IsFinite: return std::isfinite(a);
    default: return compare(kind, a, b);
  }
}

int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if (bits & 1) result *= square;
  }
  return static_cast<int64_t>(result);
}

// i32 goes through 64 bits too, and wraps when stored.
int64_t apply(OpKind kind, int64_t a, int64_t b) {
  const auto wrapping_a = static_cast<uint64_t>(a);
  const auto wrapping_b = static_cast<uint64_t>(b);
  const auto negated = static_cast<int64_t>(-wrapping_a);
  switch (kind) {
    case OpKind::Add: return static_cast<int64_t>(wrapping_a + wrapping_b);
    case OpKind::Sub: return static_cast<int64_t>(wrapping_a - wrapping_b);
    case OpKind::Mul: return static_cast<int64_t>(wrapping_a * wrapping_b);
    case OpKind::Div:
      if (b == 0) return -1;
      return b == -1 ? negated : a / b;
    case OpKind::Pow: return power(a, b);
    case OpKind::Max: return std::max(a, b);
    case OpKind::Min: return std::min(a, b);
    case OpKind::Neg: return negated;
    case OpKind::Abs: return a < 0 ? negated : a;
    case OpKind::Sign: return std::clamp<int64_t>(a, -1, 1);
    case OpKind::And: return a & b;
    case OpKind::Or: return a | b;
    case OpKind::Xor: return a ^ b;
    case OpKind::Not: return ~a;
    default: return compare(kind, a, b);
  }
}

void elementwise(OpKind kind, Arrays operands, Array& result) {
  const Array& a = operands.front();
  const Array& b = operands.back();
  for (int64_t i = 0, size = result.size(); i < size; ++i) {
    if (kind == OpKind::Select) {
      result.set_from(i, operands[a.integer(i) ? 1 : 2], i);
    } else if (kind == OpKind::Convert || kind == OpKind::StopGradient) {
      result.set_from(i, a, i);
    } else if (kind == OpKind::Not && a.dtype() == DType::boolean) {
      result.set_integer(i, !a.integer(i));
    } else if (is_float(a.dtype())) {
      result.set_real(i, apply(kind, a.real(i), b.real(i)));
    } else {
      result.set_integer(i, apply(kind, a.integer(i), b.integer(i)));
    }
  }
}

// Calls `visit(position, index)` for each element of `shape`, in row-major order.
template <typename Visit>
void for_each_index(const Ints& shape, Visit visit) {
  Ints index(shape.size(), 0);
  for (int64_t position = 0, size = product(shape); position < size; ++position) {
    visit(position, index);
    for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

template <typename IndexOnAxis>
int64_t position_in(const Array& array, IndexOnAxis index_on) {
  int64_t position = 0;
  for (int64_t axis = 0; axis < std::ssize(array.shape()); ++axis) {
    position = position * array.shape()[axis] + index_on(axis);
  }
  return position;
}

// The position in `array` of each combination of indices on `axes`, with 0 on the others.
Ints positions_along(const Array& array, const Ints& axes) {
  const Ints strides = ir::pick(row_major_strides(array.shape()), axes);
  Ints positions;
  for_each_index(ir::pick(array.shape(), axes), [&](int64_t, const Ints& index) {
    positions.push_back(
        std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}));
  });
  return positions;
}

void reduce(const OpSpec& spec, const Array& input, Array& result) {
  const OpKind combiner = ir::combiner_of(spec.kind);
  const Ints terms = positions_along(input, spec.ints("axes"));
  const Ints kept = ir::other_axes(std::ssize(input.shape()), spec.ints("axes"));
  const Array identity = ir::identity_of(spec.kind, input.dtype());
  int64_t position = 0;
  for (int64_t start : positions_along(input, kept)) {
    if (!is_float(input.dtype())) {
      int64_t total = identity.integer(0);
      for (int64_t term : terms) total = apply(combiner, total, input.integer(start + term));
      result.set_integer(position++, total);
    } else if (combiner == OpKind::Add) {
      long double total = 0;
      for (int64_t term : terms) total += input.real(start + term);
      result.set_real(position++, static_cast<double>(total));
    } else {
      double total = identity.real(0);
      for (int64_t term : terms) total = apply(combiner, total, input.real(start + term));
      result.set_real(position++, total);
    }
  }
}

void dot_general(const ir::DotAxes& axes, const Array& lhs, const Array& rhs, Array& result) {
  const Ints lhs_batches = positions_along(lhs, axes.lhs_batch);
  const Ints rhs_batches = positions_along(rhs, axes.rhs_batch);
  const Ints lhs_terms = positions_along(lhs, axes.lhs_contracting);
  const Ints rhs_terms = positions_along(rhs, axes.rhs_contracting);
  const Ints rows = positions_along(lhs, axes.lhs_free(std::ssize(lhs.shape())));
  const Ints columns = positions_along(rhs, axes.rhs_free(std::ssize(rhs.shape())));
  int64_t position = 0;
  const auto append_sum = [&](int64_t lhs_start, int64_t rhs_start) {
    if (is_float(result.dtype())) {
      long double total = 0;
      for (size_t k = 0; k < lhs_terms.size(); ++k) {
        total += lhs.real(lhs_start + lhs_terms[k]) * rhs.real(rhs_start + rhs_terms[k]);
      }
      result.set_real(position++, static_cast<double>(total));
    } else {
      int64_t total = 0;
      for (size_t k = 0; k < lhs_terms.size(); ++k) {
        total = apply(OpKind::Add, total,
                      apply(OpKind::Mul, lhs.integer(lhs_start + lhs_terms[k]),
                            rhs.integer(rhs_start + rhs_terms[k])));
      }
      result.set_integer(position++, total);
    }
  };
  for (size_t batch = 0; batch < lhs_batches.size(); ++batch) {
    for (int64_t row : rows) {
      for (int64_t column : columns) {
        append_sum(lhs_batches[batch] + row, rhs_batches[batch] + column);
      }
    }
  }
}

// Fills `result` with the elements of `input` at `source(index, axis of input)`.
template <typename Source>
void gather(const Array& input, Array& result, Source source) {
  for_each_index(result.shape(), [&](int64_t position, const Ints& index) {
    result.set_from(position, input,
                    position_in(input, [&](int64_t axis) { return source(index, axis); }));
  });
}

// Copies each element of `input` to `target(index, axis)`, if that is inside `result`.
template <typename Target>
void place(const Array& input, Array& result, Target target) {
  for_each_index(input.shape(), [&](int64_t from, const Ints& index) {
    bool inside = true;
    const int64_t destination = position_in(result, [&](int64_t axis) -> int64_t {
      const int64_t i = target(index, axis);
      inside = inside && i >= 0 && i < result.shape()[axis];
      return inside ? i : 0;
    });
    if (inside) result.set_from(destination, input, from);
  });
}

void rearrange(const OpSpec& spec, Arrays operands, Array& result) {
  const Array& input = operands[0];
  switch (spec.kind) {
    case OpKind::Transpose:
      return place(input, result, [&order = spec.ints("permutation")](auto& index, int64_t axis) {
        return index[order[axis]];
      });
    case OpKind::BroadcastInDim:
      return gather(input, result, [&, &axes = spec.ints("axes")](auto& index, int64_t axis) {
        return input.shape()[axis] == 1 ? 0 : index[axes[axis]];
      });
    case OpKind::Slice:
      return gather(
          input, result,
          [&start = spec.ints("start"), &stride = spec.ints("stride")](auto& index, int64_t axis) {
            return start[axis] + index[axis] * stride[axis];
          });
    case OpKind::Pad:
      gather(operands[1], result, [](auto&, int64_t) { return 0; });
      return place(
          input, result,
          [&low = spec.ints("low"), &interior = spec.ints("interior")](auto& index, int64_t axis) {
            return low[axis] + index[axis] * (interior[axis] + 1);
          });
    case OpKind::Concatenate: {
      const int64_t joined = spec.integer("axis");
      int64_t offset = 0;
      for (const Array& part : operands) {
        place(part, result, [&](auto& index, int64_t axis) {
          return index[axis] + (axis == joined ? offset : 0);
        });
        offset += part.shape()[joined];
      }
      return;
    }
    default: std::abort();  // An op of the dialect has no meaning here.
  }
}

}  // namespace

Array evaluate(const OpSpec& spec, Arrays operands) {
  if (spec.kind == OpKind::Reshape) return operands[0].reshaped(spec.result.sizes());
  Array result = Array::uninitialized(spec.result.dtype, spec.result.sizes());
  if (result.size() == 0) return result;
  if (ir::is_elementwise(spec.kind)) {
    elementwise(spec.kind, operands, result);
  } else if (ir::is_reduction(spec.kind)) {
    reduce(spec, operands[0], result);
  } else if (spec.kind == OpKind::DotGeneral) {
    dot_general(ir::DotAxes::of(spec), operands[0], operands[1], result);
  } else if (spec.kind == OpKind::Iota) {
    for_each_index(result.shape(), [&, axis = spec.integer("axis")](int64_t position, auto& index) {
      result.set_integer(position, index[axis]);
    });
  } else {
    rearrange(spec, operands, result);
  }
  return result;
}

std::vector<Array> evaluate(ir::Function function, Arrays arguments) {
  const std::vector<ir::Op> ops = function.ops();
  const ir::Values results = ir::values_of(function.results());
  ir::ValueMap<int64_t> uses_left;
  for (ir::Value result : results) ++uses_left[result];
  for (ir::Op op : ops) {
    for (ir::Value operand : op.operands()) ++uses_left[operand];
  }

  ir::ValueMap<Array> arrays;
  for (const ir::Port& argument : function.arguments()) {
    arrays.emplace(argument.value, arguments[arrays.size()]);
  }
  for (ir::Op op : ops) {
    const ir::Values operands = op.operands();
    arrays.emplace(op.result(), op.kind() == OpKind::Constant
                                    ? op.elements()
                                    : evaluate(op.spec(), ir::lookup(arrays, operands)));
    for (ir::Value operand : operands) {
      if (--uses_left[operand] == 0) arrays.erase(operand);
    }
  }
  return ir::lookup(arrays, results);
}

}  // namespace tangram::reference
