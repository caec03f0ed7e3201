#include "compiler/reference/evaluator.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <limits>
#include <map>
#include <numeric>
#include <type_traits>

#include "compiler/ir/builder.h"
#include "compiler/reference/scalar.h"

namespace tangram::reference {
namespace {

using ir::OpKind;
using ir::OpSpec;
using Arrays = std::span<const Array>;

void elementwise(const OpSpec& spec, Arrays operands, Array& result) {
  for (int64_t i = 0, size = result.size(); i < size; ++i) {
    if (spec.kind == OpKind::Select) {
      result.set_from(i, operands[operands[0].integer(i) ? 1 : 2], i);
    } else {
      apply(spec, {operands.front(), i}, {operands.back(), i}, result, i);
    }
  }
}

// A copy in the widest type of its kind, in which totals are kept so that they round once.
Array widened(const Array& array) {
  const DType dtype = array.dtype();
  const DType inexact = is_complex(dtype) ? DType::c128 : DType::f64;
  Array copy = Array::uninitialized(is_inexact(dtype) ? inexact : dtype, array.shape());
  elementwise({OpKind::Convert}, {{array}}, copy);
  return copy;
}

// A sum of products, exact for integers and with extra digits for the rest.
class Sum {
 public:
  explicit Sum(DType dtype) : dtype_(dtype) {}

  void add(std::span<const Scalar> factors) {
    if (is_complex(dtype_)) {
      add_product(complex_, factors, &Array::complex);
    } else if (is_float(dtype_)) {
      add_product(real_, factors, &Array::real);
    } else {
      add_product(integer_, factors, &Array::integer);
    }
  }

  void store(Array& array, int64_t position) const {
    if (is_integer(dtype_)) return array.set_integer(position, static_cast<int64_t>(integer_));
    array.set_complex(position, std::complex<double>(complex_ + real_));
  }

 private:
  template <typename Total, typename Read>
  static void add_product(Total& total, std::span<const Scalar> factors, Read read) {
    const auto value_of = [&](Scalar factor) {
      return Total((factor.array.*read)(factor.position));
    };
    Total product = value_of(factors[0]);
    for (Scalar factor : factors.subspan(1)) product *= value_of(factor);
    total += product;
  }

  DType dtype_;
  uint64_t integer_ = 0;
  long double real_ = 0;
  std::complex<long double> complex_ = 0;
};

// A product whose exponent is kept apart, so that no partial product leaves the range.
template <typename Number>
Number product_of(const Array& input, int64_t start, const Ints& terms) {
  Number total = 1;
  int64_t exponent = 0;
  for (int64_t term : terms) {
    if constexpr (std::is_floating_point_v<Number>) {
      total *= input.real(start + term);
    } else {
      total *= Number(input.complex(start + term));
    }
    if (!std::isnormal(std::abs(total))) continue;
    const int excess = std::ilogb(std::abs(total));
    total *= std::ldexp(1.0L, -excess);
    exponent += excess;
  }
  constexpr int64_t kFarOutOfRange = 4096;
  return total * std::scalbln(1.0L, std::clamp(exponent, -kFarOutOfRange, kFarOutOfRange));
}

// Calls `visit(position, index)` for each element of `shape`, in row-major order.
template <typename Visit>
void for_each_index(const Ints& shape, Visit visit) {
  Ints index(shape.size(), 0);
  for (int64_t position = 0, size = product(shape); position < size; ++position) {
    visit(position, index);
    for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

template <typename IndexOnAxis>
int64_t position_in(const Array& array, IndexOnAxis index_on) {
  int64_t position = 0;
  for (int64_t axis = 0; axis < std::ssize(array.shape()); ++axis) {
    position = position * array.shape()[axis] + index_on(axis);
  }
  return position;
}

// The position in `array` of each combination of indices on `axes`, with 0 on the others.
Ints positions_along(const Array& array, const Ints& axes) {
  const Ints strides = ir::pick(row_major_strides(array.shape()), axes);
  Ints positions;
  for_each_index(ir::pick(array.shape(), axes), [&](int64_t, const Ints& index) {
    positions.push_back(
        std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}));
  });
  return positions;
}

void reduce(const OpSpec& spec, const Array& input, Array& result) {
  const OpSpec combiner{ir::combiner_of(spec.kind)};
  const Ints terms = positions_along(input, spec.get(ir::attr::axes));
  const Ints kept = ir::other_axes(std::ssize(input.shape()), spec.get(ir::attr::axes));
  const Array identity = ir::identity_of(spec.kind, input.dtype());
  Array total = widened(identity);
  int64_t position = 0;
  for (int64_t start : positions_along(input, kept)) {
    if (spec.kind == OpKind::ReduceSum) {
      Sum sum(input.dtype());
      for (int64_t term : terms) sum.add({{{input, start + term}}});
      sum.store(result, position++);
      continue;
    }
    if (spec.kind == OpKind::ReduceProd && is_inexact(input.dtype())) {
      const std::complex<long double> all =
          is_float(input.dtype()) ? product_of<long double>(input, start, terms)
                                  : product_of<std::complex<long double>>(input, start, terms);
      result.set_complex(position++, std::complex<double>(all));
      continue;
    }
    total.set_from(0, identity, 0);
    for (int64_t term : terms) apply(combiner, {total, 0}, {input, start + term}, total, 0);
    result.set_from(position++, total, 0);
  }
}

void cumulative(const OpSpec& spec, const Array& input, Array& result) {
  const OpSpec combiner{ir::combiner_of(spec.kind)};
  const int64_t axis = spec.get(ir::attr::axis);
  const int64_t stride = row_major_strides(input.shape())[axis];
  Array totals = widened(input);
  for_each_index(input.shape(), [&](int64_t i, const Ints& index) {
    if (index[axis] > 0) apply(combiner, {totals, i - stride}, {totals, i}, totals, i);
    result.set_from(i, totals, i);
  });
}

// Visits every combination of labels.
void sum_over_labels(const ir::Network& network, Arrays operands, Array& result) {
  std::vector<Array> terms(operands.begin(), operands.end());
  terms.insert(terms.begin() + network.output, result);
  std::map<int64_t, int64_t> axes;
  Ints shape;
  std::vector<Ints> axes_of_terms(terms.size());
  for (size_t term = 0; term < terms.size(); ++term) {
    for (size_t i = 0; i < network.terms[term].size(); ++i) {
      const auto [entry, is_new] = axes.try_emplace(network.terms[term][i], std::ssize(shape));
      if (is_new) shape.push_back(terms[term].shape()[i]);
      axes_of_terms[term].push_back(entry->second);
    }
  }

  std::vector<Sum> sums(result.size(), Sum(result.dtype()));
  std::vector<Scalar> factors;
  for_each_index(shape, [&](int64_t, const Ints& index) {
    const auto position_for = [&](int64_t term) {
      return position_in(terms[term], [&](int64_t i) { return index[axes_of_terms[term][i]]; });
    };
    factors.clear();
    for (int64_t i = 0; i < std::ssize(operands); ++i)
      factors.push_back({operands[i], position_for(network.term_of(i))});
    sums[position_for(network.output)].add(factors);
  });
  for (int64_t i = 0; i < std::ssize(sums); ++i) sums[i].store(result, i);
}

// Contracts the operands from left to right, whatever that costs.
void einsum(const ir::Network& network, Arrays operands, Array& result) {
  std::vector<Ints> terms = network.terms;
  std::rotate(terms.begin() + network.output, terms.begin() + network.output + 1, terms.end());
  Array product = widened(operands[0]);
  Ints labels = terms[0];
  for (size_t next = 1; next < operands.size(); ++next) {
    const Ints both = ir::concat(labels, terms[next]);
    const Ints extents = ir::concat(product.shape(), operands[next].shape());
    Ints kept;
    for (int64_t label : both) {
      const auto has_it = [&](const Ints& term) { return ir::contains(term, label); };
      if (!has_it(kept) && std::ranges::any_of(std::span(terms).subspan(next + 1), has_it))
        kept.push_back(label);
    }
    Array longer =
        Array::uninitialized(product.dtype(), ir::pick(extents, ir::positions_in(both, kept)));
    sum_over_labels({{labels, terms[next], kept}, 2}, {{product, operands[next]}}, longer);
    product = longer;
    labels = kept;
  }
  sum_over_labels({{labels, terms.back()}, 1}, {{product}}, result);
}

void dot_general(const ir::DotAxes& axes, const Array& lhs, const Array& rhs, Array& result) {
  const Ints lhs_batches = positions_along(lhs, axes.lhs_batch);
  const Ints rhs_batches = positions_along(rhs, axes.rhs_batch);
  const Ints lhs_terms = positions_along(lhs, axes.lhs_contracting);
  const Ints rhs_terms = positions_along(rhs, axes.rhs_contracting);
  const Ints rows = positions_along(lhs, axes.lhs_free(std::ssize(lhs.shape())));
  const Ints columns = positions_along(rhs, axes.rhs_free(std::ssize(rhs.shape())));
  int64_t position = 0;
  const auto append_sum = [&](int64_t lhs_start, int64_t rhs_start) {
    Sum sum(result.dtype());
    for (size_t k = 0; k < lhs_terms.size(); ++k) {
      sum.add({{{lhs, lhs_start + lhs_terms[k]}, {rhs, rhs_start + rhs_terms[k]}}});
    }
    sum.store(result, position++);
  };
  for (size_t batch = 0; batch < lhs_batches.size(); ++batch) {
    for (int64_t row : rows) {
      for (int64_t column : columns) {
        append_sum(lhs_batches[batch] + row, rhs_batches[batch] + column);
      }
    }
  }
}

// Fills `result` with the elements of `input` at `source(index, axis of input)`.
template <typename Source>
void fetch(const Array& input, Array& result, Source source) {
  for_each_index(result.shape(), [&](int64_t position, const Ints& index) {
    result.set_from(position, input,
                    position_in(input, [&](int64_t axis) { return source(index, axis); }));
  });
}

// Copies each element of `input` to `target(index, axis)`, if that is inside `result`.
template <typename Target>
void place(const Array& input, Array& result, Target target) {
  for_each_index(input.shape(), [&](int64_t from, const Ints& index) {
    bool inside = true;
    const int64_t destination = position_in(result, [&](int64_t axis) -> int64_t {
      const int64_t i = target(index, axis);
      inside = inside && i >= 0 && i < result.shape()[axis];
      return inside ? i : 0;
    });
    if (inside) result.set_from(destination, input, from);
  });
}

void rearrange(const OpSpec& spec, Arrays operands, Array& result) {
  const Array& input = operands[0];
  switch (spec.kind) {
    case OpKind::Transpose:
      return place(input, result,
                   [&order = spec.get(ir::attr::permutation)](auto& index, int64_t axis) {
                     return index[order[axis]];
                   });
    case OpKind::BroadcastInDim:
      return fetch(input, result, [&, &axes = spec.get(ir::attr::axes)](auto& index, int64_t axis) {
        return input.shape()[axis] == 1 ? 0 : index[axes[axis]];
      });
    case OpKind::Reverse:
      return fetch(input, result, [&, &axes = spec.get(ir::attr::axes)](auto& index, int64_t axis) {
        return ir::contains(axes, axis) ? input.shape()[axis] - 1 - index[axis] : index[axis];
      });
    case OpKind::Slice:
      return fetch(
          input, result,
          [&start = spec.get(ir::attr::start), &stride = spec.get(ir::attr::stride)](
              auto& index, int64_t axis) { return start[axis] + index[axis] * stride[axis]; });
    case OpKind::Pad:
      fetch(operands[1], result, [](auto&, int64_t) { return 0; });
      return place(input, result,
                   [&low = spec.get(ir::attr::low), &interior = spec.get(ir::attr::interior)](
                       auto& index, int64_t axis) {
                     return low[axis] + index[axis] * (interior[axis] + 1);
                   });
    case OpKind::Concatenate: {
      const int64_t joined = spec.get(ir::attr::axis);
      int64_t offset = 0;
      for (const Array& part : operands) {
        place(part, result, [&](auto& index, int64_t axis) {
          return index[axis] + (axis == joined ? offset : 0);
        });
        offset += part.shape()[joined];
      }
      return;
    }
    default: std::abort();  // An op of the dialect has no meaning here.
  }
}

// Calls `visit(position in shape, position in input)` for each pair that a gather or scatter makes.
template <typename Visit>
void for_each_place(const OpSpec& spec, const Array& input, const Ints& shape, Arrays indices,
                    Visit visit) {
  if (input.size() == 0) return;
  const auto indexing = ir::Indexing::of(spec);
  Ints place;
  for_each_index(shape, [&](int64_t position, const Ints& index) {
    place.assign(input.shape().size(), 0);
    for (size_t i = 0; i < indices.size(); ++i) {
      const int64_t axis = indexing.indexed[i];
      const int64_t last_start = input.shape()[axis] - 1 - indexing.reach(axis, shape);
      place[axis] = std::clamp<int64_t>(indices[i].integer(position), 0, last_start);
      if (!indexing.clamps && place[axis] != indices[i].integer(position)) return;
    }
    for (const auto& walk : indexing.walks) place[walk.axis] += walk.step * index[walk.follows];
    visit(position, position_in(input, [&](int64_t axis) { return place[axis]; }));
  });
}

void gather(const OpSpec& spec, Arrays operands, Array& result) {
  std::fill_n(result.data(), result.byte_size(), std::byte{0});
  for_each_place(
      spec, operands[0], result.shape(), operands.subspan(1),
      [&](int64_t position, int64_t place) { result.set_from(position, operands[0], place); });
}

void scatter(const OpSpec& spec, Arrays operands, Array& result) {
  const Array& updates = operands[1];
  const OpSpec combiner{ir::combiner_of(spec.kind)};
  Array totals = widened(operands[0]);
  for_each_place(spec, totals, updates.shape(), operands.subspan(2), [&](int64_t from, int64_t to) {
    if (spec.kind == OpKind::ScatterSet) return totals.set_from(to, updates, from);
    apply(combiner, {totals, to}, {updates, from}, totals, to);
  });
  elementwise({OpKind::Convert}, {{totals}}, result);
}

}  // namespace

Array evaluate(const OpSpec& spec, Arrays operands) {
  if (spec.kind == OpKind::Reshape) return operands[0].reshaped(spec.result.sizes());
  Array result = Array::uninitialized(spec.result.dtype, spec.result.sizes());
  if (result.size() == 0) return result;
  if (ir::is_elementwise(spec.kind)) {
    elementwise(spec, operands, result);
  } else if (ir::is_reduction(spec.kind)) {
    reduce(spec, operands[0], result);
  } else if (spec.kind == OpKind::DotGeneral) {
    dot_general(ir::DotAxes::of(spec), operands[0], operands[1], result);
  } else if (ir::is_cumulative(spec.kind)) {
    cumulative(spec, operands[0], result);
  } else if (ir::is_scatter(spec.kind)) {
    scatter(spec, operands, result);
  } else if (spec.kind == OpKind::Gather) {
    gather(spec, operands, result);

  } else if (spec.kind == OpKind::Einsum) {
    einsum(ir::Network::of(spec), operands, result);
  } else if (spec.kind == OpKind::Iota) {
    for_each_index(result.shape(),
                   [&, axis = spec.get(ir::attr::axis)](int64_t position, auto& index) {
                     result.set_integer(position, index[axis]);
                   });
  } else {
    rearrange(spec, operands, result);
  }
  return result;
}

}  // namespace tangram::reference
