#include "compiler/codegen/cuda/products.h"

#include <array>
#include <ranges>

namespace tangram::cuda {
namespace {

using passes::Access;
using passes::Index;
using passes::Nest;
using passes::Node;
using Matrix = runtime::cuda::Product::Matrix;

constexpr double kFewestMultiplies = 1 << 18;
// A batch of smaller matrices would leave most of each of cuBLAS's tiles empty.
constexpr double kFewestInAMatrix = 1 << 12;

// The loops of a product by what they move. As cuBLAS has it, the result's last axis counts rows.
struct Roles {
  explicit Roles(const Nest& nest) {
    for (int64_t loop = 0; loop < nest.loops(); ++loop) {
      const bool is_kept =
          std::ranges::any_of(nest.outputs[0].access.indices,
                              [&](const Index& index) { return index.steps[loop] != 0; });
      if (!is_kept) {
        terms.push_back(loop);
      } else if (!nest.varies(0, loop)) {
        rows.push_back(loop);
      } else {
        (nest.varies(1, loop) ? batch : columns).push_back(loop);
      }
    }
  }

  Ints batch;
  Ints rows;
  Ints columns;
  Ints terms;
};

class ProductPlanner {
 public:
  ProductPlanner(const Nest& nest, absl::FunctionRef<View(int64_t)> view_of,
                 absl::FunctionRef<Address(int64_t)> allocate)
      : nest_(nest),
        roles_(nest),
        dtype_(nest.nodes[0].dtype),
        view_of_(view_of),
        allocate_(allocate) {}

  ProductPlan take() && {
    const auto& [batch, rows, columns, terms] = roles_;
    plan_.product.form = {.is_double = dtype_ == DType::f64,
                          .count = count(batch),
                          .rows = count(rows),
                          .columns = count(columns),
                          .terms = count(terms),
                          .a = place(nest_.nodes[1].access, rows, terms, false),
                          .b = place(nest_.nodes[0].access, terms, columns, false),
                          .c = place(nest_.outputs[0].access, rows, columns, true)};
    return std::move(plan_);
  }

 private:
  int64_t count(const Ints& loops) const { return product(ir::pick(nest_.extents, loops)); }

  // That of `loops` taken as one, or -1 if they have none.
  int64_t step_of(const Index& index, const Ints& loops, int64_t if_none) const {
    for (size_t i = 1; i < loops.size(); ++i) {
      if (index.steps[loops[i - 1]] != index.steps[loops[i]] * nest_.extents[loops[i]]) return -1;
    }
    return loops.empty() ? if_none : index.steps[loops.back()];
  }

  std::optional<Matrix> in_place(const Index& index, const Ints& inner, const Ints& outer,
                                 bool is_transposed) const {
    const int64_t column_step = step_of(index, outer, count(inner));
    const int64_t batch_step = step_of(index, roles_.batch, 0);
    if (step_of(index, inner, 1) != 1 || column_step < count(inner) || column_step > INT32_MAX ||
        batch_step < 0)
      return std::nullopt;
    return Matrix{is_transposed, column_step, batch_step};
  }

  Matrix place(const Access& access, Ints down, Ints across, bool is_result) {
    View view = view_of_(access.buffer);
    const Index index = flatten(access.indices, view.strides, nest_.loops());
    std::optional<Matrix> matrix = in_place(index, down, across, false);
    if (!matrix && !is_result) matrix = in_place(index, across, down, true);
    if (matrix) {
      view.address.offset += index.offset * size_of(dtype_);
      plan_.product.addresses.push_back(view.address);
      return *matrix;
    }

    // The copy runs along the same loops as the original, if it can.
    const bool is_transposed = !is_result && !across.empty() && index.steps[across.back()] == 1;
    if (is_transposed) std::swap(down, across);
    const Ints loops = ir::join(roles_.batch, across, down);
    const Ints extents = ir::pick(nest_.extents, loops);
    std::array views = {View{view.address, {1}},
                        View{allocate_(product(extents) * size_of(dtype_)), {1}}};
    std::array accesses = {Access{0, {{index.offset, ir::pick(index.steps, loops)}}},
                           Access{1, {{0, row_major_strides(extents)}}}};
    const Nest copy{
        .extents = extents,
        .nodes = {{.kind = Node::Kind::kLoad, .dtype = dtype_, .access = accesses[is_result]}},
        .outputs = {{0, accesses[!is_result]}}};
    (is_result ? plan_.after : plan_.before).push_back(schedule(copy, 0, [&](int64_t which) {
      return views[which];
    }));
    plan_.product.addresses.push_back(views[1].address);
    return {is_transposed, count(down), count(down) * count(across)};
  }

  const Nest& nest_;
  Roles roles_;
  DType dtype_;
  absl::FunctionRef<View(int64_t)> view_of_;
  absl::FunctionRef<Address(int64_t)> allocate_;
  ProductPlan plan_;
};

}  // namespace

bool is_large_product(const Nest& nest) {
  if (!nest.product) return false;
  const Roles roles(nest);
  double multiplies = 1;
  for (const Ints& loops : {roles.rows, roles.columns, roles.terms, roles.batch}) {
    const int64_t count = product(ir::pick(nest.extents, loops));
    if (count > INT32_MAX) return false;
    multiplies *= count;
  }
  return multiplies >= kFewestMultiplies &&
         multiplies >= kFewestInAMatrix * product(ir::pick(nest.extents, roles.batch));
}

Nest as_sum_of_products(Nest product) {
  product.product.reset();
  product.outputs[0].node = std::ssize(product.nodes);
  product.nodes.push_back({Node::Kind::kOp, product.nodes[0].dtype, {0, 1}, ir::OpKind::Mul});
  return product;
}

ProductPlan plan_product(const Nest& nest, absl::FunctionRef<View(int64_t)> view_of,
                         absl::FunctionRef<Address(int64_t)> allocate) {
  return ProductPlanner(nest, view_of, allocate).take();
}

}  // namespace tangram::cuda
