#include "compiler/codegen/steps.h"

#include "compiler/ir/matrix_rules.h"
#include "compiler/ir/status.h"

namespace tangram::codegen {

Failure failure_of(const passes::Step& require) {
  return {at(require.location.place(), error("{}", require.spec.text("message"))),
          require.operands.size() > 2};
}

runtime::MatrixJob job_for(const passes::Step& matrix_op) {
  using enum ir::OpKind;
  using Routine = runtime::MatrixRoutine;
  static const auto* const routines =
      new absl::flat_hash_map<ir::OpKind, Routine>{{Cholesky, Routine::kCholesky},
                                                   {TriangularSolve, Routine::kTriangularSolve},
                                                   {Lu, Routine::kLu},
                                                   {Qr, Routine::kQr},
                                                   {Svd, Routine::kSvd},
                                                   {Eigh, Routine::kEigh},
                                                   {Eig, Routine::kEig}};
  const ir::OpSpec& spec = matrix_op.spec;
  const bool has_sizes = ir::has_block_sizes(matrix_op.operands);
  const Ints sizes = matrix_op.operands[0].sizes();
  return {.routine = routines->at(spec.kind),
          .is_double = matrix_op.operands[0].dtype == DType::f64,
          .is_complex = matrix_op.operands.size() - has_sizes > ir::matrix_operands(spec.kind),
          .count = product(ir::first_of(sizes, sizes.size() - 2)),
          .rows = sizes[sizes.size() - 2],
          .columns = sizes.back(),
          .lower = spec.kind == TriangularSolve ? spec.integer("lower") : 0,
          .unit = spec.kind == TriangularSolve ? spec.integer("unit") : 0,
          .has_sizes = has_sizes};
}

std::string describe_control(const ir::OpSpec& spec) {
  if (spec.kind != ir::OpKind::Scan) return std::string(ir::info(spec.kind).name);
  return fmt::format("scan of {} steps{}", spec.integer("length"),
                     spec.integer("reverse") != 0 ? ", backwards" : "");
}

}  // namespace tangram::codegen
