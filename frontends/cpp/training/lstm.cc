#include <utility>
#include <vector>

#include "frontends/cpp/training/checker.h"
#include "tangram/control.h"
#include "tangram/layers.h"
#include "tangram/random.h"

namespace tangram {
namespace {

using detail::training::Checker;

constexpr int64_t kGates = 4;

int64_t width_of(const Checker& require, const Lstm& layer) {
  require.rank("recurrent", layer.recurrent, 2);
  const int64_t width = layer.recurrent.extent(1, require.site);
  require.shape("recurrent", layer.recurrent, {kGates * width, width});
  require.extent("input.weight", layer.input.weight, 0, kGates * width);
  return width;
}

void check_state(const Checker& require, const LstmState& state, const Tensor& like) {
  require.same_shape("hidden", state.hidden, "a state", like);
  require.same_shape("cell", state.cell, "a state", like);
}

// `projected` is the input's share of the gates.
LstmState advanced(const Lstm& layer, const LstmState& state, const Tensor& projected) {
  const Tensor fed_back = matmul(state.hidden, transpose(layer.recurrent));
  const std::vector<Tensor> gates = split(projected + fed_back, kGates, -1);
  const Tensor cell = logistic(gates[1]) * state.cell + logistic(gates[0]) * tanh(gates[2]);
  return {logistic(gates[3]) * tanh(cell), cell};
}

}  // namespace

Lstm Lstm::init(const Tensor& key, int64_t inputs, int64_t width, const LayerOptions& options,
                Site site) {
  const Checker require{"Lstm", site};
  require.at_least(1, "inputs", inputs);
  require.at_least(1, "width", width);
  const std::vector<Tensor> keys = random::split({key, site});
  const int64_t rows = kGates * width;
  Dense input = Dense::init(keys[0], inputs, rows, options, site);
  // A cell that starts by remembering passes gradients far back.
  if (options.bias) input.bias = convert(iota({rows}) / width == 1, options.dtype);
  return {input, options.initializer(keys[1], {rows, width}, width, rows, options.dtype, site)};
}

LstmState Lstm::step(const LstmState& state, const Tensor& x, Site site) const {
  const Checker require{"Lstm", site};
  const int64_t width = width_of(require, *this);
  const Tensor projected = input(x, site);
  check_state(require, state, slice(projected, {.axis = -1, .stop = width}));
  return advanced(*this, state, projected);
}

std::pair<Tensor, LstmState> Lstm::operator()(const Tensor& xs, const LstmOptions& options,
                                              Site site) const {
  const Checker require{"Lstm", site};
  const int64_t width = width_of(require, *this);
  require.least_rank("xs", xs, 2);
  Tensor is_present;
  if (options.mask) {
    require.bools("mask", *options.mask);
    require.same_shape("mask", *options.mask, "xs", xs, 1);
    is_present = expand_dims(*options.mask, -1);
  }
  // One large product for all times. Padding may hold anything, so it is cleared first.
  const Tensor projected = input(options.mask ? select(is_present, xs, 0) : xs, site);

  const Tensor zero = zeros_like(sum(slice(projected, {.axis = -1, .stop = width}), 0));
  LstmState first = options.initial.value_or(LstmState{zero, zero});
  check_state(require, first, zero);
  const DType dtype = promote_types(promote_types(zero.dtype(), recurrent.dtype()),
                                    promote_types(first.hidden.dtype(), first.cell.dtype()));
  first = {convert(first.hidden, dtype), convert(first.cell, dtype)};

  const auto advance = [&](const LstmState& state, const std::vector<Tensor>& row) {
    const LstmState next = advanced(*this, state, row[0]);
    if (!options.mask) return std::pair(next, next.hidden);
    const auto if_present = [&](const Tensor& a, const Tensor& b) { return select(row[1], a, b); };
    return std::pair(map_fields(if_present, next, state), select(row[1], next.hidden, 0));
  };
  std::vector<Tensor> rows = {projected};
  if (options.mask) rows.push_back(is_present);
  const auto [last, outputs] = scan(advance, first, rows, {.reverse = options.reverse}, site);
  return {outputs, last};
}

}  // namespace tangram
