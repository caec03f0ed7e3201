#include "frontends/python/native/executables.h"

#include "frontends/python/native/arrays.h"
#include "frontends/python/native/interruptible.h"

namespace tangram::python {
namespace {

Executable compile(const Graph& source, const TargetInfo& target,
                   const std::vector<Ints>& strides) {
  return {std::make_shared<const driver::Executable>(
      unwrap(interruptibly([graph = source.graph, target, strides](const driver::Options& options) {
        return driver::Executable::load(graph->entry(), target, options, {strides});
      })))};
}

nb::list run(const Executable& executable, const nb::list& given) {
  const ir::Types& types = executable.code->arguments();
  if (given.size() != types.size())
    check(error("the graph takes {} arguments, not {}", types.size(), given.size()));
  Borrower borrower;
  std::vector<Array> arguments;
  arguments.reserve(types.size());
  for (const ir::Type& type : types)
    arguments.push_back(borrower.borrow(given[arguments.size()], type));
  const auto without_gil = [&] {
    const nb::gil_scoped_release released;
    return executable.code->run(arguments);
  };
  nb::list results;
  for (Array& result : unwrap(without_gil())) results.append(to_numpy(std::move(result)));
  return results;
}

}  // namespace

void bind_executables(nb::module_& module) {
  nb::class_<Executable>(module, "Executable", nb::is_weak_referenceable()).def("run", run);
  module.def("compile", compile);
}

}  // namespace tangram::python
