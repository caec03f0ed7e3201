#include "compiler/codegen/cuda/emit_kernel.h"

#include <absl/container/flat_hash_map.h>

#include "compiler/codegen/control_flow.h"
#include "compiler/codegen/cuda/emit_phase.h"
#include "compiler/support/status.h"

namespace tangram::cuda {
namespace {

using codegen::integer;
using codegen::Place;

class KernelEmitter {
 public:
  KernelEmitter(const Plan& plan, const Kernel& kernel, const std::string& name,
                const Regs& pointers, Regs scan_counters)
      : plan_(plan), kernel_(kernel), name_(name), scan_counters_(std::move(scan_counters)) {
    mark_as_kernel(kernel.threads);
    for (int64_t memory : kernel.memories) memories_.emplace(memory, pointers[memories_.size()]);
    at_ = {.thread = thread_number(),
           .block = block_number(),
           .row = {},
           .has_row = codegen::constant(Array::scalar(DType::boolean, 1)),
           .partial_results = shared_memory(name + "_totals", kernel.threads * sizeof(double))};
    team_ = counters_of(at_.thread, Ints{kernel.teams, kernel.team_threads()})[0];
    if (kernel.scratch_bytes > 0) memories_[Address::kScratch] = scratch();
  }

  absl::Status emit() {
    if (kernel_.rows.empty()) {
      emit_tasks(kernel_.tasks);
      return status_;
    }
    const int64_t rows = product(kernel_.rows);
    for_loop(at_.block * integer(kernel_.teams), integer(rows), kernel_.blocks * kernel_.teams, {},
             [&](Reg first, const Regs&) {
               const Reg number = first + team_;
               if (rows % kernel_.teams != 0) at_.has_row = number < integer(rows);
               at_.row = counters_of(number, kernel_.rows);
               emit_tasks(kernel_.tasks);
               return Regs();
             });
    return status_;
  }

  void operator()(const Phase& phase) {
    status_.Update(
        emit_phase(phase, kernel_, at_, resolve(phase.addresses), plan_.target.gpu_schedule));
  }

  void operator()(const Call& call) {
    const std::string numbers = fmt::format("{}_numbers{}", name_, calls_++);
    codegen::define_constant(
        numbers, Array::copy_of(DType::i64, {std::ssize(call.numbers)}, call.numbers.data()));
    const Reg pointers = codegen::pointer_table(resolve(call.addresses));
    for_loop(at_.block, integer(call.count), kernel_.blocks, {}, [&](Reg piece, const Regs&) {
      codegen::call(call.function, {codegen::address_of(numbers), pointers, piece});
      return Regs();
    });
  }

  void operator()(const Check& check) const {
    when(at_.thread == 0, [&] {
      failures().fail_if(~load(place(check.condition, DType::boolean)), check.failure, [&] {
        return check.detail ? load(place(*check.detail, DType::i64)) : Reg();
      });
    });
  }

  void operator()(const Control<Task>& control) {
    ControlRegions regions(*this, control);
    emit_control(control.flow, regions);
  }

 private:
  // The whole block runs each region.
  class ControlRegions final : public codegen::Regions {
   public:
    ControlRegions(KernelEmitter& kernel, const Control<Task>& control)
        : kernel_(kernel), control_(control), failures_(kernel.failures()) {}

    size_t count() const override { return control_.regions.size(); }
    void emit(size_t region, Reg row, Reg rows_done) override {
      Regs& counters = kernel_.scan_counters_;
      const size_t outer = counters.size();
      if (row) counters.insert(counters.end(), {row, rows_done & 1});
      kernel_.emit_tasks(control_.regions[region]);
      counters.resize(outer);
    }
    Reg load_condition() override {
      return load(kernel_.place(control_.condition, control_.condition_type));
    }
    const codegen::FailureRecord* failures() const override {
      return kernel_.plan_.failures.empty() ? nullptr : &failures_;
    }
    void after_deciding() override { barrier(); }

   private:
    KernelEmitter& kernel_;
    const Control<Task>& control_;
    codegen::FailureRecord failures_;
  };

  Reg scratch() const {
    const int64_t bytes = kernel_.scratch_bytes;
    if (kernel_.team == Team::kThread) return codegen::stack_memory(bytes);
    return advance_bytes(shared_memory(name_ + "_scratch", kernel_.teams * bytes),
                         team_ * integer(bytes));
  }

  void emit_tasks(const std::vector<Task>& tasks) {
    for (const Task& task : tasks) {
      std::visit(*this, task);
      if (kernel_.team == Team::kBlock) barrier();
    }
  }

  Reg resolve(const Address& address) const {
    Reg offset = integer(plan_.offset_of(address));
    for (size_t i = 0; i < address.steps.size(); ++i)
      offset = offset + scan_counters_[i] * integer(address.steps[i]);
    return advance_bytes(memories_.at(address.memory), offset);
  }
  Regs resolve(const std::vector<Address>& addresses) const {
    return ir::map(addresses, [&](const Address& address) { return resolve(address); });
  }
  Place place(const Address& address, DType dtype) const { return {resolve(address), dtype}; }
  codegen::FailureRecord failures() const { return codegen::FailureRecord(resolve(Address())); }

  const Plan& plan_;
  const Kernel& kernel_;
  const std::string& name_;
  Regs scan_counters_;
  absl::flat_hash_map<int64_t, Reg> memories_;
  Position at_;
  Reg team_;  // Within the block.
  int64_t calls_ = 0;
  absl::Status status_;
};

}  // namespace

absl::Status emit_kernel(const Plan& plan, const Kernel& kernel, const std::string& name,
                         int64_t counters) {
  const codegen::Signature signature{
      .pointers = std::ssize(kernel.memories), .integers = counters, .is_exported = true};
  if (signature.pointers + counters > runtime::cuda::kMaxParameters)
    return error(ErrorKind::unsupported,
                 "a GPU kernel would need more than {} tensors; stack some of the arguments",
                 runtime::cuda::kMaxParameters);
  absl::Status status;
  define_function(name, signature, [&](const Regs& pointers, const Regs& integers) {
    status = KernelEmitter(plan, kernel, name, pointers, integers).emit();
  });
  return status;
}

}  // namespace tangram::cuda
