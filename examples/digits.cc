// Trains a small network on 8×8 hand-written digits, with a compiled training step.
//
// Usage: digits DIGITS.csv

#include <tangram/optimizers.h>
#include <tangram/shaped_layers.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

namespace tg = tangram;

constexpr int kPixels = 64;
constexpr int kHidden = 128;
constexpr int kClasses = 10;
constexpr int kSteps = 600;
constexpr double kRequiredAccuracy = 0.95;

// The C++ compiler checks these shapes. "batch" is any number, but the same in both.
using Pixels = tg::Shaped<float, "batch", kPixels>;
using Labels = tg::Shaped<int, "batch">;

struct Digits {
  Pixels pixels;
  Labels labels;
};
TANGRAM_FIELDS(Digits, pixels, labels);

struct Network {
  tg::ShapedDense<float, kPixels, kHidden> hidden;
  tg::ShapedDense<float, kHidden, kClasses> output;
};
TANGRAM_FIELDS(Network, hidden, output);

tg::Shaped<float, "batch", kClasses> scores(const Network& net, const Pixels& pixels) {
  return net.output(tg::tanh(net.hidden(pixels / 16)));
}

tg::Shaped<float> loss(const Network& net, const Digits& digits) {
  return tg::mean(tg::cross_entropy(scores(net, digits.pixels), digits.labels));
}

tg::Shaped<double> accuracy(const Network& net, const Digits& digits) {
  return tg::mean(tg::convert<double>(tg::argmax<-1>(scores(net, digits.pixels)) == digits.labels));
}

// The rows to train on, and every fifth row, which is held out.
std::pair<Digits, Digits> read_digits(const std::string& path) {
  std::ifstream file(path);
  std::array<std::vector<float>, 2> pixels;
  std::array<std::vector<int>, 2> labels;
  int row = 0;
  for (std::string line; std::getline(file, line); ++row) {
    std::istringstream fields(line);
    const int part = row % 5 == 4 ? 1 : 0;
    char comma = 0;
    for (int i = 0; i < kPixels; ++i) fields >> pixels[part].emplace_back() >> comma;
    if (!(fields >> labels[part].emplace_back())) {
      throw std::runtime_error(path + ":" + std::to_string(row + 1) +
                               ": expected 64 pixels and a label");
    }
  }
  if (row < 5) throw std::runtime_error("cannot read digits from " + path);
  const auto part = [&](int i) {
    return Digits{Pixels(tg::tensor(pixels[i], {-1, kPixels})), Labels(tg::tensor(labels[i]))};
  };
  return {part(0), part(1)};
}

double train(const std::string& path) {
  const auto [training, held_out] = read_digits(path);
  std::printf("%ld digits to train on, %ld held out\n", training.labels.size(),
              held_out.labels.size());

  const std::vector<tg::Tensor> keys = tg::random::split(tg::random::key(1));
  const tg::Optimizer optimizer = tg::sgd({.rate = 0.2, .momentum = 0.9});
  tg::Training<Network> state = optimizer.init(Network{
      .hidden = decltype(Network::hidden)::init(keys[0]),
      .output = decltype(Network::output)::init(keys[1]),
  });

  const auto step = tg::jit_in_place([&](tg::Training<Network>& own, const Digits& digits) {
    const auto [value, slope] = tg::value_and_grad(loss)(own.parameters, digits);
    own = optimizer.update(own, slope);
    return value;
  });
  const auto score = tg::jit(accuracy);
  for (int i = 1; i <= kSteps; ++i) {
    const tg::Shaped<float> value = step(state, training);
    if (i == 1 || i % 50 == 0) {
      std::printf("step %3d   loss %.4f   training accuracy %5.1f%%\n", i, value.item(),
                  100 * score(state.parameters, training).item());
    }
  }
  return score(state.parameters, held_out).item();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: digits DIGITS.csv\n", stderr);
    return 2;
  }
  try {
    const double reached = train(argv[1]);
    std::printf("held-out accuracy %.1f%%\n", 100 * reached);
    return reached > kRequiredAccuracy ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
