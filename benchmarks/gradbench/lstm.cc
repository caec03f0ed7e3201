// The loss of a stack of LSTM layers with diagonal weights, which predicts each character's bits.

#include <cstddef>
#include <utility>
#include <vector>

#include "benchmarks/gradbench/evals.h"

namespace gradbench {
namespace {

struct Network {
  tg::Tensor layers;  // Two rows for each: the weights of its four gates, and their biases.
  tg::Tensor ends;    // The input's weights, the output's weights and the output's biases.
};
TANGRAM_FIELDS(Network, layers, ends);

// Two for each layer: its hidden state and its cell.
using States = std::vector<tg::Tensor>;

tg::Tensor loss(const Network& net, const tg::Tensor& initial, const tg::Tensor& text) {
  const tg::Tensor gates = tg::split_axis(net.layers, 1, {4, -1});
  const auto predict = [&](States states, const tg::Tensor& character) {
    tg::Tensor x = character * net.ends[0];
    for (std::size_t row = 0; row < states.size(); row += 2) {
      const auto gate = [&](int which, const tg::Tensor& from) {
        return from * gates[{row, which}] + gates[{row + 1, which}];
      };
      tg::Tensor& hidden = states[row];
      tg::Tensor& cell = states.at(row + 1);
      cell = cell * tg::logistic(gate(0, x)) +
             tg::logistic(gate(1, hidden)) * tg::tanh(gate(3, hidden));
      hidden = tg::logistic(gate(2, x)) * tg::tanh(cell);
      x = hidden;
    }
    return std::pair(states, x * net.ends[1] + net.ends[2]);
  };
  const tg::Tensor scores = tg::scan(predict, tg::unstack(initial), text[tg::Range{0, -1}]).second;
  // The 2 is the eval's: this is not quite a softmax.
  const tg::Tensor log_total = tg::log(tg::sum(tg::exp(scores), 1, {.keep_dims = true}) + 2);
  return -tg::mean(text[tg::Range{1}] * (scores - log_total));
}

}  // namespace

Json lstm(std::string_view function, const Json& input, Runner& run) {
  const Network net{tensor_field(input, "main_params"), tensor_field(input, "extra_params")};
  const tg::Tensor initial = tensor_field(input, "state");
  const tg::Tensor text = tensor_field(input, "sequence");
  if (function == "objective") return to_json(run(loss, net, initial, text));
  const Network slope = run(tg::grad(loss), net, initial, text);
  return to_json(tg::concatenate({tg::flatten(slope.layers), tg::flatten(slope.ends)}));
}

}  // namespace gradbench
