// A small GPT: the model and its training step, for transformer.cc and benchmarks/transformer.cc.

#ifndef EXAMPLES_TRANSFORMER_H_
#define EXAMPLES_TRANSFORMER_H_

#include <tangram/layers.h>
#include <tangram/optimizers.h>
#include <tangram/tangram.h>

#include <cstdint>
#include <vector>

namespace transformer {

namespace tg = tangram;

struct Sizes {
  int64_t vocabulary = 65;
  int64_t context = 64;
  int64_t width = 128;
  int64_t heads = 4;
  int64_t blocks = 4;
  int64_t batch = 12;
};

struct Block {
  tg::LayerNorm attention_norm;
  tg::Attention attention;
  tg::LayerNorm mlp_norm;
  tg::Dense up, down;
};
TANGRAM_FIELDS(Block, attention_norm, attention, mlp_norm, up, down);

struct Model {
  tg::Embedding tokens;
  tg::Tensor positions;
  std::vector<Block> blocks;
  tg::LayerNorm norm;
  tg::Dense head;
};
TANGRAM_FIELDS(Model, tokens, positions, blocks, norm, head);

inline Model random_model(const tg::Tensor& key, const Sizes& sizes) {
  constexpr tg::Initializer kSmall = tg::normal_initializer(0.02);
  const int64_t width = sizes.width;
  int64_t draws = 0;
  const auto next_key = [&] { return tg::random::fold_in(key, draws++); };
  const auto dense = [&](int64_t inputs, int64_t outputs) {
    return tg::Dense::init(next_key(), inputs, outputs, {.initializer = kSmall});
  };
  const auto table = [&](int64_t rows) {
    return tg::Embedding::init(next_key(), rows, width, {.initializer = kSmall});
  };
  const tg::LayerNorm norm = tg::LayerNorm::init(width);

  Model model = {.tokens = table(sizes.vocabulary),
                 .positions = table(sizes.context).weight,
                 .blocks = {},
                 .norm = norm,
                 .head = dense(width, sizes.vocabulary)};
  for (int64_t i = 0; i < sizes.blocks; ++i) {
    model.blocks.push_back(
        {.attention_norm = norm,
         .attention = tg::Attention::init(next_key(), width, sizes.heads, {.initializer = kSmall}),
         .mlp_norm = norm,
         .up = dense(width, 4 * width),
         .down = dense(4 * width, width)});
  }
  return model;
}

// tokens[…, context] -> the logits of each one's successor.
inline tg::Tensor predict(const Model& model, const tg::Tensor& tokens) {
  tg::Tensor x = model.tokens(tokens) + model.positions;
  for (const Block& block : model.blocks) {
    x += block.attention(block.attention_norm(x), {.causal = true});
    x += block.down(tg::gelu(block.up(block.mlp_norm(x))));
  }
  return model.head(model.norm(x));
}

// In nats for each token, on passages[batch, context + 1].
inline tg::Tensor loss(const Model& model, const tg::Tensor& passages) {
  const tg::Tensor logits = predict(model, tg::slice(passages, {.axis = -1, .stop = -1}));
  return tg::mean(tg::cross_entropy(logits, tg::slice(passages, {.axis = -1, .start = 1})));
}

inline tg::Optimizer optimizer_for(int64_t steps) {
  return tg::adamw({
      .rate =
          tg::cosine_schedule({.peak = 3e-3, .steps = steps, .warmup = steps / 20, .end = 3e-4}),
      .beta2 = 0.99,
      .weight_decay = 0.1,
      .decays = tg::is_weight_matrix,
      .clip = {.norm = 1},
  });
}

// Returns the loss from before the step.
inline tg::Tensor train_step(const tg::Optimizer& optimizer, tg::Training<Model>& training,
                             const tg::Tensor& passages) {
  const auto [value, slope] = tg::value_and_grad(loss)(training.parameters, passages);
  training = optimizer.update(training, slope);
  return value;
}

}  // namespace transformer

#endif  // EXAMPLES_TRANSFORMER_H_
