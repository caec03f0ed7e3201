#include "tests/fuzz/graphs.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "compiler/ad/derive.h"
#include "compiler/ad/linearize.h"
#include "compiler/ir/saved_form.h"
#include "compiler/reference/evaluator.h"
#include "compiler/support/status.h"
#include "frontends/files/graph_file.h"

namespace tangram {
namespace {

// A graph may ask for any amount of work, and that is no fault.
bool is_quick(ir::Function function) {
  constexpr int64_t kMostElements = 256;
  constexpr int64_t kMostTrips = 16;
  const auto is_small = [](ir::Value x) {
    return x.type().is_static() &&
           std::ranges::all_of(x.type().sizes(), [](int64_t n) { return n <= kMostElements; }) &&
           x.type().element_count() <= kMostElements;
  };
  const auto is_short = [](ir::Op op) {
    return op.kind() != ir::OpKind::While &&
           (op.kind() != ir::OpKind::Scan || op.get(ir::attr::length) <= kMostTrips);
  };
  return std::ranges::all_of(function.values(), is_small) &&
         std::ranges::all_of(function.nested_ops(), is_short);
}

Array sample(const ir::Parameter& parameter) {
  Array array = Array::uninitialized(parameter.value.dtype(), parameter.value.type().sizes());
  for (int64_t i = 0; i < array.size(); ++i) array.set_integer(i, i * 7 % 11 - 3);
  return array;
}

}  // namespace

void exercise_graph(std::string_view contents) {
  const absl::StatusOr<ir::Graph> graph = files::parse_graph(contents, "fuzz", "");
  if (!graph.ok()) return;
  const ir::Encoding encoding =
      contents.size() % 2 == 0 ? ir::Encoding::kText : ir::Encoding::kBytecode;
  if (const auto again = files::parse_graph(serialize(*graph, encoding), "saved", "");
      !again.ok()) {
    fmt::print(stderr, "{}\n", again.status().message());
    std::abort();
  }
  const ir::Function function = graph->entry();
  std::ignore = ad::derive(function, ad::Mode::kVjp, ad::inexact_positions(function.arguments()));
  if (is_quick(function))
    std::ignore = reference::evaluate(function, ir::map(function.arguments(), sample));
}

}  // namespace tangram
