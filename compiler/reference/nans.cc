#include "compiler/reference/nans.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "compiler/ir/callee.h"
#include "compiler/reference/evaluator.h"
#include "compiler/support/status.h"

namespace tangram::reference {
namespace {

bool is_nan(const Array& array, int64_t position) {
  const std::complex<double> value = array.complex(position);
  return std::isnan(value.real()) || std::isnan(value.imag());
}

std::string spell(const Array& array, int64_t position) {
  const std::complex<double> value = array.complex(position);
  return is_complex(array.dtype()) ? fmt::format("{:g}{:+g}j", value.real(), value.imag())
                                   : fmt::format("{:g}", value.real());
}

// "f32[2, 3] at [1, 0]".
std::string describe_place(const Array& array, int64_t position) {
  Ints index = row_major_strides(array.shape());
  for (size_t axis = 0; axis < index.size(); ++axis)
    index[axis] = position / index[axis] % array.shape()[axis];
  if (index.empty()) return format_as(ir::type_of(array));
  return fmt::format("{} at {}", ir::type_of(array), index);
}

Array one_cause(const Ints& shape, int64_t cause) {
  Array causes = Array::uninitialized(DType::i64, shape);
  std::fill_n(reinterpret_cast<int64_t*>(causes.data()), causes.size(), cause);
  return causes;
}

int64_t first_cause(const Evaluated& value) {
  const std::optional<int64_t> position = first_nan(value.array);
  return position ? value.causes.integer(*position) : 0;
}

// For each element of the result, the cause of a NaN among the elements that it is made of.
Array inherited_causes(ir::Op op, const std::vector<Evaluated>& operands, const Ints& shape) {
  using enum ir::OpKind;
  const auto spoilt = std::ranges::find_if(operands, first_cause);
  if (spoilt == operands.end()) return one_cause(shape, 0);
  // These mix too many elements to tell them apart.
  if (op.kind() == DotGeneral || op.kind() == Einsum || op.kind() == CustomCall)
    return one_cause(shape, first_cause(*spoilt));
  if (op.kind() == Require || op.kind() == CheckIndex) return operands[0].causes;

  // The others move the causes as they move the elements, and keep one where those meet.
  ir::OpSpec spec = op.spec();
  spec.result.dtype = DType::i64;
  if (ir::is_elementwise(spec.kind) && spec.kind != Select)
    return evaluate({.kind = Max, .result = spec.result},
                    {{operands.front().causes, operands.back().causes}});
  if (ir::is_reduction(spec.kind)) spec.kind = ReduceMax;
  if (ir::is_cumulative(spec.kind)) spec.kind = Cummax;
  if (ir::is_scatter(spec.kind) && spec.kind != ScatterSet) spec.kind = ScatterMax;
  return evaluate(spec, ir::map(operands, [](const Evaluated& operand) {
                    return is_inexact(operand.array.dtype()) ? operand.causes : operand.array;
                  }));
}

}  // namespace

std::optional<int64_t> first_nan(const Array& array) {
  for (int64_t i = 0, size = is_inexact(array.dtype()) ? array.size() : 0; i < size; ++i) {
    if (is_nan(array, i)) return i;
  }
  return std::nullopt;
}

Evaluated NanCauses::of_argument(const Array& argument, std::string_view description) {
  return settle(argument, one_cause(argument.shape(), 0), [&](int64_t position) {
    return error("{} has a NaN, in {}", description, describe_place(argument, position));
  });
}

Evaluated NanCauses::of_result(ir::Op op, const std::vector<Evaluated>& operands,
                               const Array& result) {
  if (!first_nan(result)) return {result, one_cause(result.shape(), 0)};
  return settle(result, inherited_causes(op, operands, result.shape()), [&](int64_t position) {
    const auto element = [&](const Evaluated& operand) { return spell(operand.array, position); };
    const std::string from =
        ir::is_elementwise(op.kind())
            ? fmt::format(" from {}", fmt::join(ir::map(operands, element), " and "))
            : "";
    const std::string label = op.location().label();
    const bool is_verdict = op.kind() == ir::OpKind::Constant && !label.empty();
    return at(
        op.location().place(),
        error("{} makes a NaN{}, in {}{}{}{}", name_for_users(op), from,
              describe_place(result, position), label.empty() ? "" : "\nnote: it is part of the ",
              label, is_verdict ? ", which does not exist here, or is lost in rounding" : ""));
  });
}

absl::Status NanCauses::explain(const Evaluated& value) const {
  return causes_[first_cause(value)];
}

Evaluated NanCauses::settle(const Array& array, const Array& inherited,
                            absl::FunctionRef<absl::Status(int64_t)> describe) {
  const int64_t fresh = std::ssize(causes_);
  Array causes = one_cause(array.shape(), 0);
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    if (!is_nan(array, i)) continue;
    const int64_t cause = inherited.integer(i) != 0 ? inherited.integer(i) : fresh;
    if (cause == std::ssize(causes_)) causes_.push_back(describe(i));
    causes.set_integer(i, cause);
  }
  return {array, causes};
}

}  // namespace tangram::reference
