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

int64_t OpSpec::integer(std::string_view name) const {
  return std::get<int64_t>(find(*this, name));
}

const Ints& OpSpec::ints(std::string_view name) const { return std::get<Ints>(find(*this, name)); }

const std::string& OpSpec::text(std::string_view name) const {
  return std::get<std::string>(find(*this, name));
}

double OpSpec::number(std::string_view name) const { return std::get<double>(find(*this, name)); }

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

Indexing Indexing::of(const OpSpec& spec) {
  Indexing indexing{.indexed = spec.ints("indexed"),
                    .clamps = spec.integer("clamps") != 0,
                    .unique = spec.integer("unique") != 0};
  for (size_t i = 0; i < spec.ints("axes").size(); ++i) {
    indexing.walks.push_back({spec.ints("axes")[i], spec.ints("follow")[i], spec.ints("steps")[i]});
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
          {{"indexed", indexed},
           {"axes", column(&Walk::axis)},
           {"follow", column(&Walk::follows)},
           {"steps", column(&Walk::step)},
           {"clamps", int64_t{clamps}},
           {"unique", int64_t{unique}}},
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
  Network network{.output = spec.integer("output")};
  auto next = spec.ints("labels").begin();
  for (int64_t rank : spec.ints("ranks")) {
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
          {{"labels", labels}, {"ranks", ranks}, {"output", output}},
          std::move(result)};
}

}  // namespace tangram::ir
