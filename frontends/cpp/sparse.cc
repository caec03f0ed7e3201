#include "tangram/sparse.h"

#include <algorithm>
#include <array>

#include "compiler/ir/op_builders.h"
#include "compiler/sparse/sparse.h"
#include "frontends/cpp/captures.h"
#include "frontends/cpp/run_passes.h"
#include "tangram/indexing.h"
#include "tangram/vmap.h"

namespace tangram {
namespace detail {
namespace {

// Indices and zeros can. A view's memory may change from call to call.
bool may_shape_pattern(const Tensor::State& tensor) {
  if (!tensor.array || tensor.is_borrowed) return false;
  if (!is_inexact(tensor.type.dtype)) return true;
  for (int64_t i = 0, size = tensor.array->size(); i < size; ++i) {
    if (tensor.array->complex(i) == 0.0) return true;
  }
  return false;
}

int64_t elements_in(const std::vector<ir::Parameter>& parameters) {
  int64_t count = 0;
  for (const ir::Parameter& parameter : parameters) count += parameter.value.type().element_count();
  return count;
}

// The row of each of `count` entries, from where the rows start.
Tensor expanded(const Tensor& starts, int64_t count, Site site) {
  const Tensor later = starts[Range{.start = 1}];
  const Tensor marks = scatter({zeros({count}, DType::i32), site}, later, 1,
                               {.combine = Combine::add, .out_of_range = OutOfRange::drop});
  return convert(cumsum({marks, site}, 0), DType::i32);
}

}  // namespace

SparseMatrix sparse_derivative(const Closure& closure, const Tensors& arguments,
                               const std::vector<int64_t>& wrt, bool is_hessian,
                               const SparseOptions& options, Site site) {
  require_inexact(closure.program->function.results(), site);
  const auto is_constant = [&](const Tensor& tensor) {
    return may_shape_pattern(tensor.state(site));
  };
  Closure own = with_chosen_inside(closure, site, is_constant);
  constexpr std::array kFormats = {sparse::Format::kTriplets, sparse::Format::kCompressedRows,
                                   sparse::Format::kCompressedColumns};
  own.program = program_of(run_passes(site, [&] {
    return sparse::derive(
        own.program->function,
        is_hessian ? sparse::Derivative::kHessian : sparse::Derivative::kJacobian, wrt,
        {kFormats.at(static_cast<size_t>(options.format)), options.fixed_pattern});
  }));
  const Tensors results = call(own, arguments, site);
  const ir::Function function = closure.program->function;
  const int64_t columns = elements_in(ir::pick(function.arguments(), wrt));
  return {results[0],
          results[1],
          results[2],
          {is_hessian ? columns : elements_in(function.results()), columns},
          options.format};
}

}  // namespace detail

SparseMatrix to_triplets(const SparseMatrix& matrix, Site site) {
  if (matrix.values.rank(site) > 1)
    return vmap([&](const SparseMatrix& each) { return to_triplets(each, site); }, {},
                site)(matrix);
  SparseMatrix triplets = matrix;
  triplets.format = SparseFormat::triplets;
  if (matrix.format == SparseFormat::triplets) return triplets;
  Tensor& starts =
      matrix.format == SparseFormat::compressed_rows ? triplets.rows : triplets.columns;
  starts = detail::expanded(starts, matrix.values.size(site), site);
  return triplets;
}

Tensor to_dense(const SparseMatrix& matrix, Site site) {
  if (matrix.values.rank(site) > 1)
    return vmap([&](const SparseMatrix& each) { return to_dense(each, site); }, {}, site)(matrix);
  const SparseMatrix triplets = to_triplets(matrix, site);
  return scatter({zeros({matrix.shape[0], matrix.shape[1]}, matrix.values.dtype(site)), site},
                 {triplets.rows, triplets.columns}, triplets.values, {.combine = Combine::add});
}

}  // namespace tangram
