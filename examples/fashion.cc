// Trains a convolutional network on Fashion-MNIST, by Xiao, Rasul and Vollgraf of Zalando Research.
//
// Usage: fashion [FOLDER]
//
// FOLDER has the data set's four files, such as train-images-idx3-ubyte.gz. By default it is the
// one that Debian's package dataset-fashion-mnist installs.

#include <tangram/layers.h>
#include <tangram/optimizers.h>
#include <tangram/tangram.h>
#include <zlib.h>

#include <chrono>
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

struct Network {
  tg::Conv conv1, conv2;
  tg::Dense dense;
};
TANGRAM_FIELDS(Network, conv1, conv2, dense);

// Bytes, as the files have them.
struct Clothes {
  tg::Tensor pixels, labels;
};
TANGRAM_FIELDS(Clothes, pixels, labels);

tg::Tensor scores(const Network& net, const tg::Tensor& pixels) {
  tg::Tensor x = tg::expand_dims(tg::convert(pixels, tg::DType::f32) / 255, -1);
  for (const tg::Conv& layer : {net.conv1, net.conv2})
    x = tg::relu(tg::max_pool(layer(x), {2, 2}, {.channels_last = true}));
  return net.dense(tg::flatten(x, 1));
}

tg::Tensor loss_of(const Network& net, const Clothes& batch) {
  return tg::mean(tg::cross_entropy(scores(net, batch.pixels), batch.labels));
}

tg::Tensor count_right(const Network& net, const Clothes& batch) {
  return tg::sum(tg::argmax(scores(net, batch.pixels), -1) == batch.labels);
}

// Batch `number`, in the given order of the examples.
Clothes batch_of(const Clothes& all, const tg::Tensor& order, const tg::Tensor& number) {
  const tg::Tensor chosen = tg::dynamic_slice(order, {number * kBatch}, {kBatch});
  return {all.pixels[chosen], all.labels[chosen]};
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
  const tg::ConvLayerOptions same_size = {.same = true, .channels_last = true};
  const int batches = static_cast<int>(training.labels.size() / kBatch);
  const tg::Optimizer optimizer = tg::adam({
      .rate = tg::linear_schedule({.peak = 0.005, .steps = int64_t{kEpochs} * batches}),
      .beta2 = 0.99,
  });
  tg::Training<Network> state = optimizer.init(Network{
      .conv1 = tg::Conv::init(keys[0], 1, 16, {3, 3}, same_size),
      .conv2 = tg::Conv::init(keys[1], 16, 32, {3, 3}, same_size),
      .dense = tg::Dense::init(keys[2], kSide * kSide / 16 * 32L, kClasses),
  });

  const auto step = tg::jit_in_place([&](tg::Training<Network>& now, const tg::Tensor& order) {
    const Clothes batch = batch_of(training, order, now.step % batches);
    const auto [loss, slope] = tg::value_and_grad(loss_of)(now.parameters, batch);
    now = optimizer.update(now, slope);
    return loss;
  });
  const auto right_in_batch = tg::jit([&](const Network& net, tg::Tensor number) {
    return count_right(net, batch_of(test, tg::arange(test.labels.size()), number));
  });

  const auto began = std::chrono::steady_clock::now();
  double accuracy = 0;
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    const tg::Tensor order =
        tg::random::permutation(tg::random::fold_in(keys[3], epoch), training.labels.size());
    double recent_loss = 0;
    for (int i = 0; i < batches; ++i) {
      recent_loss += step(state, order).item() / 100;
      if ((i + 1) % 100 != 0) continue;
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
      std::printf("epoch %d   batch %3d of %d   loss %.4f   %5.1f s\n", epoch + 1, i + 1, batches,
                  std::exchange(recent_loss, 0), elapsed.count());
      std::fflush(stdout);
    }

    const int test_batches = static_cast<int>(test.labels.size() / kBatch);
    double right = 0;
    for (int i = 0; i < test_batches; ++i)
      right += right_in_batch(state.parameters, tg::tensor(i)).item();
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
