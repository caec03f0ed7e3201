// Trains a small GPT to predict the next byte of a text, and then lets it write.

#include "examples/transformer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

namespace tg = tangram;
using transformer::Model;
using transformer::Sizes;

constexpr const char* kUsage = R"(usage: transformer TEXT [OPTION VALUE]…
  --steps N            The length of the whole run (1000)
  --checkpoint FILE    A .safetensors file to save the run to. If it exists, the run resumes
  --pause-at N         Stop early, after this step
  --sample N           How many bytes to write at the end (400)
  --require-gain P     Fail unless the held-out loss ends P percent under the unigram entropy
  --context N, --width N, --heads N, --blocks N, --batch N    (64, 128, 4, 4, 12)
)";
constexpr int64_t kStepsPerReport = 50;
constexpr int64_t kHeldOutPassages = 48;
constexpr double kTemperature = 0.8;

struct Settings {
  std::filesystem::path text, checkpoint;
  Sizes sizes;
  int64_t steps = 1000;
  int64_t pause_at = INT64_MAX;
  int64_t sample = 400;
  int64_t required_gain = 0;
};

// A token is a position in the alphabet, which has the bytes that occur.
struct Text {
  std::vector<uint8_t> alphabet;
  tg::Tensor training, held_out;
  double unigram_entropy = 0;
};

// All that a run needs to go on.
struct Run {
  tg::Training<Model> training;
  tg::Tensor key;
  tg::Tensor alphabet;
  tg::Tensor options;  // The values of `fixed_options`.
};
TANGRAM_FIELDS(Run, training, key, alphabet, options);

// Those that a resumed run cannot change. The learning rate's schedule follows from --steps.
std::vector<std::pair<std::string, int64_t>> fixed_options(const Settings& settings) {
  const Sizes& sizes = settings.sizes;
  return {{"--steps", settings.steps}, {"--context", sizes.context}, {"--width", sizes.width},
          {"--heads", sizes.heads},    {"--blocks", sizes.blocks},   {"--batch", sizes.batch}};
}

// The last tenth is held out.
Text read_text(const std::filesystem::path& path, int64_t context) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw std::runtime_error("cannot read " + path.string());
  const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  const int64_t held_out = std::ssize(bytes) / 10;
  if (held_out <= context)
    throw std::runtime_error(path.string() + " is too short: a tenth has to exceed the context");

  std::array<int64_t, 256> counts = {};
  for (const uint8_t byte : bytes) ++counts[byte];
  Text text;
  std::array<int32_t, 256> token_of = {};
  for (int byte = 0; byte < 256; ++byte) {
    if (counts[byte] == 0) continue;
    token_of[byte] = static_cast<int32_t>(text.alphabet.size());
    text.alphabet.push_back(byte);
    const double share = static_cast<double>(counts[byte]) / static_cast<double>(bytes.size());
    text.unigram_entropy -= share * std::log(share);
  }
  std::vector<int32_t> tokens(bytes.size());
  std::ranges::transform(bytes, tokens.begin(), [&](uint8_t byte) { return token_of[byte]; });
  text.training = tg::tensor(std::span(tokens).first(tokens.size() - held_out));
  text.held_out = tg::tensor(std::span(tokens).last(held_out));
  return text;
}

tg::Tensor random_passages(const tg::Tensor& key, const tg::Tensor& tokens, int64_t count,
                           int64_t context) {
  const tg::Tensor starts =
      tg::random::bits(key, {count, 1}, tg::DType::u64) % (tokens.size() - context);
  return tokens[tg::convert(starts, tg::DType::i64) + tg::arange(context + 1)];
}

Run start_or_resume(const Settings& settings, const Text& text, const tg::Optimizer& optimizer) {
  const std::vector<tg::Tensor> keys = tg::random::split(tg::random::key(1));
  const auto options = fixed_options(settings);
  std::vector<int64_t> values(options.size());
  std::ranges::transform(options, values.begin(), [](const auto& own) { return own.second; });
  Run run = {optimizer.init(transformer::random_model(keys[0], settings.sizes)), keys[1],
             tg::tensor(text.alphabet), tg::tensor(values)};
  if (!std::filesystem::exists(settings.checkpoint)) return run;
  if (tg::load_fields<tg::Tensor>(settings.checkpoint, {}, {.name = "alphabet"})
          .to_vector<uint8_t>() != text.alphabet)
    throw std::runtime_error(settings.checkpoint.string() + " is from a text with other bytes");
  const auto saved =
      tg::load_fields(settings.checkpoint, run.options, {.name = "options"}).to_vector<int64_t>();
  for (size_t i = 0; i < values.size(); ++i) {
    if (saved[i] == values[i]) continue;
    throw std::runtime_error(settings.checkpoint.string() + " is from a run with " +
                             options[i].first + " " + std::to_string(saved[i]) + ", not " +
                             std::to_string(values[i]));
  }
  run = tg::load_fields(settings.checkpoint, run);
  std::printf("resuming after step %ld\n", run.training.step.item<int64_t>());
  return run;
}

// Returns the held-out loss.
double train(Run& run, const Settings& settings, const Text& text, const tg::Optimizer& optimizer) {
  const Sizes& sizes = settings.sizes;
  const auto step = tg::jit_in_place([&](Run& now) {
    const std::vector<tg::Tensor> keys = tg::random::split(now.key);
    now.key = keys[0];
    return transformer::train_step(
        optimizer, now.training,
        random_passages(keys[1], text.training, sizes.batch, sizes.context));
  });
  const auto held_out_loss = tg::jit([&](const Model& model) {
    return transformer::loss(
        model, random_passages(tg::random::key(2), text.held_out, kHeldOutPassages, sizes.context));
  });

  const auto began = std::chrono::steady_clock::now();
  const int64_t last = std::min(settings.steps, settings.pause_at);
  for (auto done = run.training.step.item<int64_t>(); done < last;) {
    const int64_t count = std::min(kStepsPerReport, last - done);
    double loss = 0;
    for (int64_t i = 0; i < count; ++i) loss += step(run).item() / static_cast<double>(count);
    done += count;
    if (!settings.checkpoint.empty()) tg::save_fields(settings.checkpoint, run);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
    std::printf("step %4ld of %ld   loss %.3f   held out %.3f   %5.1f s\n", done, settings.steps,
                loss, held_out_loss(run.training.parameters).item(), elapsed.count());
    std::fflush(stdout);
  }
  return held_out_loss(run.training.parameters).item();
}

// Goes on from the start of the held-out text.
void write_sample(const Run& run, const Settings& settings, const Text& text) {
  const auto next_token = tg::jit_in_place([&](tg::Tensor& window, const tg::Tensor& place) {
    const tg::Tensor logits = transformer::predict(run.training.parameters, window)[-1];
    // With Gumbel noise, the largest logit is a draw from the softmax.
    const tg::Tensor uniform =
        tg::random::uniform(tg::random::fold_in(run.key, place), logits.shape());
    const tg::Tensor token = tg::argmax(logits / kTemperature - tg::log(-tg::log(uniform)));
    window = tg::scatter(tg::roll(window, -1), -1, token);
    return token;
  });
  tg::Tensor window = tg::slice(text.held_out, {.stop = settings.sizes.context});
  for (int64_t place = 0; place < settings.sample; ++place)
    std::putchar(text.alphabet[next_token(window, tg::tensor(place)).item<int>()]);
  std::putchar('\n');
}

// Throws std::invalid_argument.
Settings parse(const std::vector<std::string>& arguments) {
  if (arguments.size() % 2 == 0) throw std::invalid_argument("expected a text, and then options");
  // `./dev run` starts a program in a folder of its own, and names the caller's here.
  const char* caller = std::getenv("BUILD_WORKING_DIRECTORY");
  const std::filesystem::path folder = caller ? caller : "";
  Settings settings;
  settings.text = folder / arguments[0];
  const std::map<std::string, int64_t*> counts = {
      {"--steps", &settings.steps},           {"--pause-at", &settings.pause_at},
      {"--sample", &settings.sample},         {"--require-gain", &settings.required_gain},
      {"--context", &settings.sizes.context}, {"--width", &settings.sizes.width},
      {"--heads", &settings.sizes.heads},     {"--blocks", &settings.sizes.blocks},
      {"--batch", &settings.sizes.batch}};
  for (size_t i = 1; i < arguments.size(); i += 2) {
    const std::string& name = arguments[i];
    const std::string& value = arguments[i + 1];
    if (name == "--checkpoint") {
      settings.checkpoint = folder / value;
      continue;
    }
    if (!counts.contains(name)) throw std::invalid_argument("there is no option " + name);
    int64_t& count = *counts.at(name);
    const auto [end, failure] = std::from_chars(value.data(), value.data() + value.size(), count);
    if (failure != std::errc() || *end != '\0' || count < 1)
      throw std::invalid_argument(name + " needs a positive whole number");
  }
  return settings;
}

bool train_and_write(Settings settings) {
  const Text text = read_text(settings.text, settings.sizes.context);
  settings.sizes.vocabulary = std::ssize(text.alphabet);
  const tg::Optimizer optimizer = transformer::optimizer_for(settings.steps);
  Run run = start_or_resume(settings, text, optimizer);
  int64_t parameters = 0;
  for (const tg::Tensor& x : tg::tensors_of(run.training.parameters)) parameters += x.size();
  std::printf("%ld bytes to train on, of %ld kinds; %ld parameters\n", text.training.size(),
              settings.sizes.vocabulary, parameters);

  const double loss = train(run, settings, text, optimizer);
  std::printf("held-out loss %.3f nats; the unigram entropy is %.3f\n\n", loss,
              text.unigram_entropy);
  write_sample(run, settings, text);
  const double gain = 100 * (1 - loss / text.unigram_entropy);
  return settings.required_gain == 0 || gain >= static_cast<double>(settings.required_gain);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return train_and_write(parse({argv + 1, argv + argc})) ? 0 : 1;
  } catch (const std::invalid_argument& misuse) {
    std::fprintf(stderr, "%s\n%s", misuse.what(), kUsage);
    return 2;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
