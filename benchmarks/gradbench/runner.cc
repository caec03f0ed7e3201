#include "benchmarks/gradbench/runner.h"

#include <variant>

namespace gradbench {
namespace {

using Buffer = std::variant<std::vector<double>, std::vector<std::int32_t>>;

tg::Input memory_of(const tg::Tensor& x) {
  if (x.dtype() == tg::DType::i32) return x.data<std::int32_t>();
  return x.data<double>();
}

Buffer buffer_like(const tg::Tensor& x) {
  if (x.dtype() == tg::DType::i32) return std::vector<std::int32_t>(x.size());
  return std::vector<double>(x.size());
}

}  // namespace

Runner::Tensors Runner::repeat(const tg::Executable& executable, const Tensors& arguments,
                               const Tensors& models) {
  std::vector<tg::Input> inputs;
  for (const tg::Tensor& argument : arguments) inputs.push_back(memory_of(argument));
  std::vector<Buffer> buffers;
  for (const tg::Tensor& model : models) buffers.push_back(buffer_like(model));
  std::vector<tg::Output> outputs;
  outputs.reserve(buffers.size());
  for (Buffer& buffer : buffers)
    std::visit([&](auto& elements) { outputs.emplace_back(elements); }, buffer);

  std::chrono::duration<double> total{};
  for (std::int64_t runs = 0; runs < options_.min_runs || total.count() < options_.min_seconds;
       ++runs) {
    const Clock::time_point start = Clock::now();
    executable.run(inputs, outputs);
    const Clock::duration time = Clock::now() - start;
    record("evaluate", time);
    total += time;
  }

  Tensors results;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const auto copy = [&](const auto& elements) { return tg::tensor(elements, models[i].shape()); };
    results.push_back(std::visit(copy, buffers[i]));
  }
  return results;
}

void Runner::record(const char* name, std::chrono::nanoseconds time) {
  timings_.push_back(JsonObject{{"name", name}, {"nanoseconds", time.count()}});
}

}  // namespace gradbench
