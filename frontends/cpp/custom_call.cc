#include "tangram/custom_call.h"

#include <exception>
#include <stdexcept>
#include <string>

#include "compiler/callees/extern.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "frontends/cpp/state.h"
#include "frontends/cpp/tracer.h"

namespace tangram {
namespace {

// Nothing may unwind through generated code. A function that computes with tensors does so at once,
// even if it is called while another is being traced.
template <typename Function>
callees::UserFunction guarded(Function function) {
  return [function = std::move(function)](const tangram_frame* frame) -> const char* {
    const detail::Trace::Pause pause;
    try {
      return function(frame);
    } catch (const std::exception& failure) {
      thread_local std::string message;
      return (message = failure.what()).c_str();
    } catch (...) {
      return "it threw something that is not a std::exception";
    }
  };
}

}  // namespace

const tangram_buffer& Frame::at(Buffers buffers, const char* role, size_t i) {
  if (i < buffers.size()) return buffers[i];
  throw Error(fmt::format("it asks for {} {}, but the call has only {}", role, i, buffers.size()),
              ErrorKind::custom_call);
}

const tangram_buffer& Frame::at(Buffers buffers, const char* role, size_t i, DType dtype) {
  const tangram_buffer& buffer = at(buffers, role, i);
  if (std::string_view(buffer.dtype) == name_of(dtype)) return buffer;
  throw Error(
      fmt::format("it asks for {} {} as {}, but it is {}", role, i, name_of(dtype), buffer.dtype),
      ErrorKind::custom_call);
}

void register_function(std::string_view name, tangram_function* function, Site site) {
  if (!function) detail::fail("register_function was given a null pointer", site);
  detail::check(callees::register_user_function(name, guarded(function),
                                                reinterpret_cast<const void*>(function)),
                site);
}

namespace detail {

void register_callable(std::string_view name, std::function<void(const Frame&)> function,
                       Site site) {
  if (!function) fail("register_function was given an empty function", site);
  auto call = [function = std::move(function)](const tangram_frame* frame) -> const char* {
    function(Frame(*frame));
    return nullptr;
  };
  check(callees::register_user_function(name, guarded(std::move(call))), site);
}

Tensors call_function(const std::string& name, const Leaves& arguments, const Tensors& like,
                      CustomCallOptions options, Site site) {
  if (!arguments.plain_values.empty())
    fail(error("custom_call passes only tensors to {}, not plain C++ values\nhelp: pass "
               "tangram::tensor(x)",
               name),
         site);
  const ir::OpSpec spec =
      ir::call_spec(ir::kExtern,
                    {{ir::attr::symbol, name},
                     {ir::attr::vectorized, options.vectorized},
                     {ir::attr::speculative, 0}},
                    ir::map(like, [&](const Tensor& model) { return model.state(site).type; }));
  return record(arguments.tensors, site, [&](const ir::Values& values) {
    absl::StatusOr<ir::Values> results = ir::Builder::current().create_call(spec, values);
    if (!results.ok()) fail(error("custom_call {}", results.status().message()), site);
    return *std::move(results);
  });
}

}  // namespace detail

}  // namespace tangram
