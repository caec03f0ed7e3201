#include "compiler/codegen/cuda/program.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "compiler/codegen/cuda/emit_kernel.h"
#include "compiler/codegen/cuda/ptx.h"
#include "compiler/codegen/cuda/threads.h"
#include "compiler/support/status.h"
#include "compiler/support/words.h"

namespace tangram::cuda {
namespace {

using runtime::cuda::Command;

constexpr std::string_view kBlas = "cuBLAS";
// cuSOLVER waits for the stream, and works on the host too.
constexpr auto kCapturable = std::to_array<std::string_view>({kBlas, "cuDNN", "cuFFT"});

// Writes the commands of runtime/cuda/program.h, and defines their kernels in the current
// CodeModule.
class CommandWriter {
 public:
  explicit CommandWriter(const Plan& plan) : plan_(plan) { write_body(plan.items); }

  void operator()(const Kernel& kernel) {
    status.Update(emit_kernel(plan_, kernel, fmt::format("kernel{}", kernels), counters_));
    start(Command::kLaunch,
          ir::concat(Ints{kernels++, kernel.blocks, kernel.threads, std::ssize(kernel.memories)},
                     kernel.memories));
  }

  void operator()(const Matmul& matmul) {
    start(Command::kMatmul, words_of(matmul.form));
    for (const Address& address : matmul.addresses) write_address(address);
    libraries.insert(kBlas);
  }

  void operator()(const LibraryCall& call) {
    start(call.function.command, ir::concat(call.function.job, Ints{std::ssize(call.addresses)}));
    for (const Address& address : call.addresses) write_address(address);
    libraries.insert(call.function.library);
  }

  void operator()(const Control<Item>& control) {
    std::visit([&](auto flow) { write(flow, control); }, control.flow);
  }

  int64_t replayed_launches() const {
    const auto is_capturable = [](std::string_view name) {
      return std::ranges::count(kCapturable, name) > 0;
    };
    const bool is_replayed = std::ranges::all_of(libraries, is_capturable) && launches_ > 1 &&
                             launches_ <= plan_.target.gpu_schedule.most_launches_replayed;
    return is_replayed ? static_cast<int64_t>(launches_) : 0;
  }

  Ints words;
  int64_t kernels = 0;
  std::set<std::string_view> libraries;
  absl::Status status;

 private:
  // Each flow has a command of its own, which the runtime carries out.
  void write(loop_ir::For loop, const Control<Item>& control) {
    start(Command::kScan, {loop.length, loop.is_reversed});
    const double before = std::exchange(launches_, 0);
    counters_ += runtime::cuda::kCountersOfScan;
    write_body(control.regions[0]);
    counters_ -= runtime::cuda::kCountersOfScan;
    launches_ = before + launches_ * loop.length;
  }

  void write(loop_ir::While, const Control<Item>& control) {
    start_decision(Command::kWhile, control.condition);
    write_body(control.regions[1]);
    write_body(control.regions[0]);
  }

  void write(loop_ir::Switch, const Control<Item>& control) {
    start_decision(Command::kSwitch, control.condition);
    words.insert(words.end(), {size_of(control.condition_type), std::ssize(control.regions)});
    for (const std::vector<Item>& region : control.regions) write_body(region);
  }

  void write(loop_ir::Once, const Control<Item>& control) { write_items(control.regions[0]); }

  void start(Command command, const Ints& operands) {
    words = ir::concat(std::move(words), Ints{static_cast<int64_t>(command)}, operands);
    ++launches_;
  }

  void start_decision(Command command, const Address& condition) {
    start(command, {});
    write_address(condition);
  }

  void write_address(Address address) {
    address.steps.resize(counters_, 0);
    words =
        ir::concat(std::move(words), Ints{address.memory, plan_.offset_of(address)}, address.steps);
  }

  void write_items(const std::vector<Item>& items) {
    for (const Item& item : items) std::visit(*this, item);
  }

  void write_body(const std::vector<Item>& items) {
    const int64_t length = std::ssize(words);
    words.push_back(0);
    write_items(items);
    words[length] = std::ssize(words) - length - 1;
  }

  const Plan& plan_;
  int64_t counters_ = 0;
  double launches_ = 0;
};

}  // namespace

absl::StatusOr<Program> make_program(const Plan& plan, const ir::Types& arguments,
                                     const ir::Types& results) {
  codegen::CodeModule code;
  const CommandWriter commands(plan);
  TG_RETURN_IF_ERROR(commands.status);
  TG_RETURN_IF_ERROR(lower_to_nvvm(code));
  TG_ASSIGN_OR_RETURN(const std::string ptx, to_ptx(code));

  const runtime::cuda::Program header{.inputs = std::ssize(arguments),
                                      .outputs = std::ssize(results),
                                      .kernels = commands.kernels,
                                      .workspace_bytes = plan.workspace_bytes,
                                      .static_bytes = std::ssize(plan.static_data),
                                      .has_checks = !plan.failures.empty(),
                                      .replayed_launches = commands.replayed_launches(),
                                      .allows_tf32 = plan.target.allows_tf32};
  const Ints parameter_bytes = ir::map(ir::concat(arguments, results), &ir::Type::byte_size);
  const std::string text = plan.static_data + ptx;
  Ints tail(text.size() / sizeof(int64_t) + 1, 0);
  std::memcpy(tail.data(), text.data(), text.size());
  return Program{ir::concat(words_of(header), parameter_bytes, commands.words, tail), plan.failures,
                 commands.libraries};
}

absl::StatusOr<std::string> list_code(const Plan& plan, Listing listing) {
  codegen::CodeModule code;
  TG_RETURN_IF_ERROR(CommandWriter(plan).status);
  if (listing == Listing::kKernels) return code.text();
  TG_RETURN_IF_ERROR(lower_to_nvvm(code));
  if (listing == Listing::kNvvm) return code.text();
  return to_ptx(code);
}

}  // namespace tangram::cuda
