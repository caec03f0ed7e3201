// Callees that mean what a few other ops do, and that the CPU has a faster routine for.

#include <utility>

#include "compiler/ad/rules/matrix.h"
#include "compiler/callees/matrix_callee.h"
#include "compiler/composites/cholesky_derivatives.h"
#include "compiler/composites/matrix_calls.h"
#include "compiler/reference/evaluator.h"

namespace tangram::callees {
namespace {

using ir::OpSpec;
using ir::Type;
using ir::Types;
using ir::Value;
using ir::Values;

using runtime::MatrixJob;
using runtime::MatrixRoutine;

absl::Status check_real(const Type& type) {
  if (!is_complex(type.dtype)) return absl::OkStatus();
  return error("needs real matrices, not {}", type);
}

class Shortcut : public MatrixCallee {
 public:
  using MatrixCallee::MatrixCallee;

  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec& call,
                                              const std::vector<Array>& operands) const final {
    ir::Graph graph;
    ir::Builder builder(graph.add_function(traits().name));
    const ir::Builder::Scope scope(builder);
    const Values arguments =
        ir::map(operands, [&](const Array& x) { return builder.add_argument(ir::type_of(x)); });
    TG_ASSIGN_OR_RETURN(const Value result, written_out(call, arguments));
    TG_RETURN_IF_ERROR(builder.finish_unnamed({result}));
    return reference::evaluate(graph.entry(), operands);
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op, const ad::Tangents&) const override {
    return error(ErrorKind::no_derivative, "{} is only for the passes after legalize-calls",
                 traits().name);
  }

  absl::StatusOr<Values> legalize(const OpSpec& call, const Values& operands,
                                  const TargetInfo& target) const override {
    if (target.kind == TargetKind::kCpu &&
        rows_of(operands[0]).size() > target.unrolling.most_rows_solved)
      return create(call, operands);
    TG_ASSIGN_OR_RETURN(const Value result, written_out(call, operands));
    return Values{result};
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec&, const ir::CallTypes&,
                                 const TargetInfo&) const final {
    return error(ErrorKind::internal, "{} has not been legalized for the GPU", traits().name);
  }

 protected:
  virtual absl::StatusOr<Value> written_out(const OpSpec& call, const Values& operands) const = 0;
};

// Of a change, and of the lower triangle of a Cholesky factor.
class CholeskyDerivative final : public Shortcut {
 public:
  using Formula = Value (*)(Value, Value);

  CholeskyDerivative(std::string_view name, MatrixRoutine routine, Formula formula)
      : Shortcut({name, {}, ir::Linearity::LinearInFirst, /*may_fail=*/false}, routine),
        formula_(formula) {}

  absl::StatusOr<Types> infer(const OpSpec&, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_operand_count(operands, 2));
    TG_RETURN_IF_ERROR(check_square(operands[0]));
    TG_RETURN_IF_ERROR(check_real(operands[0]));
    if (operands[0] == operands[1]) return Types{operands[0]};
    return error("needs operands of one type, not {} and {}", operands[0], operands[1]);
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op call, const ad::Tangents& d) const override {
    return ad::Tangents{linearize_cholesky_derivative(call, d[0], d[1])};
  }

  absl::Status transpose(const ad::LinearOp& call, const ad::Cotangent& result) const override {
    transpose_cholesky_derivative(call, result);
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Value> written_out(const OpSpec&, const Values& operands) const override {
    return formula_(operands[0], lower_triangle(operands[1]));
  }

  Formula formula_;
};

// The first operand, divided from the left by the transpose of one triangle of the second.
class TransposedSolve final : public Shortcut {
 public:
  TransposedSolve()
      : Shortcut({ir::kTransposedSolve,
                  {{ir::attr::lower, 0}, {ir::attr::unit, 0}},
                  ir::Linearity::Nonlinear,
                  /*may_fail=*/false},
                 MatrixRoutine::kTriangularSolve) {}

  absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_operand_count(operands, 2));
    TG_RETURN_IF_ERROR(check_real(operands[0]));
    return ir::callee_of(ir::call_spec(ir::kTriangularSolve)).infer(call, operands);
  }

 private:
  absl::StatusOr<Value> written_out(const OpSpec& call, const Values& operands) const override {
    const ir::Triangle triangle = ir::triangle_of(call);
    return solve_left(transposed(operands[1]), {!triangle.lower, triangle.unit}, operands[0]);
  }

  MatrixJob job_for(const OpSpec& call, const Types& operands) const override {
    MatrixJob job = Shortcut::job_for(call, operands);
    job.transposed = 1;
    return job;
  }
};

// The result at `position` of the callee `whole`.
class ValuesAlone final : public Shortcut {
 public:
  ValuesAlone(std::string_view name, MatrixRoutine routine, std::string_view whole,
              int64_t position)
      : Shortcut({name, {}, ir::Linearity::Nonlinear, /*may_fail=*/false}, routine),
        whole_(ir::call_spec(whole, {{ir::attr::eps, 0}})),
        position_(position) {}

  absl::StatusOr<Types> infer(const OpSpec&, const Types& operands) const override {
    TG_ASSIGN_OR_RETURN(const Types all, ir::callee_of(whole_).infer(whole_, operands));
    return Types{all[position_]};
  }

  absl::StatusOr<Values> on_padded(ir::Op, Values, ir::PaddedExtents&) const override {
    return error("{} is only for the passes after legalize-calls", traits().name);
  }

  // Generated code drops the vectors by itself.
  absl::StatusOr<Values> legalize(const OpSpec& call, const Values& operands,
                                  const TargetInfo& target) const override {
    TG_ASSIGN_OR_RETURN(const Values all,
                        ir::callee_as<CalleeLowering>(whole_).legalize(whole_, operands, target));
    const ir::Op maker = all[position_].producer();
    if (target.kind == TargetKind::kCpu && calls(maker, whole_.get(ir::attr::callee)))
      return create(call, operands);
    return Values{all[position_]};
  }

 private:
  absl::StatusOr<Value> written_out(const OpSpec&, const Values& operands) const override {
    TG_ASSIGN_OR_RETURN(const Values all, create(whole_, operands));
    return all[position_];
  }

  MatrixJob job_for(const OpSpec& call, const Types& operands) const override {
    MatrixJob job = Shortcut::job_for(call, operands);
    job.values_only = 1;
    return job;
  }

  OpSpec whole_;
  int64_t position_;
};

TANGRAM_REGISTERS_CALLEES void register_matrix_shortcuts() {
  using enum MatrixRoutine;
  register_callee(
      *new CholeskyDerivative(ir::kCholeskyTangent, kCholeskyTangent, ir::cholesky_tangent));
  register_callee(
      *new CholeskyDerivative(ir::kCholeskyCotangent, kCholeskyCotangent, ir::cholesky_cotangent));
  register_callee(*new TransposedSolve);
  register_callee(*new ValuesAlone(ir::kSvdValues, kSvd, ir::kSvd, 1));
  register_callee(*new ValuesAlone(ir::kEighValues, kEigh, ir::kEigh, 0));
}

}  // namespace

}  // namespace tangram::callees
