#include "compiler/ir/op_spec.h"

#include <algorithm>
#include <array>
#include <limits>

namespace tangram::ir {
namespace {

constexpr std::array kOps = {
#define TANGRAM_OP(kind, name, form, domain) OpInfo{name, Form::form, Domain::domain},
#include "compiler/ir/op_table.inc"
#undef TANGRAM_OP
    OpInfo{"", Form::Custom, Domain::Any},
};

const OpSpec::Attribute& find(const OpSpec& spec, std::string_view name) {
  return std::ranges::find_if(spec.attributes, [&](auto& entry) { return entry.first == name; })
      ->second;
}

}  // namespace

const OpInfo& info(OpKind kind) { return kOps[static_cast<int>(kind)]; }

OpKind combiner_of(OpKind reduction) {
  switch (reduction) {
    case OpKind::ReduceSum: return OpKind::Add;
    case OpKind::ReduceProd: return OpKind::Mul;
    case OpKind::ReduceMax: return OpKind::Max;
    default: return OpKind::Min;
  }
}

Array identity_of(OpKind reduction, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (reduction) {
    case OpKind::ReduceSum: return Array::scalar(dtype, 0);
    case OpKind::ReduceProd: return Array::scalar(dtype, 1);
    case OpKind::ReduceMax: return Array::scalar(dtype, dtype == DType::boolean ? 0 : -kInfinity);
    default: return Array::scalar(dtype, kInfinity);
  }
}

int64_t OpSpec::integer(std::string_view name) const {
  return std::get<int64_t>(find(*this, name));
}

const Ints& OpSpec::ints(std::string_view name) const { return std::get<Ints>(find(*this, name)); }

PadPlacement PadPlacement::of(const OpSpec& pad, int64_t axis, int64_t input_size) {
  const int64_t low = pad.ints("low")[axis];
  const int64_t step = pad.ints("interior")[axis] + 1;
  const auto count_before = [&](int64_t position) {
    return std::clamp<int64_t>((position - low + step - 1) / step, 0, input_size);
  };
  const int64_t first = count_before(0);
  const int64_t count = count_before(pad.result.shape[axis].size()) - first;
  return {first, count, count == 0 ? 0 : low + first * step, step};
}

DotAxes DotAxes::of(const OpSpec& spec) {
  return {spec.ints("lhs_batch"), spec.ints("rhs_batch"), spec.ints("lhs_contracting"),
          spec.ints("rhs_contracting")};
}

}  // namespace tangram::ir
