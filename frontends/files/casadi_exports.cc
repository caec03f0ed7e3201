#include "frontends/files/casadi_exports.h"

#include "compiler/ad/derive.h"
#include "compiler/ir/control.h"
#include "compiler/sparse/constants.h"
#include "compiler/sparse/positions.h"
#include "compiler/sparse/sparse.h"

namespace tangram::files {
namespace {

using aot::CasadiForm;
using ir::concat;
using ir::Parameter;
using ir::Value;
using ir::Values;
using Parameters = std::vector<Parameter>;

struct Function {
  ir::Graph graph;
  CasadiForm form;
};

absl::StatusOr<Function> define(CasadiForm form, ir::Function model, const Parameters& arguments,
                                const Parameters& results, ir::Body body) {
  ir::Graph graph = ir::Graph::beside(model);
  ir::Builder builder(graph.add_function("main", model.location()));
  const ir::Builder::Scope scope(builder);
  Values values;
  for (const Parameter& argument : arguments) {
    const ir::Type vector{DType::f64, {argument.value.type().element_count()}};
    values.push_back(builder.add_argument(vector, argument.name));
  }
  TG_ASSIGN_OR_RETURN(values, body(values));
  Parameters named = results;
  named.resize(values.size());
  TG_RETURN_IF_ERROR(builder.finish(with_values(named, values)));
  graph.entry().erase_unused_ops();
  return Function{std::move(graph), std::move(form)};
}

Parameters unnamed(const Parameters& parameters) {
  return map(parameters, [](const Parameter& parameter) { return Parameter{parameter.value}; });
}

Values call(ir::Function function, const Values& arguments) {
  return ir::Builder::current().inline_call(function, arguments);
}

absl::StatusOr<std::vector<Ints>> dense_patterns(const Parameters& parameters) {
  std::vector<Ints> patterns;
  for (const ir::Type& type : types_of(values_of(parameters))) {
    if (!type.is_static() || type.rank() > 2 || is_complex(type.dtype)) {
      const char* const help = type.is_static() ? "reshape it" : "pad it to a static size";
      return error("CasADi has only real matrices of fixed sizes, and so no {}\nhelp: {}", type,
                   is_complex(type.dtype) ? "pass its real and imaginary parts" : help);
    }
    Ints sizes = type.sizes();
    sizes.resize(2, 1);
    patterns.push_back({sizes[0], sizes[1], 1});
  }
  return patterns;
}

// CasADi passes an integer as a double.
Value from_doubles(Value x, DType dtype) {
  const Value own = convert(x, dtype);
  if (is_inexact(dtype)) return own;
  return require(
      own, logical_not(any_of(not_equal(convert(own, DType::f64), x))),
      fmt::format("an argument has a number that its type, {}, does not hold", name_of(dtype)));
}

absl::StatusOr<Function> on_vectors(ir::Function function, aot::Abi abi) {
  CasadiForm form{abi};
  TG_ASSIGN_OR_RETURN(form.inputs, dense_patterns(function.arguments()));
  TG_ASSIGN_OR_RETURN(form.outputs, dense_patterns(function.results()));
  const auto flipped = [](Value x) { return x.rank() == 2 ? transpose(x, {1, 0}) : x; };
  return define(form, function, function.arguments(), function.results(), [&](Values x) {
    const ir::Types types = types_of(values_of(function.arguments()));
    for (size_t i = 0; i < x.size(); ++i)
      x[i] = from_doubles(flipped(reshape(x[i], {types[i].shape.rbegin(), types[i].shape.rend()})),
                          types[i].dtype);
    return map(call(function, x),
               [&](Value y) { return sparse::flattened(flipped(convert(y, DType::f64))); });
  });
}

// It takes the inputs, the outputs and then the seeds.
absl::StatusOr<Function> directional(const Function& f, bool is_reverse) {
  const ir::Function function = f.graph.entry();
  const Parameters x = unnamed(function.arguments());
  const Parameters y = unnamed(function.results());
  TG_ASSIGN_OR_RETURN(
      const ir::Graph both,
      derive(function, is_reverse ? ad::Mode::kVjp : ad::Mode::kJvp, ir::all_axes(std::ssize(x))));
  const CasadiForm& own = f.form;
  const CasadiForm form{own.abi, (is_reverse ? "adj1_" : "fwd1_") + own.prefix,
                        concat(own.inputs, own.outputs, is_reverse ? own.outputs : own.inputs),
                        is_reverse ? own.inputs : own.outputs};
  return define(form, function, concat(x, y, is_reverse ? y : x), {}, [&](const Values& all) {
    return all_after(
        call(both.entry(), concat(first_of(all, x.size()), all_after(all, x.size() + y.size()))),
        y.size());
  });
}

// Where each tensor's elements start among those of all, and then their number.
Ints starts_of(const Parameters& parameters) {
  Ints starts = {0};
  for (const Parameter& parameter : parameters)
    starts.push_back(starts.back() + parameter.value.type().element_count());
  return starts;
}

// It gives a block for each output and input. CasADi passes it the inputs and the outputs. For
// acados it has only the inputs, since acados takes a function's last input for the model's
// parameters.
absl::StatusOr<Function> jacobian(const Function& f) {
  const ir::Function function = f.graph.entry();
  const Parameters x = unnamed(function.arguments());
  TG_ASSIGN_OR_RETURN(
      const ir::Graph whole,
      derive(function, sparse::Derivative::kJacobian, ir::all_axes(std::ssize(x)),
             {.format = sparse::Format::kCompressedColumns, .has_fixed_pattern = true}));
  sparse::Constants constants;
  const Array rows = constants.of(whole.entry().results()[0].value).value();
  const Array starts = constants.of(whole.entry().results()[1].value).value();
  const Ints first_rows = starts_of(function.results());
  const Ints first_columns = starts_of(x);

  const bool takes_outputs = f.form.abi == aot::Abi::kCasadi;
  const Parameters arguments = takes_outputs ? concat(x, unnamed(function.results())) : x;
  CasadiForm form{f.form.abi, "jac_" + f.form.prefix,
                  takes_outputs ? concat(f.form.inputs, f.form.outputs) : f.form.inputs};
  std::vector<Ints> blocks;
  for (size_t i = 0; i + 1 < first_rows.size(); ++i) {
    for (size_t j = 0; j < x.size(); ++j) {
      Ints& entries = blocks.emplace_back();
      Ints pattern = {first_rows[i + 1] - first_rows[i], first_columns[j + 1] - first_columns[j],
                      0};
      for (int64_t column = first_columns[j]; column < first_columns[j + 1]; ++column) {
        for (int64_t e = starts.integer(column); e < starts.integer(column + 1); ++e) {
          if (rows.integer(e) >= first_rows[i] && rows.integer(e) < first_rows[i + 1])
            entries.push_back(e);
        }
        pattern.push_back(std::ssize(entries));
      }
      for (int64_t e : entries) pattern.push_back(rows.integer(e) - first_rows[i]);
      form.outputs.push_back(std::move(pattern));
    }
  }
  return define(form, function, arguments, {}, [&](const Values& all) {
    const Value values = call(whole.entry(), first_of(all, x.size()))[2];
    return ir::map(blocks,
                   [&](const Ints& entries) { return take(values, sparse::Positions(entries)); });
  });
}

// CasADi says so itself if it needs a derivative that is not there.
bool is_absent(const absl::Status& status) {
  return kind_of(status) == ErrorKind::no_derivative || kind_of(status) == ErrorKind::unsupported;
}

absl::Status add(Function f, const std::string& name, int order, CasadiExports& all) {
  std::vector<absl::StatusOr<Function>> derivatives;
  if (order > 0 && !f.form.inputs.empty() && !f.form.outputs.empty()) {
    if (const auto& blocks = derivatives.emplace_back(jacobian(f)); blocks.ok())
      f.form.jacobian = blocks->form.outputs;
    derivatives.push_back(directional(f, /*is_reverse=*/false));
    derivatives.push_back(directional(f, /*is_reverse=*/true));
  }
  all.exports.push_back({name, f.graph.entry(), f.form});
  all.graphs.push_back(std::move(f.graph));
  for (absl::StatusOr<Function>& derivative : derivatives) {
    if (!derivative.ok() && is_absent(derivative.status())) continue;
    TG_RETURN_IF_ERROR(derivative.status());
    // CasADi's root finders and integrators take a Hessian through either mode.
    const bool is_directional = !derivative->form.prefix.starts_with("jac");
    TG_RETURN_IF_ERROR(add(*std::move(derivative), name, is_directional ? order - 1 : 0, all));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CasadiExports> for_casadi(std::span<const aot::Export> functions, aot::Abi abi) {
  CasadiExports all;
  for (const aot::Export& given : functions) {
    TG_ASSIGN_OR_RETURN(Function f, on_vectors(given.function, abi));
    TG_RETURN_IF_ERROR(add(std::move(f), given.name, 2, all));
  }
  return all;
}

}  // namespace tangram::files
