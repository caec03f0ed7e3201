#include <array>
#include <exception>
#include <string>

#include "compiler/target/target_info.h"
#include "frontends/python/native/bindings.h"
#include "tangram/version.h"

namespace tangram::python {
namespace {

void raise_failure(const std::exception_ptr& thrown, void*) {
  constexpr std::array kKinds = {"invalid_argument", "no_derivative", "unsupported",   "file",
                                 "failed_check",     "custom_call",   "out_of_memory", "device",
                                 "internal"};
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure& failure) {
    const Place place = place_of(failure.status);
    const nb::object type = nb::module_::import_("tangram._error").attr("Error");
    const nb::object raised = type(to_str(failure.status.message()),
                                   kKinds.at(static_cast<size_t>(kind_of(failure.status))),
                                   to_str(place.file), place.line, place.column);
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

void bind_types(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (const DType dtype : all_dtypes) dtypes.value(std::string(name_of(dtype)).c_str(), dtype);

  const std::array<std::pair<std::string_view, TargetKind>, 3> kinds = {
      {{"cpu", TargetKind::kCpu},
       {"cuda", TargetKind::kCuda},
       {"reference", TargetKind::kReference}}};
  nb::class_<TargetInfo>(module, "Target")
      .def("__init__",
           [kinds](TargetInfo* self, std::string_view name, int threads, const std::string& cpu) {
             const auto* const kind =
                 std::ranges::find(kinds, name, [](auto& pair) { return pair.first; });
             if (kind == kinds.end())
               check(error("there is no target `{}`; choose cpu, cuda or reference", name));
             new (self) TargetInfo(unwrap(TargetInfo::of({kind->second, threads, cpu})));
           });
}

}  // namespace
}  // namespace tangram::python

NB_MODULE(_native, module) {
  using namespace tangram::python;
  // JAX's and PyTorch's caches hold executables until after the module has gone.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_failure);
  module.attr("version") = TANGRAM_VERSION;
  bind_types(module);
  bind_graphs(module);
  bind_executables(module);
  bind_gpu(module);
  bind_builders(module);
  bind_xla_handler(module);
}
