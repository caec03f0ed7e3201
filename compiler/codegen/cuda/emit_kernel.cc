#include "compiler/codegen/cuda/emit_kernel.h"

#include <absl/container/flat_hash_map.h>

#include "compiler/codegen/cuda/emit_pass.h"
#include "compiler/ir/status.h"

namespace tangram::cuda {
namespace {

using codegen::integer;
using codegen::Place;

class KernelEmitter {
 public:
  KernelEmitter(const Plan& plan, const Kernel& kernel, const std::string& name,
                const Regs& pointers, Regs scan_rows)
      : plan_(plan), kernel_(kernel), name_(name), scan_rows_(std::move(scan_rows)) {
    mark_as_kernel(kernel.threads);
    for (int64_t memory : kernel.memories) memories_.emplace(memory, pointers[memories_.size()]);
    if (kernel.scratch_bytes > 0) {
      memories_[Address::kScratch] = kernel.team == Team::kThread
                                         ? codegen::stack_memory(kernel.scratch_bytes)
                                         : shared_memory(name + "_scratch", kernel.scratch_bytes);
    }
    at_ = {thread_number(),
           block_number(),
           {},
           shared_memory(name + "_totals", kernel.threads * sizeof(double))};
  }

  absl::Status emit() {
    if (kernel_.rows.empty()) {
      emit_tasks(kernel_.tasks);
      return status_;
    }
    const bool by_threads = kernel_.team == Team::kThread;
    const Reg first = by_threads ? at_.block * integer(kernel_.threads) + at_.thread : at_.block;
    for_loop(first, integer(product(kernel_.rows)),
             kernel_.blocks * (by_threads ? kernel_.threads : 1), {}, [&](Reg number, const Regs&) {
               at_.row = counters_of(number, kernel_.rows);
               emit_tasks(kernel_.tasks);
               return Regs();
             });
    return status_;
  }

  void operator()(const Pass& pass) {
    status_.Update(emit_pass(pass, kernel_, at_, resolve(pass.addresses)));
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
      const Reg holds = load(place(check.condition, DType::boolean));
      when(~holds & (load(failure()) == 0), [&] {
        store(failure(), integer(check.failure));
        if (check.detail) store(failure(sizeof(int64_t)), load(place(*check.detail, DType::i64)));
      });
    });
  }

  void operator()(const Control<Task>& control) {
    // No thread may change what another has yet to decide by.
    const auto once_all_have = [](Reg decision) {
      barrier();
      return decision;
    };
    const auto condition = [&] { return load(place(control.condition, control.condition_type)); };
    switch (control.spec.kind) {
      case ir::OpKind::Scan: {
        const int64_t length = control.spec.integer("length");
        return for_loop(integer(0), integer(length), [&](Reg count) {
          scan_rows_.push_back(control.spec.integer("reverse") != 0 ? integer(length - 1) - count
                                                                    : count);
          emit_tasks(control.regions[0]);
          scan_rows_.pop_back();
        });
      }
      case ir::OpKind::While: {
        const auto test = [&] {
          emit_tasks(control.regions[1]);
          const Reg goes_on = condition();
          return once_all_have(plan_.failures.empty() ? goes_on : goes_on & (load(failure()) == 0));
        };
        return codegen::while_loop(test, [&] { emit_tasks(control.regions[0]); });
      }
      case ir::OpKind::Switch:
        return codegen::switch_on(once_all_have(condition()), control.regions.size(),
                                  [&](size_t i) { emit_tasks(control.regions[i]); });
      default: return emit_tasks(control.regions[0]);
    }
  }

 private:
  void emit_tasks(const std::vector<Task>& tasks) {
    for (const Task& task : tasks) {
      std::visit(*this, task);
      if (kernel_.team == Team::kBlock) barrier();
    }
  }

  Reg resolve(const Address& address) const {
    Reg offset = integer(plan_.offset_of(address));
    for (size_t scan = 0; scan < address.steps.size(); ++scan)
      offset = offset + scan_rows_[scan] * integer(address.steps[scan]);
    return advance_bytes(memories_.at(address.memory), offset);
  }
  Regs resolve(const std::vector<Address>& addresses) const {
    return ir::each(addresses, [&](const Address& address) { return resolve(address); });
  }
  Place place(const Address& address, DType dtype) const { return {resolve(address), dtype}; }
  Place failure(int64_t offset = 0) const { return place({.offset = offset}, DType::i64); }

  const Plan& plan_;
  const Kernel& kernel_;
  const std::string& name_;
  Regs scan_rows_;
  absl::flat_hash_map<int64_t, Reg> memories_;
  Position at_;
  int64_t calls_ = 0;
  absl::Status status_;
};

}  // namespace

absl::Status emit_kernel(const Plan& plan, const Kernel& kernel, const std::string& name,
                         int64_t scans) {
  const codegen::Signature signature{
      .pointers = std::ssize(kernel.memories), .integers = scans, .is_exported = true};
  if (signature.pointers + scans > runtime::cuda::kMaxParameters)
    return error("a GPU kernel would need more than {} tensors; stack some of the arguments",
                 runtime::cuda::kMaxParameters);
  absl::Status status;
  define_function(name, signature, [&](const Regs& pointers, const Regs& rows) {
    status = KernelEmitter(plan, kernel, name, pointers, rows).emit();
  });
  return status;
}

}  // namespace tangram::cuda
