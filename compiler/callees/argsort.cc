// The positions, as i64, of the `count` least integer keys along the last axis, in stable order.

#include <algorithm>
#include <cmath>

#include "compiler/callees/callee.h"
#include "compiler/support/integers.h"
#include "compiler/support/words.h"
#include "runtime/cpu/sort.h"
#include "runtime/cuda/sort_job.h"

namespace tangram::callees {
namespace {

using ir::OpSpec;
using ir::Type;
using ir::Types;
using ir::Value;
using ir::Values;

struct Sizes {
  explicit Sizes(const ir::CallTypes& types)
      : length(types.operands[0].sizes().back()),
        count(types.results[0].sizes().back()),
        rows(types.operands[0].element_count() / length) {}

  int64_t length;
  int64_t count;
  int64_t rows;
};

class Argsort final : public Callee {
 public:
  Argsort()
      : Callee(
            {ir::kArgsort, {{ir::attr::count, 0}}, ir::Linearity::Nonlinear, /*may_fail=*/false}) {}

  absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_operand_count(operands, 1));
    const Type& keys = operands[0];
    if (!is_integer(keys.dtype) || keys.rank() == 0)
      return error("needs integer keys with an axis, not {}", keys);
    Type result = keys.with(DType::i64);
    const int64_t count = call.get(ir::attr::count);
    if (count == ir::kToEnd) return Types{result};
    if (!keys.shape.back().is_static())
      return error("cannot change axis {} of {}, whose extent is not static", keys.rank() - 1,
                   keys);
    if (count < 0 || count > keys.shape.back().size())
      return error("needs `count` from 0 to {}, not {}", keys.shape.back(), count);
    result.shape.back() = count;
    return Types{result};
  }

  Ints batch_axes(ir::Op call) const override { return ir::all_axes(call.input().rank() - 1); }

  // The order is stable, so padding of the largest key stays last.
  absl::StatusOr<Values> on_padded(ir::Op call, Values operands,
                                   ir::PaddedExtents& extents) const override {
    const Value keys = operands[0];
    const Value largest = full(keys.shape(), identity_of(ir::OpKind::ReduceMin, keys.dtype()));
    return create(call.spec(), {select(extents.is_inside(call.input().shape()), keys, largest)});
  }

  // Integers have no tangents.
  absl::StatusOr<ad::Tangents> linearize(ir::Op, const ad::Tangents&) const override {
    return ad::Tangents();
  }

  absl::StatusOr<Values> batch(const ad::Batcher& batcher, const OpSpec& call,
                               const ad::BatchedValues& operands) const override {
    return create(call, batcher.all_mapped(operands));
  }

  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec& call,
                                              const std::vector<Array>& operands) const override {
    const Array& keys = operands[0];
    Array result = Array::uninitialized(DType::i64, call.results[0].sizes());
    const int64_t length = keys.shape().back();
    const int64_t count = result.shape().back();
    for (int64_t row = 0; row * count < result.size(); ++row) {
      Ints order = ir::all_axes(length);
      std::ranges::stable_sort(order, [&](int64_t i, int64_t j) {
        const int64_t a = keys.integer(row * length + i);
        const int64_t b = keys.integer(row * length + j);
        return is_unsigned(keys.dtype()) ? static_cast<uint64_t>(a) < static_cast<uint64_t>(b)
                                         : a < b;
      });
      for (int64_t i = 0; i < count; ++i) result.set_integer(row * count + i, order[i]);
    }
    return std::vector{result};
  }

  double evaluation_cost(ir::Op call) const override { return call.input().type().element_count(); }

  // Both targets sort i64.
  absl::StatusOr<Values> legalize(const OpSpec& call, const Values& operands,
                                  const TargetInfo&) const override {
    const Value keys = convert(operands[0], DType::i64);
    return create(
        call, {operands[0].dtype() == DType::u64 ? keys ^ integer_like(keys, INT64_MIN) : keys});
  }

  CpuCall on_cpu(const OpSpec&, const ir::CallTypes& types,
                 const TargetInfo& target) const override {
    constexpr double kComparisonCost = 4;
    const auto [length, count, rows] = Sizes(types);
    const double work = kComparisonCost * rows * length * std::log2(count + 1);
    const int64_t threads = work >= target.cpu_schedule.parallel_work ? target.threads : 1;
    const bool shares_rows = rows < threads && count == length;
    const int64_t blocks =
        shares_rows ? 1 : std::min(rows, threads * target.cpu_schedule.blocks_per_thread);
    const runtime::SortJob job{rows, length, count, blocks, threads};
    return {"tangram_argsort", words_of(job), scratch_bytes(job)};
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec&, const ir::CallTypes& types,
                                 const TargetInfo&) const override {
    const auto [length, count, rows] = Sizes(types);
    using Job = runtime::cuda::SortJob;
    Job job{rows, length, count};
    GpuCall call{.phases = {}, .scratch_bytes = job.scratch_words() * size_of(DType::i64)};
    const auto add_pass = [&](int64_t elements, int64_t per_block, int64_t per_thread) {
      call.phases.emplace_back(GpuCall::DeviceFunction{
          "tangram_argsort", words_of(job), ceil_div(elements, per_block),
          std::min(elements, per_block) / per_thread, job.pass == 0 ? ir::kArgsort : "merge"});
    };
    add_pass(rows * job.slots_per_row(), Job::kTile, 2);
    while (job.run_after(job.pass) < length) {
      ++job.pass;
      add_pass(rows * job.kept_of_row(job.pass - 1), Job::kMergedPerBlock, 1);
    }
    return call;
  }
};

TANGRAM_REGISTERS_CALLEES void register_argsort() {
  register_callee(*new Argsort);
  register_symbol("tangram_argsort", runtime::tangram_argsort);
}

}  // namespace

}  // namespace tangram::callees
