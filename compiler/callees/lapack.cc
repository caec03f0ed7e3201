// Factorizations and solves, of the matrices in the last two axes, in f32, f64, c64 and c128. A
// factorization that fails, or meets NaN or an infinity, gives NaN for that matrix alone.

#include <algorithm>
#include <cmath>

#include "compiler/ad/rules/matrix.h"
#include "compiler/callees/matrix_callee.h"
#include "compiler/composites/matrices.h"
#include "compiler/composites/matrix_calls.h"
#include "compiler/composites/origins.h"
#include "compiler/composites/small_factorizations.h"
#include "compiler/ir/control.h"
#include "compiler/reference/matrices.h"
#include "compiler/support/integers.h"
#include "compiler/support/words.h"
#include "runtime/cpu/blas.h"
#include "runtime/cpu/lapack.h"
#include "runtime/cuda/matrix_scratch.h"

namespace tangram::callees {
namespace {

using ir::Extent;
using ir::OpSpec;
using ir::Type;
using ir::Types;
using ir::Value;
using ir::Values;

using runtime::MatrixJob;
using runtime::MatrixRoutine;

// Each sweep of Jacobi's method passes over its batch, so a large one is factored part by part.
absl::StatusOr<Values> in_cached_parts(Value a, const Unrolling& limits,
                                       absl::StatusOr<Values> (*factor)(Value)) {
  const Ints sizes = a.type().sizes();
  const Ints batch = ir::first_of(sizes, a.rank() - 2);
  const Ints matrix = ir::all_after(sizes, a.rank() - 2);
  const int64_t count = product(batch);
  const int64_t parts =
      ceil_div(count * product(matrix) * size_of(a.dtype()), limits.most_swept_bytes);
  if (parts == 1) return factor(a);

  const int64_t each = ceil_div(count, parts);
  const auto with_batch = [](Value x, const Ints& leading, const Ints& rest) {
    return reshape(x, ir::shape_of(ir::concat(leading, rest)));
  };
  const Value padded = pad_to(with_batch(a, {count}, matrix), 0, parts * each);
  TG_ASSIGN_OR_RETURN(
      const Values stacked,
      ir::scan({}, {with_batch(padded, {parts, each}, matrix)}, parts,
               /*reverse=*/false, [&](const Values& own) { return factor(own[0]); }));
  return ir::map(stacked, [&](Value x) {
    const Ints rest = ir::all_after(x.type().sizes(), 2);
    return with_batch(slice_axis(with_batch(x, {parts * each}, rest), 0, 0, count), batch, rest);
  });
}

// cuSOLVER sizes its workspaces in 32 bits. That of a QR factorization has about a hundred elements
// for each row, and an svd is refused if the square of its rows overflows.
constexpr int64_t kMostRowsReflected = 1 << 17;
constexpr int64_t kMostRowsDiagonalized = 1 << 15;

bool is_too_tall_for_qr(Value a) {
  return rows_of(a).size() > kMostRowsReflected && columns_of(a).size() <= kMostRowsReflected / 8;
}

// Blocks of the lower rows are replaced by their R. The first rows stay, so each reflection of what
// remains has the sign that it would have had in the whole.
Values qr_by_blocks(Value a) {
  if (!is_too_tall_for_qr(a)) return factorize(ir::kQr, a);
  const int64_t axis = a.rank() - 2;
  const int64_t m = rows_of(a).size();
  const int64_t n = columns_of(a).size();
  const int64_t blocks = ceil_div(m - n, kMostRowsReflected);
  const int64_t each = (m - n) / blocks;
  const int64_t kept = m - blocks * each;
  const ir::Shape batch = first_of(a.shape(), axis);
  const auto lower_blocks = [&](Value x, int64_t rows) {
    return reshape(slice_axis(x, axis, kept, kept + blocks * rows),
                   concat(batch, ir::Shape{blocks, rows, n}));
  };
  const auto under_first_rows = [&](Value x, Value lower) {
    const int64_t rows = blocks * rows_of(lower).size();
    return ir::concatenate(
        {slice_axis(x, axis, 0, kept), reshape(lower, concat(batch, ir::Shape{rows, n}))}, axis);
  };
  const Values parts = factorize(ir::kQr, lower_blocks(a, each));
  const Values rest = qr_by_blocks(under_first_rows(a, parts[1]));
  return {under_first_rows(rest[0], matmul(parts[0], lower_blocks(rest[0], n))), rest[1]};
}

bool is_too_long_for_svd(Value a) {
  return rows_of(a) != columns_of(a) &&
         std::max(rows_of(a).size(), columns_of(a).size()) > kMostRowsDiagonalized;
}

Values svd_by_qr(Value a) {
  if (rows_of(a).size() < columns_of(a).size()) {
    const Values turned = svd_by_qr(adjoint(a));
    return {adjoint(turned[2]), turned[1], adjoint(turned[0])};
  }
  const Values qr = qr_by_blocks(a);
  const Values svd = factorize(ir::kSvd, qr[1]);
  return {matmul(qr[0], svd[0]), svd[1], svd[2]};
}

// One that the evaluator and both targets have a routine for.
class LapackCallee : public MatrixCallee {
 public:
  using MatrixCallee::MatrixCallee;

  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec& call,
                                              const std::vector<Array>& operands) const override {
    return reference::evaluate_matrices(call, operands);
  }

  absl::StatusOr<Values> legalize(const OpSpec& call, const Values& operands,
                                  const TargetInfo& target) const override {
    using enum MatrixRoutine;
    const Value a = operands.back();
    if (ir::has_block_sizes(types_of(operands)) || is_empty(operands[0].shape()))
      return create(call, operands);
    if (target.kind == TargetKind::kCuda) {
      if (routine() == kQr && is_too_tall_for_qr(a)) return qr_by_blocks(a);
      if (routine() == kSvd && is_too_long_for_svd(a)) return svd_by_qr(a);
    }
    if (!is_worth_writing_out(a, target.unrolling)) return create(call, operands);
    switch (routine()) {
      case kLu: return small_lu(a);
      case kQr: return small_qr(a);
      case kEigh: return in_cached_parts(a, target.unrolling, ir::small_eigh);
      case kSvd: return in_cached_parts(a, target.unrolling, ir::small_svd);
      case kCholesky: return Values{small_cholesky(a)};
      default: return Values{small_solve(a, ir::triangle_of(call), operands[0])};
    }
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec& call, const ir::CallTypes& types,
                                 const TargetInfo& target) const override {
    using enum runtime::cuda::MatrixPhase;
    const MatrixJob job = job_for(call, types.operands);
    const bool is_solve = routine() == MatrixRoutine::kTriangularSolve;
    const int64_t elements = job.rows * (is_solve ? std::max(job.rows, job.columns) : job.columns);
    const auto on_device = [&](runtime::cuda::MatrixPhase phase, int64_t blocks) {
      return GpuCall::DeviceFunction{
          fmt::format("tangram_matrix_{}", name_of(types.operands[0].dtype)),
          ir::concat(Ints{static_cast<int64_t>(phase), blocks}, words_of(job)), job.count * blocks,
          elements / 4, phase == kWhole ? traits().name : "copy"};
    };
    const int64_t bytes = runtime::cuda::MatrixScratch(job, 0).bytes;
    const int64_t small_work = target.gpu_schedule.small_work;
    // Blocks take the matrices of a batch all at once, but the libraries take one after another.
    if (job.has_sizes || routine() == MatrixRoutine::kEig || elements <= small_work * job.count)
      return GpuCall{{on_device(kWhole, 1)}, bytes};
    const GpuCall::LibraryFunction factor{
        runtime::cuda::Command::kFactor, words_of(job), is_solve ? "cuBLAS" : "cuSOLVER",
        fmt::format("{}, {} of {} by {}", traits().name, job.count, job.rows, job.columns)};
    const int64_t blocks = ceil_div(elements, small_work);
    return GpuCall{{on_device(kLoad, blocks), factor, on_device(kStore, blocks)},
                   bytes,
                   job.count * int64_t{sizeof(runtime::cuda::MatrixStatus)}};
  }

 private:
  // It goes by the matrices alone, so that vectors have the same signs in a batch as by themselves.
  bool is_worth_writing_out(Value a, const Unrolling& unrolling) const {
    using enum MatrixRoutine;
    const int64_t elements =
        rows_of(a).size() * columns_of(a).size() * (is_complex(a.dtype()) ? 2 : 1);
    switch (routine()) {
      case kLu:
      case kQr: return elements <= unrolling.most_elements_eliminated;
      case kEigh:
      case kSvd: return elements <= unrolling.most_elements_rotated;
      case kCholesky:
      case kTriangularSolve:
        return is_complex(a.dtype()) && elements <= unrolling.most_elements_eliminated;
      default: return false;
    }
  }
};

// The first operand, divided from the left by one triangle of the second.
class TriangularSolve final : public LapackCallee {
 public:
  TriangularSolve()
      : LapackCallee({ir::kTriangularSolve,
                      {{ir::attr::lower, 0}, {ir::attr::unit, 0}},
                      ir::Linearity::LinearInFirst,
                      /*may_fail=*/false},
                     MatrixRoutine::kTriangularSolve) {}

  absl::StatusOr<Types> infer(const OpSpec&, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_operand_count(operands, 2));
    const Type& right = operands[0];
    const Type& matrix = operands[1];
    TG_RETURN_IF_ERROR(check_matrix(right));
    TG_RETURN_IF_ERROR(check_square(matrix));
    if (right.dtype == matrix.dtype &&
        first_of(right.shape, right.rank() - 1) == first_of(matrix.shape, matrix.rank() - 1))
      return Types{right};
    return error("cannot solve {} for {}", matrix, right);
  }

  // BLAS reads the triangle where it lies, so no transpose or mask of the matrix is written out.
  absl::StatusOr<Values> legalize(const OpSpec& call, const Values& operands,
                                  const TargetInfo& target) const override {
    const Value a = operands[1];
    if (target.kind != TargetKind::kCpu || is_complex(a.dtype()) ||
        rows_of(a).size() <= target.unrolling.most_rows_solved)
      return LapackCallee::legalize(call, operands, target);
    const ir::Triangle read = ir::triangle_of(call);
    const ir::Origin origin = ir::Origin::of(a, read);
    if (!origin.is_in_order() && !origin.is_transposed()) return create(call, operands);
    const OpSpec transposed = ir::call_spec(
        ir::kTransposedSolve, {{ir::attr::lower, !read.lower}, {ir::attr::unit, read.unit}});
    return create(origin.is_transposed() ? transposed : call,
                  {operands[0], reshape(origin.value, a.shape())});
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op call, const ad::Tangents& d) const override {
    return ad::Tangents{linearize_solve(call, d[0], d[1])};
  }

  absl::Status transpose(const ad::LinearOp& call, const ad::Cotangent& result) const override {
    transpose_solve(call, result);
    return absl::OkStatus();
  }

  // Right-hand sides that share their matrix become more columns of one.
  absl::StatusOr<Values> batch(const ad::Batcher& batcher, const OpSpec& call,
                               const ad::BatchedValues& operands) const override {
    const Value b = operands[0].value;
    if (operands[1].is_mapped || !b.type().is_static())
      return MatrixCallee::batch(batcher, call, operands);
    const Ints batch_last = ir::concat(ir::axes_between(1, b.rank()), Ints{0});
    const Value moved = ir::transpose(b, batch_last);
    const ir::Shape wide =
        concat(first_of(moved.shape(), b.rank() - 2),
               ir::Shape{product(ir::all_after(moved.type().sizes(), b.rank() - 2))});
    TG_ASSIGN_OR_RETURN(const Values x, create(call, {reshape(moved, wide), operands[1].value}));
    return Values{ir::transpose(reshape(x[0], moved.shape()), ir::inverse_permutation(batch_last))};
  }
};

class Factorization final : public LapackCallee {
 public:
  using Rule = ad::Tangents (*)(ir::Op, const ad::Tangent&);

  // Only derivatives read `eps`.
  Factorization(std::string_view name, MatrixRoutine routine, Rule rule,
                std::vector<ir::Attribute> attributes = {})
      : LapackCallee({name, std::move(attributes), ir::Linearity::Nonlinear, /*may_fail=*/false},
                     routine),
        rule_(rule) {}

  absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const override {
    using enum MatrixRoutine;
    const bool has_sizes = routine() != kCholesky && ir::has_block_sizes(operands);
    TG_RETURN_IF_ERROR(check_operand_count(operands, has_sizes ? 2 : 1));
    const Type& a = operands[0];
    TG_RETURN_IF_ERROR(routine() == kCholesky || routine() == kEigh || routine() == kEig
                           ? check_square(a)
                           : check_matrix(a));
    if (has_sizes && operands[1] != block_sizes_for(a))
      return error("needs sizes of {}, not {}", block_sizes_for(a), operands[1]);
    if (const double eps = call.find(ir::attr::eps.name) ? call.get(ir::attr::eps) : 0;
        !std::isfinite(eps) || eps < 0)
      return error("needs an `eps` that is finite and not negative, not {}", eps);

    const Extent& m = a.shape[a.rank() - 2];
    const Extent& n = a.shape.back();
    const Extent k = least(m, n);
    const auto of = [&](DType dtype, const ir::Shape& own) {
      return Type{dtype, concat(first_of(a.shape, a.rank() - 2), own)};
    };
    const DType complex = complex_of(real_of(a.dtype));
    switch (routine()) {
      case kLu: return Types{a, of(DType::i32, {k}), of(DType::i32, {m})};
      case kQr: return Types{of(a.dtype, {m, k}), of(a.dtype, {k, n})};
      case kSvd: return Types{of(a.dtype, {m, k}), of(real_of(a.dtype), {k}), of(a.dtype, {k, n})};
      case kEigh: return Types{of(real_of(a.dtype), {n}), a};
      case kEig: return Types{of(complex, {n}), a.with(complex)};
      default: return Types{a};
    }
  }

  // Padding would change the results, so the call gets the sizes of the block to factor.
  absl::StatusOr<Values> on_padded(ir::Op call, Values operands,
                                   ir::PaddedExtents& extents) const override {
    if (routine() == MatrixRoutine::kCholesky)
      return MatrixCallee::on_padded(call, std::move(operands), extents);
    const Extent rows = rows_of(call.input());
    const Extent columns = columns_of(call.input());
    if (!rows.is_bounded() && !columns.is_bounded()) return create(call.spec(), operands);
    const Value m = extents.size_of(rows);
    const Value n = extents.size_of(columns);
    if (least(rows, columns).is_bounded()) extents.define(least(rows, columns), minimum(m, n));
    const Value a = operands[0];
    const Value both = ir::concatenate({reshape(m, {1}), reshape(n, {1})}, 0);
    if (operands.size() == 1)
      operands.push_back(broadcast_in_dim(both, block_sizes_for(a.type()).shape, {a.rank() - 2}));
    return create(call.spec(), operands);
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op call, const ad::Tangents& d) const override {
    return rule_(call, d[0]);
  }

 private:
  Rule rule_;
};

// a = Z·T·Zᴴ, as (T, Z). Of the many such pairs it is LAPACK's, for the evaluator too.
class Schur final : public LapackCallee {
 public:
  Schur()
      : LapackCallee({ir::kSchur, {}, ir::Linearity::Nonlinear, /*may_fail=*/false},
                     MatrixRoutine::kSchur) {}

  absl::StatusOr<Types> infer(const OpSpec&, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_operand_count(operands, 1));
    TG_RETURN_IF_ERROR(check_square(operands[0]));
    if (operands[0].shape.back().is_bounded())
      return error("cannot take the bounded {}", operands[0]);
    return Types{operands[0], operands[0]};
  }

  absl::StatusOr<Values> on_padded(ir::Op call, Values operands,
                                   ir::PaddedExtents&) const override {
    return create(call.spec(), operands);
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op, const ad::Tangents&) const override {
    return error(ErrorKind::no_derivative, "a Schur decomposition has no derivative");
  }

  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec& call,
                                              const std::vector<Array>& operands) const override {
    const Array& a = operands[0];
    const size_t parts = is_complex(a.dtype()) ? 2 : 1;
    std::vector<Array> split(3 * parts);
    for (Array& part : split) part = Array::uninitialized(real_of(a.dtype()), a.shape());
    for (int64_t i = 0; i < a.size(); ++i) {
      split[parts - 1].set_real(i, a.complex(i).imag());
      split[0].set_real(i, a.real(i));
    }
    const std::vector<void*> memory = ir::map(split, [](auto& x) -> void* { return x.data(); });
    if (a.size() > 0) {
      MatrixJob job = job_for(call, {ir::type_of(a)});
      job.scratch_bytes = scratch_bytes(job);
      run_with_blas_buffers(&job, memory.data(), &memory[parts],
                            allocate_bytes(job.scratch_bytes).get());
      if (runtime::take_lack_of_memory()) throw std::bad_alloc();
    }
    std::vector<Array> results;
    for (const size_t first : {parts, 2 * parts}) {
      Array& whole = results.emplace_back(Array::uninitialized(a.dtype(), a.shape()));
      for (int64_t i = 0; i < a.size(); ++i)
        whole.set_complex(i, {split[first].real(i), split[first + parts - 1].real(i)});
    }
    return results;
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec&, const ir::CallTypes&,
                                 const TargetInfo&) const override {
    return error(ErrorKind::unsupported, "a Schur decomposition cannot run on the GPU");
  }
};

TANGRAM_REGISTERS_CALLEES void register_lapack() {
  using enum MatrixRoutine;
  register_callee(*new TriangularSolve);
  register_callee(*new Factorization(ir::kCholesky, kCholesky, ad::linearize_cholesky));
  register_callee(*new Factorization(ir::kLu, kLu, ad::linearize_lu));
  register_callee(*new Factorization(ir::kQr, kQr, ad::linearize_qr));
  register_callee(*new Factorization(ir::kSvd, kSvd, ad::linearize_svd, {{ir::attr::eps, 0}}));
  register_callee(*new Factorization(ir::kEigh, kEigh, ad::linearize_eigh, {{ir::attr::eps, 0}}));
  register_callee(*new Factorization(ir::kEig, kEig, ad::linearize_eig));
  register_callee(*new Schur);
}

}  // namespace

}  // namespace tangram::callees
