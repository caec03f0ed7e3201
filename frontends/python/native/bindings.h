// The parts of the module `tangram._native`, and what they share.

#ifndef FRONTENDS_PYTHON_NATIVE_BINDINGS_H_
#define FRONTENDS_PYTHON_NATIVE_BINDINGS_H_

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <string_view>
#include <utility>

#include "compiler/driver/options.h"
#include "compiler/ir/graph.h"
#include "compiler/support/status.h"

namespace tangram::python {

namespace nb = nanobind;

void bind_graphs(nb::module_& module);
void bind_executables(nb::module_& module);
void bind_gpu(nb::module_& module);
void bind_builders(nb::module_& module);
void bind_xla_handler(nb::module_& module);

// Python sees it as a tangram.Error.
struct Failure {
  absl::Status status;
};

inline void check(absl::Status status) {
  if (!status.ok()) throw Failure{std::move(status)};
}

template <typename T>
T unwrap(absl::StatusOr<T> outcome) {
  check(outcome.status());
  return *std::move(outcome);
}

// A file's name, or a piece of a file, need not be UTF-8.
inline nb::object to_str(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
}

// Work that Ctrl-C has cut short may still be reading one.
using SharedGraph = std::shared_ptr<const ir::Graph>;

// Python's handle on a graph.
struct Graph {
  explicit Graph(ir::Graph own) : graph(std::make_shared<const ir::Graph>(std::move(own))) {}

  SharedGraph graph;
};

}  // namespace tangram::python

#endif  // FRONTENDS_PYTHON_NATIVE_BINDINGS_H_
