#include "compiler/codegen/cuda/program.h"

#include <cstring>

#include "compiler/codegen/cuda/emit_kernel.h"
#include "compiler/codegen/cuda/ptx.h"
#include "compiler/codegen/cuda/threads.h"
#include "compiler/ir/status.h"

namespace tangram::cuda {
namespace {

using runtime::cuda::Command;

// A CUDA graph holds every trip of a scan, and takes time and memory for each.
constexpr double kMostLaunchesReplayed = 20'000;

// Writes the commands of runtime/cuda/program.h, and defines their kernels in the current
// CodeModule.
class CommandWriter {
 public:
  explicit CommandWriter(const Plan& plan) : plan_(plan) { write_body(plan.items); }

  void operator()(const Kernel& kernel) {
    status.Update(emit_kernel(plan_, kernel, fmt::format("kernel{}", kernels), scans_));
    start(Command::kLaunch,
          ir::join(Ints{kernels++, kernel.blocks, kernel.threads, std::ssize(kernel.memories)},
                   kernel.memories));
  }

  void operator()(const Product& product) {
    start(Command::kProduct, codegen::words_of(product.form));
    for (const Address& address : product.addresses) write_address(address);
    calls_blas = true;
  }

  void operator()(const Factorization& factorization) {
    start(Command::kFactor, codegen::words_of(factorization.job));
    write_address(factorization.scratch);
    const bool is_solve = factorization.job.routine == runtime::MatrixRoutine::kTriangularSolve;
    (is_solve ? calls_blas : calls_solver) = true;
  }

  void operator()(const Control<Item>& control) {
    switch (control.spec.kind) {
      case ir::OpKind::Scan: {
        const int64_t length = control.spec.integer("length");
        start(Command::kScan, {length, control.spec.integer("reverse")});
        const double before = std::exchange(launches_, 0);
        ++scans_;
        write_body(control.regions[0]);
        --scans_;
        launches_ = before + launches_ * length;
        return;
      }
      case ir::OpKind::While:
        start_decision(Command::kWhile, control.condition);
        write_body(control.regions[1]);
        return write_body(control.regions[0]);
      case ir::OpKind::Switch:
        start_decision(Command::kSwitch, control.condition);
        words.insert(words.end(), {size_of(control.condition_type), std::ssize(control.regions)});
        for (const std::vector<Item>& region : control.regions) write_body(region);
        return;
      default: return write_items(control.regions[0]);
    }
  }

  // cuSOLVER waits for the stream, as a decision does.
  bool is_replayable() const {
    return !decides_ && !calls_solver && launches_ > 1 && launches_ <= kMostLaunchesReplayed;
  }

  Ints words;
  int64_t kernels = 0;
  bool calls_blas = false;
  bool calls_solver = false;
  absl::Status status;

 private:
  void start(Command command, const Ints& operands) {
    words = ir::join(std::move(words), Ints{static_cast<int64_t>(command)}, operands);
    ++launches_;
  }

  void start_decision(Command command, const Address& condition) {
    start(command, {});
    write_address(condition);
    decides_ = true;
  }

  void write_address(Address address) {
    address.steps.resize(scans_, 0);
    words =
        ir::join(std::move(words), Ints{address.memory, plan_.offset_of(address)}, address.steps);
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
  int64_t scans_ = 0;
  double launches_ = 0;
  bool decides_ = false;
};

}  // namespace

absl::StatusOr<Program> compile_program(ir::Function function, const Options& options) {
  TG_ASSIGN_OR_RETURN(const Plan plan, make_plan(function));
  codegen::CodeModule code;
  const CommandWriter commands(plan);
  TG_RETURN_IF_ERROR(commands.status);
  TG_RETURN_IF_ERROR(lower_to_nvvm(code));
  TG_ASSIGN_OR_RETURN(const std::string ptx, to_ptx(code));

  const runtime::cuda::Program header{.inputs = std::ssize(function.arguments()),
                                      .outputs = std::ssize(function.results()),
                                      .kernels = commands.kernels,
                                      .workspace_bytes = plan.workspace_bytes,
                                      .image_bytes = std::ssize(plan.image),
                                      .has_checks = !plan.failures.empty(),
                                      .is_replayable = commands.is_replayable(),
                                      .allows_tf32 = options.allows_tf32};
  const Ints port_bytes =
      ir::each(ir::join(function.arguments(), function.results()),
               [](const ir::Port& port) { return port.value.type().byte_size(); });
  const std::string text = plan.image + ptx;
  Ints tail(text.size() / sizeof(int64_t) + 1, 0);
  std::memcpy(tail.data(), text.data(), text.size());
  return Program{ir::join(codegen::words_of(header), port_bytes, commands.words, tail),
                 plan.failures, commands.calls_blas, commands.calls_solver};
}

absl::StatusOr<std::string> dump(ir::Function function, Stage stage) {
  TG_ASSIGN_OR_RETURN(const Plan plan, make_plan(function));
  if (stage == Stage::kFused) return print_plan(plan);
  codegen::CodeModule code;
  TG_RETURN_IF_ERROR(CommandWriter(plan).status);
  if (stage == Stage::kKernels) return code.text();
  TG_RETURN_IF_ERROR(lower_to_nvvm(code));
  if (stage == Stage::kNvvm) return code.text();
  return to_ptx(code);
}

}  // namespace tangram::cuda
