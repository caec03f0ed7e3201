#include "compiler/composites/ordering.h"

#include <limits>

#include "compiler/composites/indexing.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"

namespace tangram::ir {

using enum OpKind;

Value first_extremum(OpKind extremum, Value x, const Ints& axes, DType dtype, Value eligible) {
  Value is_candidate = equal(x, unreduce(reduce(extremum, x, axes), x.shape(), axes));
  if (is_inexact(x.dtype())) is_candidate = is_candidate | is_nan(x);
  if (eligible) is_candidate = is_candidate & eligible;
  const Value numbers = flat_positions(x.type().with(dtype), axes);
  return reduce(ReduceMin, select(is_candidate, numbers, std::numeric_limits<double>::infinity()),
                axes);
}

Value total_order_key(Value x) {
  if (!is_float(x.dtype())) return x;
  return with_negatives_flipped(bitcast(x, signed_of(size_of(x.dtype()))));
}

Values sort_keys(Value x, bool descending) {
  if (is_complex(x.dtype())) {
    const Values major = sort_keys(real(x), descending);
    return concat(major, sort_keys(imag(x), descending));
  }
  if (is_float(x.dtype())) {
    const Value key = total_order_key(select(equal(x, 0), 0, x));
    x = select(is_nan(x), std::numeric_limits<double>::infinity(), key);
  }
  return {descending ? logical_not(x) : x};
}

Value sorting_order(const Values& keys, int64_t axis, int64_t count) {
  const int64_t last = keys[0].rank() - 1;
  const Ints axis_last = concat(other_axes(last + 1, Ints{axis}), Ints{axis});
  // A stable sort by each key in turn, the minor first.
  Value order;
  for (int64_t i = std::ssize(keys) - 1; i >= 0; --i) {
    Value key = transpose(keys[i], axis_last);
    if (key.dtype() == DType::boolean) key = convert(key, DType::i8);
    if (order) key = take_along_axis(key, order, last);
    const OpSpec argsort = call_spec(kArgsort, {{attr::count, i == 0 ? count : kToEnd}});
    const Value moves = Builder::current().create_call(argsort, {key}).value()[0];
    order = order ? take_along_axis(order, moves, last) : moves;
  }
  return transpose(order, inverse_permutation(axis_last));
}

}  // namespace tangram::ir
