// The op builders, for the table of PyTorch's operators. Values are valid only while the function
// that made them is being built, so none of this is public.

#include <nanobind/stl/complex.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <functional>
#include <optional>

#include "compiler/ad/custom.h"
#include "compiler/composites/bits.h"
#include "compiler/composites/fourier.h"
#include "compiler/composites/householder.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/composites/ordering.h"
#include "compiler/composites/special.h"
#include "compiler/composites/windows.h"
#include "compiler/ir/checks.h"
#include "frontends/python/native/arrays.h"

namespace tangram::python {
namespace {

using ir::shape_of;
using ir::Value;
using ir::Values;
using Signature = std::vector<std::pair<DType, Ints>>;

ir::OpKind op(std::string_view name) {
  const ir::OpKind kind = ir::op_named(name);
  if (kind == ir::OpKind::Foreign) check(error(ErrorKind::internal, "there is no op {}", name));
  return kind;
}

void check_built() {
  if (const auto failure = ir::Builder::current().take_failure()) check(failure->status());
}

Graph build(const Signature& arguments, const std::function<Values(Values)>& body) {
  ir::Graph graph;
  ir::Builder builder(graph.add_function("main"));
  const ir::Builder::Scope scope(builder);
  Values values;
  for (const auto& [dtype, sizes] : arguments)
    values.push_back(builder.add_argument({dtype, shape_of(sizes)}));
  check(builder.finish_unnamed(body(values)));
  graph.entry().erase_unused_ops();
  return Graph(std::move(graph));
}

// No stand-in for the result of a wrong op reaches Python.
template <typename Result, typename... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, [function](Arguments... arguments) {
    Result result = function(std::forward<Arguments>(arguments)...);
    check_built();
    if constexpr (requires { result.ok(); }) {
      return unwrap(std::move(result));
    } else {
      return result;
    }
  });
}

void bind_elements(nb::module_& module) {
  define(
      module, "constant", +[](nb::handle array, DType dtype, const Ints& sizes) {
        return ir::constant(Borrower().borrow(array, {dtype, shape_of(sizes)}));
      });
  define(
      module, "full", +[](const Ints& sizes, DType dtype, std::complex<double> number) {
        Array scalar = Array::uninitialized(dtype, {});
        scalar.set_complex(0, number);
        return ir::full(shape_of(sizes), scalar);
      });
  define(
      module, "full_integer", +[](const Ints& sizes, DType dtype, int64_t number) {
        Array scalar = Array::uninitialized(dtype, {});
        scalar.set_integer(0, number);
        return ir::full(shape_of(sizes), scalar);
      });
  define(
      module, "iota", +[](const Ints& sizes, DType dtype, int64_t axis) {
        return ir::iota({dtype, shape_of(sizes)}, axis);
      });
  define(
      module, "apply",
      +[](std::string_view name, const Values& operands) { return apply(op(name), operands); });
  define(module, "convert", ir::convert);
  define(module, "reinterpret", ir::reinterpret);
  define(module, "conj", ir::conj);
  define(module, "imag", ir::imag);
  define(module, "abs", ir::abs);
  define(module, "sign", ir::sign);
  define(module, "sign_bit", ir::sign_bit);
  define(module, "polygamma", ir::polygamma);
  define(module, "zeta", ir::hurwitz_zeta);
  define(module, "scaled_bessel_i", ir::scaled_bessel_i);
  define(
      module, "checked",
      +[](Value x, Value indices, int64_t size, bool from_end, const std::string& message) {
        return checked_all(x, indices, {ir::extent_value(size, DType::i64), from_end, message});
      });
  module.def("fail_if", ir::fail_if);
}

void bind_structure(nb::module_& module) {
  define(module, "transpose", ir::transpose);
  define(module, "reverse", ir::reverse);
  define(module, "slice", ir::slice);
  define(module, "pad", ir::pad);
  define(module, "concatenate", ir::concatenate);
  define(
      module, "reshape", +[](Value x, const Ints& sizes) { return reshape(x, shape_of(sizes)); });
  define(
      module, "broadcast", +[](Value x, const Ints& sizes, const Ints& axes) {
        return broadcast_in_dim(x, shape_of(sizes), axes);
      });

  nb::class_<ir::Indexing>(module, "Indexing")
      .def("__init__", [](ir::Indexing* self, const Ints& indexed, const std::vector<Ints>& walks,
                          bool clamps, bool unique) {
        const auto walk = [](const Ints& w) {
          return ir::Indexing::Walk{w.at(0), w.at(1), w.at(2)};
        };
        new (self) ir::Indexing{indexed, ir::map(walks, walk), clamps, unique};
      });
  define(
      module, "gather",
      +[](Value x, const Values& indices, const ir::Indexing& indexing, const Ints& sizes) {
        return gather(x, indices, indexing, shape_of(sizes));
      });
  define(
      module, "scatter",
      +[](std::string_view combiner, Value x, Value updates, const Values& indices,
          const ir::Indexing& indexing) {
        return scatter_by(combiner == "set" ? std::nullopt : std::optional(op(combiner)), x,
                          updates, indices, indexing);
      });
}

void bind_reductions(nb::module_& module) {
  define(
      module, "reduce",
      +[](std::string_view name, Value x, const Ints& axes) { return reduce(op(name), x, axes); });
  define(
      module, "cumulative",
      +[](std::string_view name, Value x, int64_t axis) { return cumulative(op(name), x, axis); });
  define(
      module, "dot", +[](Value a, Value b, const std::vector<Ints>& axes) {
        return dot_general(a, b, {axes.at(0), axes.at(1), axes.at(2), axes.at(3)});
      });
  define(
      module, "first_extremum", +[](std::string_view name, Value x, const Ints& axes) {
        return first_extremum(op(name), x, axes, DType::i64);
      });
  define(
      module, "sorting_order", +[](Value x, int64_t axis, int64_t count, bool descending) {
        return sorting_order(sort_keys(x, descending), axis, count);
      });

  nb::class_<ir::WindowAxis>(module, "WindowAxis")
      .def(nb::init<int64_t, int64_t, int64_t, int64_t, int64_t, int64_t>(), nb::arg("size") = 1,
           nb::arg("stride") = 1, nb::arg("dilation") = 1, nb::arg("low") = 0, nb::arg("high") = 0,
           nb::arg("input_dilation") = 1);
  define(module, "windows", ir::windows_of);
  define(
      module, "reduce_window", +[](std::string_view name, Value x, const ir::Window& window) {
        return reduce_window(op(name), x, window);
      });
  define(
      module, "convolve",
      +[](Value x, Value kernel, const ir::Window& window, int64_t groups, bool channels_last) {
        return convolve(x, kernel, {window, groups, channels_last});
      });
}

void bind_matrices(nb::module_& module) {
  define(
      module, "factorize", +[](std::string_view name, Value a) -> absl::StatusOr<Values> {
        const bool is_square = name == ir::kCholesky || name == ir::kEigh || name == ir::kEig;
        TG_RETURN_IF_ERROR(is_square ? check_square(a.type()) : check_matrix(a.type()));
        return factorize(name, a);
      });
  define(
      module, "triangular_solve", +[](Value a, Value b, bool lower, bool unit, bool left) {
        return triangular_solve(a, b, {{lower, unit}, left});
      });
  define(module, "determinant", ir::determinant);
  define(module, "signed_log_determinant", ir::signed_log_determinant);
  define(module, "matrix_exponential", ir::matrix_exponential);
  define(module, "completed", ir::completed);
  define(module, "order_after_swaps", ir::order_after_swaps);
  define(
      module, "reflect", +[](Value vectors, Value scales, int64_t columns) {
        return ir::Reflectors{vectors, scales}.product(columns);
      });
  define(
      module, "fourier", +[](int kind, Value x, const Ints& axes, const Ints& lengths) {
        return fourier(static_cast<ir::Fourier>(kind), x, axes, shape_of(lengths));
      });
}

void bind_functions(nb::module_& module) {
  module.def("build", build);
  module.def("locate", [](std::string_view file, unsigned line) {
    ir::Builder::current().set_location(line == 0 ? ir::Location()
                                                  : ir::Location::at(file, line, 0));
  });
  define(
      module, "inline", +[](const Graph& callee, const Values& arguments) {
        return ir::Builder::current().inline_call(callee.graph->entry(), arguments);
      });
  define(
      module, "custom_vjp",
      +[](const Values& x, const Graph& f, const Graph& pullback, const Values& captured) {
        return ad::custom_vjp(x, {f.graph->entry(), captured}, {pullback.graph->entry(), captured});
      });
  define(module, "without_derivative", ad::without_derivative);
}

}  // namespace

void bind_builders(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_prop_ro("dtype", &Value::dtype)
      .def_prop_ro("shape", [](Value x) { return x.type().sizes(); });
  bind_elements(module);
  bind_structure(module);
  bind_reductions(module);
  bind_matrices(module);
  bind_functions(module);
}

}  // namespace tangram::python
