// What XLA calls for a tangram.jit. See https://docs.jax.dev/en/latest/ffi.html.

#include <absl/container/inlined_vector.h>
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

// XLA's executable owns one, and lives until its last call has ended.
struct State {
  static inline ffi::TypeId id = {};

  std::shared_ptr<const driver::Executable> code;
  std::vector<size_t> bytes;  // Of each argument, and then of each result.
};

ffi::ErrorOr<std::unique_ptr<State>> instantiate(std::string_view key) {
  const std::scoped_lock lock(Registry::all().mutex);
  const auto found = Registry::all().code.find(key);
  const auto code = found == Registry::all().code.end() ? nullptr : found->second.lock();
  if (!code) {
    return ffi::Unexpected(
        ffi::Error::InvalidArgument("this process has not compiled that tangram.jit"));
  }
  return std::make_unique<State>(
      code, ir::map(concat(code->arguments(), code->results()),
                    [](const ir::Type& type) -> size_t { return type.byte_size(); }));
}

ffi::Error run(const State* state, ffi::RemainingArgs given, ffi::RemainingRets wanted) {
  absl::InlinedVector<void*, 32> memory;
  bool fits = given.size() + wanted.size() == state->bytes.size() &&
              given.size() == state->code->arguments().size();
  for (size_t i = 0; fits && i < state->bytes.size(); ++i) {
    const ffi::AnyBuffer buffer = i < given.size()
                                      ? given.get<ffi::AnyBuffer>(i).value()
                                      : *wanted.get<ffi::AnyBuffer>(i - given.size()).value();
    fits = buffer.size_bytes() == state->bytes[i];
    memory.push_back(buffer.untyped_data());
  }
  if (!fits) return ffi::Error::Internal("XLA has other arrays than Tangram has compiled for");
  try {
    const absl::Status status = state->code->run(memory.data(), memory.data() + given.size());
    return status.ok() ? ffi::Error::Success() : ffi::Error::InvalidArgument(text_of(status));
  } catch (const std::bad_alloc& failure) {
    return {ffi::ErrorCode::kResourceExhausted, failure.what()};
  }
}

XLA_FFI_Error* handle_instantiation(XLA_FFI_CallFrame* frame) {
  static const auto* const handler =
      ffi::Ffi::BindInstantiate().Attr<std::string_view>("key").To(instantiate).release();
  return handler->Call(frame);
}

XLA_FFI_Error* handle_call(XLA_FFI_CallFrame* frame) {
  static const auto* const handler =
      ffi::Ffi::Bind().Ctx<ffi::State<State>>().RemainingArgs().RemainingRets().To(run).release();
  return handler->Call(frame);
}

}  // namespace

void bind_xla_handler(nb::module_& module) {
  nb::dict handlers;
  handlers["instantiate"] = nb::capsule(reinterpret_cast<void*>(handle_instantiation));
  handlers["execute"] = nb::capsule(reinterpret_cast<void*>(handle_call));
  module.attr("xla_handlers") = handlers;
  static const XLA_FFI_TypeInfo info = ffi::MakeTypeInfo<State>();
  nb::dict state;
  state["type_id"] = nb::capsule(&State::id);
  state["type_info"] = nb::capsule(&info);
  module.attr("xla_state") = state;
  module.def("register_for_xla", register_code);
}

}  // namespace tangram::python
