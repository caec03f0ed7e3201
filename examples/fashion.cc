// Trains a convolutional network on Fashion-MNIST, by Xiao, Rasul and Vollgraf of Zalando Research.
//
// Usage: fashion [FOLDER]
//
// FOLDER has the data set's four files, such as train-images-idx3-ubyte.gz. By default it is the
// one that Debian's package dataset-fashion-mnist installs.

#include <tangram/tangram.h>
#include <zlib.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

namespace tg = tangram;

constexpr int kSide = 28;
constexpr int kClasses = 10;
constexpr int kBatch = 100;
constexpr int kEpochs = 3;
constexpr double kRequiredAccuracy = 0.88;

struct Layer {
  tg::Tensor w, b;
};
TANGRAM_FIELDS(Layer, w, b);

struct Network {
  Layer conv1, conv2, dense;
};
TANGRAM_FIELDS(Network, conv1, conv2, dense);

// Bytes, as the files have them.
struct Clothes {
  tg::Tensor pixels, labels;
};
TANGRAM_FIELDS(Clothes, pixels, labels);

struct Adam {
  Network net, mean, square;
};
TANGRAM_FIELDS(Adam, net, mean, square);

tg::Tensor scores(const Network& net, const tg::Tensor& pixels) {
  tg::Tensor x = tg::expand_dims(tg::convert(pixels, tg::DType::f32) / 255, -1);
  for (const Layer& layer : {net.conv1, net.conv2}) {
    x = tg::conv(x, layer.w, {.bias = layer.b, .same = true, .channels_last = true});
    x = tg::relu(tg::max_pool(x, {2, 2}, {.channels_last = true}));
  }
  return tg::matmul(tg::flatten(x, 1), net.dense.w) + net.dense.b;
}

tg::Tensor cross_entropy(const Network& net, const Clothes& batch) {
  const tg::Tensor logits = tg::log_softmax(scores(net, batch.pixels));
  return -tg::mean(tg::take_along_axis(logits, tg::expand_dims(batch.labels, -1), -1));
}

tg::Tensor count_right(const Network& net, const Clothes& batch) {
  return tg::sum(tg::argmax(scores(net, batch.pixels), -1) == batch.labels);
}

// Batch `number`, in the given order of the examples.
Clothes batch_of(const Clothes& all, const tg::Tensor& order, const tg::Tensor& number) {
  const tg::Tensor chosen = tg::dynamic_slice(order, {number * kBatch}, {kBatch});
  return {all.pixels[chosen], all.labels[chosen]};
}

std::pair<Adam, tg::Tensor> descend(const Adam& state, const Clothes& batch,
                                    const tg::Tensor& rate) {
  const auto [loss, slope] = tg::value_and_grad(cross_entropy)(state.net, batch);
  const Network mean =
      tg::map_fields([](auto m, auto g) { return 0.9 * m + 0.1 * g; }, state.mean, slope);
  const Network square =
      tg::map_fields([](auto s, auto g) { return 0.99 * s + 0.01 * g * g; }, state.square, slope);
  const auto moved = [&](auto w, auto m, auto s) { return w - rate * m / (tg::sqrt(s) + 1e-8); };
  return {{tg::map_fields(moved, state.net, mean, square), mean, square}, loss};
}

// The last axis of `shape` is the outputs'.
Layer random_layer(const tg::Tensor& key, const tg::Shape& shape) {
  const tg::Tensor w = tg::random::normal(key, shape, tg::DType::f32);
  return {w * std::sqrt(static_cast<double>(shape.back()) / w.size()),
          tg::zeros({shape.back()}, tg::DType::f32)};
}

// An IDX file of bytes, gzipped or not, whose items have the given shape.
tg::Tensor read_idx(std::string path, tg::Shape item) {
  if (!std::filesystem::exists(path)) path += ".gz";
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file)
    throw std::runtime_error("cannot open " + path +
                             "; install dataset-fashion-mnist, or name a folder with its files");
  std::vector<uint8_t> bytes;
  for (int byte = 0; (byte = gzgetc(file.get())) >= 0;) bytes.push_back(byte);

  // Big-endian words: the element type and the rank, and then the extents.
  const auto word = [&](size_t i) {
    int64_t value = 0;
    for (size_t k = 4 * i; k < 4 * i + 4 && k < bytes.size(); ++k) value = value << 8 | bytes[k];
    return value;
  };
  item.insert(item.begin(), word(1));
  const auto header = static_cast<int64_t>(4 + 4 * item.size());
  const int64_t size = item.size() == 1 ? item[0] : item[0] * item[1] * item[2];
  if (word(0) != 0x800 + std::ssize(item) || item[0] < kBatch ||
      std::ssize(bytes) != header + size) {
    throw std::runtime_error(path + " is damaged, or is not that file of Fashion-MNIST");
  }
  return tg::tensor(std::span(bytes).subspan(header), item);
}

Clothes read_clothes(const std::string& prefix) {
  Clothes clothes{read_idx(prefix + "-images-idx3-ubyte", {kSide, kSide}),
                  read_idx(prefix + "-labels-idx1-ubyte", {})};
  if (clothes.pixels.extent(0) == clothes.labels.size()) return clothes;
  throw std::runtime_error(prefix + " has different numbers of images and labels");
}

double train(const std::string& folder) {
  const Clothes training = read_clothes(folder + "/train");
  const Clothes test = read_clothes(folder + "/t10k");
  std::printf("%ld images to train on, %ld to test\n", training.labels.size(), test.labels.size());

  const std::vector<tg::Tensor> keys = tg::random::split(tg::random::key(1), 4);
  const Network start = {
      .conv1 = random_layer(keys[0], {3, 3, 1, 16}),
      .conv2 = random_layer(keys[1], {3, 3, 16, 32}),
      .dense = random_layer(keys[2], {kSide * kSide / 16 * 32L, kClasses}),
  };
  const Network zeros = tg::map_fields(tg::zeros_like, start);
  Adam state = {start, zeros, zeros};

  const auto step =
      tg::jit([&](const Adam& now, tg::Tensor order, tg::Tensor number, tg::Tensor rate) {
        return descend(now, batch_of(training, order, number), rate);
      });
  const auto right_in_batch = tg::jit([&](const Network& net, tg::Tensor number) {
    return count_right(net, batch_of(test, tg::arange(test.labels.size()), number));
  });

  const auto began = std::chrono::steady_clock::now();
  const int batches = static_cast<int>(training.labels.size() / kBatch);
  double accuracy = 0;
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    const tg::Tensor order =
        tg::random::permutation(tg::random::fold_in(keys[3], epoch), training.labels.size());
    double recent_loss = 0;
    for (int i = 0; i < batches; ++i) {
      const float rate =
          0.005f * (1 - static_cast<float>(epoch * batches + i) / (kEpochs * batches));
      const auto [next, loss] = step(state, order, tg::tensor(i), tg::tensor(rate));
      state = next;
      recent_loss += loss.item() / 100;
      if ((i + 1) % 100 != 0) continue;
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
      std::printf("epoch %d   batch %3d of %d   loss %.4f   %5.1f s\n", epoch + 1, i + 1, batches,
                  std::exchange(recent_loss, 0), elapsed.count());
      std::fflush(stdout);
    }

    const int test_batches = static_cast<int>(test.labels.size() / kBatch);
    double right = 0;
    for (int i = 0; i < test_batches; ++i) right += right_in_batch(state.net, tg::tensor(i)).item();
    accuracy = right / (test_batches * kBatch);
    std::printf("epoch %d   test accuracy %.1f%%\n", epoch + 1, 100 * accuracy);
  }
  return accuracy;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) {
    std::fputs("usage: fashion [FOLDER]\n", stderr);
    return 2;
  }
  try {
    // `./dev run` starts a program in a folder of its own, and names the caller's here.
    const char* caller = std::getenv("BUILD_WORKING_DIRECTORY");
    const std::filesystem::path folder = argc == 2 ? argv[1] : "/usr/share/datasets/fashion-mnist";
    return train(std::filesystem::path(caller ? caller : "") / folder) > kRequiredAccuracy ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
