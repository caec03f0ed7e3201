// The statement of a value's spread (ir/ranks.h). It gives its operand, and leaves no code.

#include "compiler/callees/callee.h"
#include "compiler/ir/ranks.h"

namespace tangram::callees {
namespace {

using ir::OpSpec;
using ir::Types;
using ir::Value;
using ir::Values;

class OnRanks final : public Callee {
 public:
  OnRanks()
      : Callee({ir::kOnRanks,
                {{ir::attr::spread, 0}, {ir::attr::inferred, 0}},
                ir::Linearity::Linear,
                /*may_fail=*/false}) {}

  absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_operand_count(operands, 1));
    const int64_t spread = call.get(ir::attr::spread);
    if (spread < 0 || spread > static_cast<int64_t>(ir::Spread::kLocal))
      return error("needs `spread` from 0 to 2, not {}", spread);
    return operands;
  }

  Ints batch_axes(ir::Op call) const override { return ir::all_axes(call.input().rank()); }

  absl::StatusOr<Values> on_padded(ir::Op call, Values operands,
                                   ir::PaddedExtents&) const override {
    return create(call.spec(), operands);
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op call, const ad::Tangents& d) const override {
    return ad::Tangents{
        d[0].through({}, [&](Value dx, const Values&) { return across_ranks(call.spec(), dx); })};
  }

  // The shares of a replicated value's cotangent may differ.
  absl::Status transpose(const ad::LinearOp& call, const ad::Cotangent& result) const override {
    const bool is_local =
        call.spec.get(ir::attr::spread) == static_cast<int64_t>(ir::Spread::kLocal);
    call.send(0, [&] {
      return is_local ? result.changed([](Value dy) {
        return on_ranks(dy, ir::Spread::kLocal, /*is_inferred=*/true);
      })
                      : result;
    });
    return absl::OkStatus();
  }

  absl::StatusOr<Values> batch(const ad::Batcher& batcher, const OpSpec& call,
                               const ad::BatchedValues& operands) const override {
    return create(call, batcher.all_mapped(operands));
  }

  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec&,
                                              const std::vector<Array>& operands) const override {
    return operands;
  }

  double evaluation_cost(ir::Op) const override { return 0; }

  absl::StatusOr<Values> legalize(const OpSpec&, const Values& operands,
                                  const TargetInfo&) const override {
    return operands;
  }

  CpuCall on_cpu(const OpSpec&, const ir::CallTypes&, const TargetInfo&) const override {
    return {};
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec&, const ir::CallTypes&,
                                 const TargetInfo&) const override {
    return GpuCall();
  }
};

TANGRAM_REGISTERS_CALLEES void register_on_ranks() { register_callee(*new OnRanks); }

}  // namespace

}  // namespace tangram::callees
