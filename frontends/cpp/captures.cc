#include "frontends/cpp/captures.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>

#include <cstdlib>

#include "compiler/driver/code_cache.h"
#include "compiler/driver/executable.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/ranks.h"

namespace tangram::detail {
namespace {

int64_t most_bytes_inside(Site site) {
  int64_t bytes = 1 << 20;
  const char* const asked = std::getenv("TANGRAM_CAPTURE_BYTES");
  if (asked && (!absl::SimpleAtoi(asked, &bytes) || bytes < 0))
    fail(error("TANGRAM_CAPTURE_BYTES has to be a number of bytes, but is `{}`", asked), site);
  return bytes;
}

}  // namespace

ir::Graph with_captured_inside(const Closure& closure, Site site,
                               absl::FunctionRef<bool(const Tensor&)> is_chosen) {
  const ir::Function function = closure.program->function;
  ir::Graph graph;
  ir::Builder builder(graph.add_function("main", function.location()));
  ir::Values arguments = builder.add_arguments(explicit_arguments(closure));
  for (const Tensor& tensor : closure.captured) {
    arguments.push_back(is_chosen(tensor) ? builder.constant(array_of(tensor, site))
                                          : builder.add_argument(tensor.state(site).type));
  }
  check(builder.finish(with_values(function.results(), builder.inline_call(function, arguments))),
        site);
  graph.entry().erase_unused_ops();
  return graph;
}

Closure with_chosen_inside(const Closure& closure, Site site,
                           absl::FunctionRef<bool(const Tensor&)> is_chosen) {
  Closure own{program_of(with_captured_inside(closure, site, is_chosen)), closure.captured};
  std::erase_if(own.captured, is_chosen);
  return own;
}

Closure with_small_data_inside(const Closure& closure, const JitOptions& options, Site site) {
  // Code that is kept has to serve other data, and ranks with other data have to run the same code.
  if (options.target == Target::reference || options.debug_nans || driver::code_cache_folder() ||
      runs_collectives(closure.program->function))
    return closure;
  absl::flat_hash_set<const Tensor::State*> chosen;
  int64_t room = most_bytes_inside(site);
  for (const Tensor& tensor : closure.captured) {
    const Tensor::State& own = tensor.state(site);
    if (!own.array || own.is_borrowed || own.array->byte_size() > room || !own.strides.empty() ||
        !own.type.is_static() || driver::is_on_gpu(own.array->data()))
      continue;
    room -= own.array->byte_size();
    chosen.insert(&own);
  }
  if (chosen.empty()) return closure;
  return with_chosen_inside(
      closure, site, [&](const Tensor& tensor) { return chosen.contains(&tensor.state(site)); });
}

}  // namespace tangram::detail
