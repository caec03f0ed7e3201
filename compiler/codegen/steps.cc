#include "compiler/codegen/steps.h"

#include "compiler/ir/checks.h"
#include "compiler/ir/matrix_rules.h"
#include "compiler/ir/status.h"

namespace tangram::codegen {

Failure failure_of(const passes::Step& require) {
  return {at(require.location.place(), error("{}", require.spec.text("message"))),
          require.operands.size() > 2};
}

// The number of values, and the type, the rank and the sizes of each; then the message's length and
// its characters.
Array table_for_print(const passes::Step& print) {
  Ints words = {std::ssize(print.operands) - 1};
  for (const ir::Type& type : ir::all_after(print.operands, 1))
    words = ir::join(words, Ints{static_cast<int64_t>(type.dtype), type.rank()}, type.sizes());
  const std::string& message = print.spec.text("message");
  words = ir::join(words, Ints{std::ssize(message)}, message);
  return Array::copy_of(DType::i64, {std::ssize(words)}, words.data());
}

void run_print(const int64_t* table, std::byte* const* operands) {
  std::vector<Array> values(*table++);
  for (Array& value : values) {
    const int64_t* const sizes = table + 2;
    value = Array(static_cast<DType>(table[0]), Ints(sizes, sizes + table[1]),
                  {std::shared_ptr<std::byte>(), *++operands});
    table = sizes + table[1];
  }
  ir::write_line(std::string(table + 1, table + 1 + table[0]), values);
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
