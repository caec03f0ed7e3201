// Reading, changing and writing whole graphs.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <map>
#include <optional>
#include <tuple>
#include <variant>

#include "compiler/ad/derive.h"
#include "compiler/ir/op_builders.h"
#include "compiler/ir/saved_form.h"
#include "compiler/passes/control/loops.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/shapes/binding.h"
#include "compiler/passes/simplify.h"
#include "compiler/sparse/sparse.h"
#include "frontends/files/array_files.h"
#include "frontends/files/graph_file.h"
#include "frontends/files/library_file.h"
#include "frontends/python/native/arrays.h"
#include "frontends/python/native/interruptible.h"
#include "frontends/stablehlo/reader.h"

namespace tangram::python {
namespace {

using Built = absl::StatusOr<ir::Graph>;
using Names = std::vector<std::string>;

template <typename Work>
Graph built_by(Work work) {
  return Graph(unwrap(
      interruptibly([work = std::move(work)](const driver::Options&) -> Built { return work(); })));
}

std::string path_of(const nb::bytes& path) { return {path.c_str(), path.size()}; }

Graph load(const nb::bytes& path, const std::string& entry) {
  return built_by([path = path_of(path), entry] { return files::load_graph(path, entry); });
}

Graph read_stablehlo(std::string text, const std::string& name) {
  return built_by([text = std::move(text), name] { return stablehlo::read(text, name, ""); });
}

Graph parse(std::string text) {
  return built_by([text = std::move(text)] { return ir::parse_saved(text, "<pickle>", ""); });
}

void save(const Graph& self, const nb::bytes& path) {
  const std::string name = path_of(path);
  const nb::gil_scoped_release released;
  check(files::save_graph(*self.graph, name));
}

using Described = std::tuple<nb::object, DType, std::vector<std::variant<int64_t, std::string>>>;

Described describe(const ir::Parameter& parameter) {
  const auto spell = [](const ir::Extent& extent) -> std::variant<int64_t, std::string> {
    if (extent.is_static()) return extent.size();
    return format_as(extent);
  };
  return {to_str(parameter.name), parameter.value.dtype(), ir::map(parameter.value.shape(), spell)};
}

// Without the arguments that have `constants`, and with new names for all.
Built with_signature(ir::Function function, const Names& arguments, const Names& results,
                     const std::map<int64_t, Array>& constants) {
  ir::Graph graph;
  ir::Builder builder(graph.add_function("main", function.location()));
  const ir::Builder::Scope scope(builder);
  const ir::Types types = types_of(values_of(function.arguments()));
  ir::Values values(types.size());
  for (int64_t i = 0; i < std::ssize(types); ++i) {
    if (!constants.contains(i)) values[i] = builder.add_argument(types[i], arguments.at(i));
  }
  for (const auto& [position, elements] : constants) values[position] = ir::constant(elements);
  std::vector<ir::Parameter> outputs;
  for (const ir::Value output : builder.inline_call(function, values))
    outputs.push_back({output, results.at(outputs.size())});
  TG_RETURN_IF_ERROR(builder.finish(outputs));
  graph.entry().erase_unused_ops();
  return graph;
}

Graph resigned(const Graph& self, const Names& arguments, const Names& results,
               const std::map<int64_t, nb::object>& given) {
  const ir::Function function = self.graph->entry();
  const ir::Types types = types_of(values_of(function.arguments()));
  Borrower borrower;
  std::map<int64_t, Array> constants;
  for (const auto& [position, array] : given)
    constants[position] = borrower.borrow(array, types.at(position));
  return Graph(unwrap(with_signature(function, arguments, results, constants)));
}

Graph derive(const Graph& self, ad::Mode mode, const Ints& wrt, std::optional<int64_t> max_trips) {
  return built_by([=]() -> Built {
    std::optional<ir::Graph> bounded;
    if (max_trips) {
      TG_ASSIGN_OR_RETURN(bounded, passes::bound_while_loops(self.graph->entry(), *max_trips));
    }
    TG_ASSIGN_OR_RETURN(const ir::Graph derivative,
                        ad::derive((bounded ? *bounded : *self.graph).entry(), mode, wrt));
    return passes::simplify(derivative.entry());
  });
}

Graph derive_sparse(const Graph& self, bool is_hessian, const Ints& wrt, sparse::Format format,
                    bool has_fixed_pattern) {
  return built_by([=]() -> Built {
    TG_ASSIGN_OR_RETURN(
        const ir::Graph derivative,
        sparse::derive(self.graph->entry(),
                       is_hessian ? sparse::Derivative::kHessian : sparse::Derivative::kJacobian,
                       wrt, {format, has_fixed_pattern}));
    return passes::simplify(derivative.entry());
  });
}

Graph for_shapes(const Graph& self, const std::vector<Ints>& shapes) {
  return built_by([=]() -> Built {
    const ir::Function function = self.graph->entry();
    const std::vector<ir::Parameter> arguments = function.arguments();
    passes::Binding binding;
    for (int64_t i = 0; i < std::ssize(arguments); ++i) {
      const absl::Status status =
          binding.take(i, arguments[i].value.type(), ir::shape_of(shapes.at(i)));
      if (status.ok()) continue;
      return error("{} is {}, but {}", describe_argument(arguments, i), arguments[i].value.type(),
                   status.message());
    }
    return binding.apply(function);
  });
}

void save_library(const nb::bytes& path, const std::vector<std::pair<std::string, Graph>>& graphs,
                  const std::map<std::string, int64_t>& extents, const TargetInfo& target) {
  check(interruptibly([=, path = path_of(path)](const driver::Options& options) -> absl::Status {
    std::vector<ir::Graph> bound;
    std::vector<aot::Export> exports;
    std::map<std::string, int64_t> unused = extents;
    for (const auto& [name, source] : graphs) {
      std::map<std::string, int64_t> sizes;
      for (const std::string& extent : passes::extent_names(source.graph->entry())) {
        if (extents.contains(extent)) sizes[extent] = extents.at(extent);
        unused.erase(extent);
      }
      TG_ASSIGN_OR_RETURN(ir::Graph graph, passes::Binding(sizes).apply(source.graph->entry()));
      exports.push_back({name, bound.emplace_back(std::move(graph)).entry()});
    }
    if (!unused.empty()) return error("no graph has an extent called `{}`", unused.begin()->first);
    return files::save_library(exports, path, target, options);
  }));
}

std::vector<std::tuple<nb::object, DType, nb::object>> load_arrays(const nb::bytes& file) {
  const std::string path = path_of(file);
  std::vector<std::tuple<nb::object, DType, nb::object>> arrays;
  for (const auto& [name, entry] : unwrap(files::read_archive(path))) {
    const files::StoredArray stored = unwrap(at(path, entry));
    arrays.emplace_back(to_str(name), stored.dtype,
                        to_numpy(unwrap(at(path, stored.as(stored.dtype)))));
  }
  return arrays;
}

}  // namespace

void bind_graphs(nb::module_& module) {
  nb::enum_<ad::Mode>(module, "Mode")
      .value("jvp", ad::Mode::kJvp)
      .value("vjp", ad::Mode::kVjp)
      .value("grad", ad::Mode::kGrad)
      .value("value_and_grad", ad::Mode::kValueAndGrad)
      .value("hvp", ad::Mode::kHvp)
      .value("hessian", ad::Mode::kHessian)
      .value("jacobian", ad::Mode::kJacobian);
  nb::enum_<sparse::Format>(module, "SparseFormat")
      .value("coo", sparse::Format::kTriplets)
      .value("csr", sparse::Format::kCompressedRows)
      .value("csc", sparse::Format::kCompressedColumns);
  nb::class_<Graph>(module, "Graph")
      .def("arguments",
           [](const Graph& self) { return ir::map(self.graph->entry().arguments(), describe); })
      .def("results",
           [](const Graph& self) { return ir::map(self.graph->entry().results(), describe); })
      .def("text", [](const Graph& self) { return serialize(*self.graph, ir::Encoding::kText); })
      .def("save", save)
      .def("with_signature", resigned)
      .def("derive", derive, nb::arg(), nb::arg(), nb::arg().none())
      .def("derive_sparse", derive_sparse)
      .def("for_shapes", for_shapes);
  module.def("load", load);
  module.def("parse", parse);
  module.def("read_stablehlo", read_stablehlo);
  module.def("save_library", save_library);
  module.def("load_arrays", load_arrays);
}

}  // namespace tangram::python
