// What XLA calls for a tangram.jit. See https://docs.jax.dev/en/latest/ffi.html.

#include <xla/ffi/api/ffi.h>

#include <map>
#include <mutex>
#include <string>

#include "frontends/python/native/bindings.h"
#include "frontends/python/native/executables.h"

namespace tangram::python {
namespace {

namespace ffi = xla::ffi;

// A call names its code by a hash of the graph, which still holds in JAX's cache on disk.
struct Registry {
  static Registry& all() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::mutex mutex;
  std::map<std::string, std::weak_ptr<const driver::Executable>, std::less<>> code;
};

void register_code(const std::string& key, const Executable& executable) {
  const std::scoped_lock lock(Registry::all().mutex);
  std::erase_if(Registry::all().code, [](const auto& entry) { return entry.second.expired(); });
  Registry::all().code[key] = executable.code;
}

std::shared_ptr<const driver::Executable> find_code(std::string_view key) {
  const std::scoped_lock lock(Registry::all().mutex);
  const auto found = Registry::all().code.find(key);
  return found == Registry::all().code.end() ? nullptr : found->second.lock();
}

ffi::Error run(std::string_view key, ffi::RemainingArgs given, ffi::RemainingRets wanted) {
  const auto code = find_code(key);
  if (!code) return ffi::Error::InvalidArgument("this process has not compiled that tangram.jit");
  std::vector<const void*> arguments(given.size());
  std::vector<void*> results(wanted.size());
  for (size_t i = 0; i < given.size(); ++i)
    arguments[i] = given.get<ffi::AnyBuffer>(i)->untyped_data();
  for (size_t i = 0; i < wanted.size(); ++i)
    results[i] = wanted.get<ffi::AnyBuffer>(i).value()->untyped_data();
  try {
    const absl::Status status = code->run(arguments.data(), results.data());
    return status.ok() ? ffi::Error::Success() : ffi::Error::InvalidArgument(text_of(status));
  } catch (const std::bad_alloc& failure) {
    return {ffi::ErrorCode::kResourceExhausted, failure.what()};
  }
}

XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) {
  static const auto* const handler = ffi::Ffi::Bind()
                                         .Attr<std::string_view>("key")
                                         .RemainingArgs()
                                         .RemainingRets()
                                         .To(run)
                                         .release();
  return handler->Call(frame);
}

}  // namespace

void bind_xla_handler(nb::module_& module) {
  module.attr("xla_handler") = nb::capsule(reinterpret_cast<void*>(handle));
  module.def("register_for_xla", register_code);
}

}  // namespace tangram::python
