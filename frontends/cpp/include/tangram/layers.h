// The layers and losses of neural networks. A layer is a plain struct of its parameters, which
// `init` draws and a call applies. See docs/training.md.

#ifndef TANGRAM_LAYERS_H_
#define TANGRAM_LAYERS_H_

#include <cstdint>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "tangram/fields.h"
#include "tangram/nn.h"

namespace tangram {

// ---- Initializers

// Random weights with mean 0 and the standard deviation gain / √fan.
struct Initializer {
  // The number of inputs that reach an output, the mean of that and its converse, or 1.
  enum class Fan : std::uint8_t { in, average, none };

  double gain = 1;
  Fan fan = Fan::in;
  bool uniform = false;  // Otherwise normal.

  Tensor operator()(const Tensor& key, const Shape& shape, std::int64_t fan_in,
                    std::int64_t fan_out, DType dtype = DType::f32,
                    Site site = Site::current()) const;
};
inline constexpr Initializer lecun_normal = {};
inline constexpr Initializer he_normal = {.gain = std::numbers::sqrt2};
inline constexpr Initializer glorot_uniform = {.fan = Initializer::Fan::average, .uniform = true};
constexpr Initializer normal_initializer(double deviation) {
  return {.gain = deviation, .fan = Initializer::Fan::none};
}

struct LayerOptions {
  Initializer initializer = lecun_normal;  // Of the weights. A bias starts at zero.
  bool bias = true;                        // Without one, the member has no elements.
  DType dtype = DType::f32;
};

// ---- Linear layers

// x[…, inputs] -> […, outputs].
struct Dense {
  Tensor weight;  // [outputs, inputs]
  Tensor bias;

  static Dense init(const Tensor& key, std::int64_t inputs, std::int64_t outputs,
                    const LayerOptions& options = {}, Site site = Site::current());
  Tensor operator()(const Tensor& x, Site site = Site::current()) const;
};
TANGRAM_FIELDS(Dense, weight, bias);

// As in ConvOptions and LayerOptions.
struct ConvLayerOptions {
  PerAxis stride = {};
  PerAxis padding = {};
  bool same = false;
  PerAxis dilation = {};
  std::int64_t groups = 1;
  bool channels_last = false;
  Initializer initializer = lecun_normal;
  bool bias = true;
  DType dtype = DType::f32;
};

// `conv`, with as many axes of space as `window` has. `inputs` and `outputs` count channels.
struct Conv {
  Tensor weight;
  Tensor bias;
  std::vector<std::int64_t> stride = {}, padding = {};
  bool same = false;
  std::vector<std::int64_t> dilation = {};
  std::int64_t groups = 1;
  bool channels_last = false;

  static Conv init(const Tensor& key, std::int64_t inputs, std::int64_t outputs,
                   const Shape& window, const ConvLayerOptions& options = {},
                   Site site = Site::current());
  Tensor operator()(const Tensor& x, Site site = Site::current()) const;
};
TANGRAM_FIELDS(Conv, weight, bias, stride, padding, same, dilation, groups, channels_last);

struct EmbeddingOptions {
  Initializer initializer = normal_initializer(1);  // Both fans are the width.
  DType dtype = DType::f32;
};

// Integers[…] -> […, width]. One outside [0, count) fails the call.
struct Embedding {
  Tensor weight;  // [count, width]

  static Embedding init(const Tensor& key, std::int64_t count, std::int64_t width,
                        const EmbeddingOptions& options = {}, Site site = Site::current());
  Tensor operator()(const Tensor& tokens, Site site = Site::current()) const;
};
TANGRAM_FIELDS(Embedding, weight);

// ---- Normalization. In f16 and bf16 it works in f32.

struct NormOptions {
  double epsilon = 1e-5;  // Added under the square root.
  DType dtype = DType::f32;
};

// Gives the last axis mean 0 and variance 1, and then scales and shifts it.
struct LayerNorm {
  Tensor weight, bias;
  double epsilon = NormOptions().epsilon;

  static LayerNorm init(std::int64_t width, const NormOptions& options = {},
                        Site site = Site::current());
  Tensor operator()(const Tensor& x, Site site = Site::current()) const;
};
TANGRAM_FIELDS(LayerNorm, weight, bias, epsilon);

// Divides the last axis by its root mean square, and then scales it.
struct RmsNorm {
  Tensor weight;
  double epsilon = NormOptions().epsilon;

  static RmsNorm init(std::int64_t width, const NormOptions& options = {},
                      Site site = Site::current());
  Tensor operator()(const Tensor& x, Site site = Site::current()) const;
};
TANGRAM_FIELDS(RmsNorm, weight, epsilon);

// Running averages. They are no parameters, so they are kept apart, where no optimizer sees them.
struct BatchStatistics {
  Tensor running_mean, running_var;  // PyTorch's names.
};
TANGRAM_FIELDS(BatchStatistics, running_mean, running_var);

struct BatchNormOptions {
  std::int64_t axis = 1;  // Of the channels.
  double momentum = 0.1;  // A batch's share in the running averages.
  double epsilon = NormOptions().epsilon;
  DType dtype = DType::f32;
};

// Normalizes each channel over all other axes.
struct BatchNorm {
  Tensor weight, bias;
  std::int64_t axis = BatchNormOptions().axis;
  double momentum = BatchNormOptions().momentum;
  double epsilon = BatchNormOptions().epsilon;

  static BatchNorm init(std::int64_t channels, const BatchNormOptions& options = {},
                        Site site = Site::current());
  BatchStatistics initial_statistics(Site site = Site::current()) const;
  // By the batch's own statistics. It also returns the next running ones.
  std::pair<Tensor, BatchStatistics> train(const Tensor& x, const BatchStatistics& running,
                                           Site site = Site::current()) const;
  // By the running statistics.
  Tensor operator()(const Tensor& x, const BatchStatistics& running,
                    Site site = Site::current()) const;
};
TANGRAM_FIELDS(BatchNorm, weight, bias, axis, momentum, epsilon);

// ---- Dropout

// Zeroes each element with probability `rate`, and divides the others by 1 - rate. Without a key,
// as in evaluation, it changes nothing.
struct Dropout {
  double rate = 0;

  Tensor operator()(const Tensor& x, const std::optional<Tensor>& key,
                    Site site = Site::current()) const;
};
TANGRAM_FIELDS(Dropout, rate);

// ---- Attention

struct AttendOptions {
  // A query sees no later key. The last query stands at the last key.
  bool causal = false;
  // Bools that broadcast to […, heads, queries, keys]: true where the query sees the key.
  std::optional<Tensor> mask = std::nullopt;
  std::optional<double> scale = std::nullopt;  // Of the scores. By default 1 / √depth.
  double dropout = 0;                          // Of the weights, if there is a key for it.
  std::optional<Tensor> dropout_key = std::nullopt;
};

// softmax(scale · queries · keysᵀ) · values, on […, positions, heads, depth]. A query that sees no
// key gives zeros.
Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values,
              const AttendOptions& options = {}, Site site = Site::current());

// Multi-head attention on […, positions, width].
struct Attention {
  Dense query, key, value, output;
  std::int64_t heads = 1;

  static Attention init(const Tensor& key, std::int64_t width, std::int64_t heads,
                        const LayerOptions& options = {}, Site site = Site::current());
  Tensor operator()(const Tensor& x, const AttendOptions& options = {},
                    Site site = Site::current()) const;
  // With the keys and the values from `memory`.
  Tensor cross(const Tensor& x, const Tensor& memory, const AttendOptions& options = {},
               Site site = Site::current()) const;
};
TANGRAM_FIELDS(Attention, query, key, value, output, heads);

// ---- Recurrence

struct LstmState {
  Tensor hidden, cell;
};
TANGRAM_FIELDS(LstmState, hidden, cell);

struct LstmOptions {
  std::optional<LstmState> initial = std::nullopt;  // By default, zeros.
  // Bools[time, …]. Where it is false, the state stays as it is and the output is zero.
  std::optional<Tensor> mask = std::nullopt;
  bool reverse = false;  // From the last time to the first.
};

// The rows of both weights are those of the input, forget, cell and output gates, in that order.
struct Lstm {
  Dense input;       // Its bias starts at 1 for the forget gate.
  Tensor recurrent;  // [4 · width, width]

  static Lstm init(const Tensor& key, std::int64_t inputs, std::int64_t width,
                   const LayerOptions& options = {}, Site site = Site::current());
  // One step, on x[…, inputs].
  LstmState step(const LstmState& state, const Tensor& x, Site site = Site::current()) const;
  // xs[time, …, inputs] -> the hidden states[time, …, width], and the last state.
  std::pair<Tensor, LstmState> operator()(const Tensor& xs, const LstmOptions& options = {},
                                          Site site = Site::current()) const;
};
TANGRAM_FIELDS(Lstm, input, recurrent);

// ---- Losses. Each gives a loss for each example, in at least f32: take their `mean`.

struct CrossEntropyOptions {
  double label_smoothing = 0;  // This share of the target is spread over all classes.
  std::optional<std::int64_t> ignored_label = std::nullopt;  // Its examples have loss 0.
};

// Of logits[…, classes]. `targets` are integer labels[…], or probabilities[…, classes]. A label
// outside [0, classes) fails the call.
Tensor cross_entropy(const Operand& logits, const Operand& targets,
                     const CrossEntropyOptions& options = {});
// `targets` have the shape of `logits`, and are bools or probabilities.
Tensor binary_cross_entropy(const Operand& logits, const Operand& targets);
// Half the squared difference up to `threshold`, and linear from there.
Tensor huber_loss(const Operand& predictions, const Operand& targets, double threshold = 1);

}  // namespace tangram

#endif  // TANGRAM_LAYERS_H_
