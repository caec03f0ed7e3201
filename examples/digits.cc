// Trains a small network on 8×8 hand-written digits, with a compiled training step.
//
// Usage: digits DIGITS.csv

#include <tangram/tangram.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <random>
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

struct Network {
  tg::Tensor w1, b1, w2, b2;
};
TANGRAM_FIELDS(Network, w1, b1, w2, b2);

struct Digits {
  tg::Tensor pixels, labels;
};
TANGRAM_FIELDS(Digits, pixels, labels);

struct Training {
  Network net, velocity;
};
TANGRAM_FIELDS(Training, net, velocity);

tg::Tensor scores(const Network& net, const Digits& digits) {
  const tg::Tensor hidden = tg::tanh(tg::matmul(digits.pixels / 16, net.w1) + net.b1);
  return tg::matmul(hidden, net.w2) + net.b2;
}

tg::Tensor is_label(const Digits& digits) {
  return tg::reshape(digits.labels, {-1, 1}) == tg::iota({kClasses}, 0, tg::DType::i32);
}

// Cross-entropy.
tg::Tensor loss(const Network& net, const Digits& digits) {
  tg::Tensor logits = scores(net, digits);
  logits -= tg::stop_gradient(tg::max(logits, -1, {.keep_dims = true}));
  const tg::Tensor of_label = tg::sum(tg::select(is_label(digits), logits, 0), -1);
  return tg::mean(tg::log(tg::sum(tg::exp(logits), -1)) - of_label);
}

tg::Tensor accuracy(const Network& net, const Digits& digits) {
  const tg::Tensor logits = scores(net, digits);
  const tg::Tensor of_label =
      tg::sum(tg::select(is_label(digits), logits, 0), -1, {.keep_dims = true});
  return tg::mean(tg::convert(tg::all(is_label(digits) | (logits < of_label), -1), tg::DType::f64));
}

// Gradient descent with momentum.
std::pair<Training, tg::Tensor> train_step(const Training& state, const Digits& digits) {
  const auto [value, slope] = tg::value_and_grad(loss)(state.net, digits);
  const Network velocity = tg::add_fields(tg::scale_fields(state.velocity, 0.9), slope);
  const Network net =
      tg::map_fields([](auto w, auto v) { return w - 0.2 * v; }, state.net, velocity);
  return {{net, velocity}, value};
}

tg::Tensor random_weights(int rows, int columns, std::mt19937& random) {
  std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(rows)));
  std::vector<float> weights(static_cast<size_t>(rows) * columns);
  for (float& weight : weights) weight = normal(random);
  return tg::tensor(weights, {rows, columns});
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
    return Digits{tg::tensor(pixels[i], {-1, kPixels}), tg::tensor(labels[i])};
  };
  return {part(0), part(1)};
}

double train(const std::string& path) {
  const auto [training, held_out] = read_digits(path);
  std::printf("%ld digits to train on, %ld held out\n", training.labels.size(),
              held_out.labels.size());

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same run every time.
  const Network start = {
      .w1 = random_weights(kPixels, kHidden, random),
      .b1 = tg::zeros({kHidden}, tg::DType::f32),
      .w2 = random_weights(kHidden, kClasses, random),
      .b2 = tg::zeros({kClasses}, tg::DType::f32),
  };
  Training state = {start, tg::map_fields(tg::zeros_like, start)};

  const auto step = tg::jit(train_step);
  const auto score = tg::jit(accuracy);
  for (int i = 1; i <= kSteps; ++i) {
    const auto [next, value] = step(state, training);
    state = next;
    if (i == 1 || i % 50 == 0) {
      std::printf("step %3d   loss %.4f   training accuracy %5.1f%%\n", i, value.item(),
                  100 * score(state.net, training).item());
    }
  }
  return score(state.net, held_out).item();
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
