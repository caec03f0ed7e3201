#include "compiler/ir/op_spec.h"

#include <algorithm>
#include <array>
#include <limits>

namespace tangram::ir {
namespace {

constexpr std::array kOps = {
#define TANGRAM_OP(kind, name, form, domain, cost, linearity, padding, effects) \
  OpInfo{name,                                                                  \
         Form::form,                                                            \
         Domain::domain,                                                        \
         cost,                                                                  \
         Linearity::linearity,                                                  \
         Padding::padding,                                                      \
         Effects::effects},
#include "compiler/ir/op_table.inc"
#undef TANGRAM_OP
    OpInfo{"", Form::Other, Domain::Any, 1, Linearity::Nonlinear, Padding::Sizes, Effects::Pure},
};

}  // namespace

const OpInfo& info(OpKind kind) { return kOps[static_cast<int>(kind)]; }

OpKind op_named(std::string_view name) {
  return static_cast<OpKind>(std::ranges::find(kOps.begin(), kOps.end() - 1, name, &OpInfo::name) -
                             kOps.begin());
}

OpKind combiner_of(OpKind kind) {
  using enum OpKind;
  switch (kind) {
    case ReduceSum:
    case Cumsum:
    case ScatterAdd: return Add;
    case ReduceProd:
    case Cumprod: return Mul;
    case ReduceMax:
    case Cummax:
    case ScatterMax: return Max;
    default: return Min;
  }
}

Array identity_of(OpKind kind, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const OpKind combiner = combiner_of(kind);
  Array identity = Array::scalar(dtype, combiner == OpKind::Mul);
  if (combiner == OpKind::Min) identity.set_complex(0, {kInfinity, kInfinity});
  if (combiner == OpKind::Max && dtype != DType::boolean)
    identity.set_complex(0, {-kInfinity, -kInfinity});
  return identity;
}

OpKind reduction_by(OpKind combiner) {
  using enum OpKind;
  constexpr std::array kAll = {ReduceSum, ReduceProd, ReduceMax, ReduceMin};
  return *std::ranges::find(kAll, combiner, combiner_of);
}

OpKind cumulative_by(OpKind combiner) {
  using enum OpKind;
  constexpr std::array kAll = {Cumsum, Cumprod, Cummax, Cummin};
  return *std::ranges::find(kAll, combiner, combiner_of);
}

const Attribute* OpSpec::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

OpSpec OpSpec::with(Attribute attribute) const {
  OpSpec copy = *this;
  std::erase_if(copy.attributes, [&](const Attribute& own) { return own.name == attribute.name; });
  copy.attributes.push_back(std::move(attribute));
  return copy;
}

PadPlacement PadPlacement::of(const OpSpec& pad, int64_t axis, int64_t input_size) {
  const int64_t low = pad.get(attr::low)[axis];
  const int64_t step = pad.get(attr::interior)[axis] + 1;
  const auto count_before = [&](int64_t position) {
    return std::clamp<int64_t>((position - low + step - 1) / step, 0, input_size);
  };
  const int64_t first = count_before(0);
  const int64_t count = count_before(pad.result.shape[axis].size()) - first;
  return {first, count, count == 0 ? 0 : low + first * step, step};
}

DotAxes DotAxes::of(const OpSpec& spec) {
  return {spec.get(attr::lhs_batch), spec.get(attr::rhs_batch), spec.get(attr::lhs_contracting),
          spec.get(attr::rhs_contracting)};
}

Indexing Indexing::of(const OpSpec& spec) {
  Indexing indexing{.indexed = spec.get(attr::indexed),
                    .clamps = spec.get(attr::clamps) != 0,
                    .unique = spec.get(attr::unique) != 0};
  for (size_t i = 0; i < spec.get(attr::axes).size(); ++i) {
    indexing.walks.push_back(
        {spec.get(attr::axes)[i], spec.get(attr::follow)[i], spec.get(attr::steps)[i]});
  }
  return indexing;
}

OpSpec Indexing::spec(OpKind kind, Type result) const {
  const auto column = [&](int64_t Walk::* field) {
    Ints values(walks.size());
    std::ranges::transform(walks, values.begin(), field);
    return values;
  };
  return {kind,
          {{attr::indexed, indexed},
           {attr::axes, column(&Walk::axis)},
           {attr::follow, column(&Walk::follows)},
           {attr::steps, column(&Walk::step)},
           {attr::clamps, int64_t{clamps}},
           {attr::unique, int64_t{unique}}},
          std::move(result)};
}

int64_t Indexing::reach(int64_t axis, const Ints& shape) const {
  int64_t distance = 0;
  for (const Walk& walk : walks) {
    if (walk.axis == axis) distance += walk.step * (shape[walk.follows] - 1);
  }
  return distance;
}

Network Network::of(const OpSpec& spec) {
  Network network{.output = spec.get(attr::output)};
  auto next = spec.get(attr::labels).begin();
  for (int64_t rank : spec.get(attr::ranks)) {
    network.terms.emplace_back(next, next + rank);
    next += rank;
  }
  return network;
}

OpSpec Network::spec(Type result) const {
  Ints labels;
  Ints ranks;
  for (const Ints& term : terms) {
    labels.insert(labels.end(), term.begin(), term.end());
    ranks.push_back(std::ssize(term));
  }
  return {OpKind::Einsum,
          {{attr::labels, labels}, {attr::ranks, ranks}, {attr::output, output}},
          std::move(result)};
}

}  // namespace tangram::ir
