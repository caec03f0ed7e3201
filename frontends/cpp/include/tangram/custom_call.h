// Your own C and C++ functions, inside traced ones. See docs/custom-calls.md.

#ifndef TANGRAM_CUSTOM_CALL_H_
#define TANGRAM_CUSTOM_CALL_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tangram/closure.h"
#include "tangram/frame.h"

namespace tangram {

// The buffers of one call. They are dense and row-major, and last only until the function returns.
class Frame {
 public:
  explicit Frame(const tangram_frame& frame)
      : inputs_(frame.inputs, frame.input_count), outputs_(frame.outputs, frame.output_count) {}

  std::size_t input_count() const { return inputs_.size(); }
  std::size_t output_count() const { return outputs_.size(); }

  // These throw if there is no such tensor, or if its elements are not T.
  template <Element T>
  std::span<const T> input(std::size_t i) const {
    return elements<T>(inputs_, "input", i);
  }
  // It starts as zeros.
  template <Element T>
  std::span<T> output(std::size_t i) const {
    return elements<T>(outputs_, "output", i);
  }

  std::span<const std::int64_t> input_shape(std::size_t i) const {
    return shape(at(inputs_, "input", i));
  }
  std::span<const std::int64_t> output_shape(std::size_t i) const {
    return shape(at(outputs_, "output", i));
  }

 private:
  using Buffers = std::span<const tangram_buffer>;

  static const tangram_buffer& at(Buffers buffers, const char* role, std::size_t i);
  static const tangram_buffer& at(Buffers buffers, const char* role, std::size_t i, DType dtype);

  template <typename T>
  static std::span<T> elements(Buffers buffers, const char* role, std::size_t i) {
    const tangram_buffer& buffer = at(buffers, role, i, dtype_of<T>());
    return {static_cast<T*>(buffer.data), static_cast<std::size_t>(buffer.size)};
  }
  static std::span<const std::int64_t> shape(const tangram_buffer& buffer) {
    return {buffer.shape, static_cast<std::size_t>(buffer.rank)};
  }

  Buffers inputs_;
  Buffers outputs_;
};

struct CustomCallOptions {
  // Under vmap, call it once, with the batch as the first axis of every input and output. Otherwise
  // it is called for each batch element.
  bool vectorized = false;
};

namespace detail {

void register_callable(std::string_view name, std::function<void(const Frame&)> function,
                       Site site);
Tensors call_function(const std::string& name, const Leaves& arguments, const Tensors& like,
                      CustomCallOptions options, Site site);

}  // namespace detail

// Gives a C function a name, for the rest of the process. Its results have to depend on its
// arguments alone, since equal calls may be merged, and unused ones dropped.
void register_function(std::string_view name, tangram_function* function,
                       Site site = Site::current());

// The same for a C++ callable, which fails by throwing.
template <std::invocable<const Frame&> F>
void register_function(std::string_view name, F function, Site site = Site::current()) {
  static_assert(std::is_void_v<std::invoke_result_t<F&, const Frame&>>,
                "a function of a Frame returns nothing: it writes to frame.output<T>(i), and fails "
                "by throwing");
  detail::register_callable(name, std::move(function), site);
}

// A function of tensors, or structures of them, that calls the one registered as `name`. Its result
// has the structure, shapes and element types of `like`, whose values are not read. It has no
// derivative until custom_jvp or custom_vjp gives it one.
template <typename Like>
auto custom_call(std::string name, Like like, CustomCallOptions options = {},
                 Site site = Site::current()) {
  return [name = std::move(name), like = std::move(like), options, site](const auto&... arguments) {
    return detail::unflatten(like,
                             detail::call_function(name, detail::flatten(std::tie(arguments...)),
                                                   detail::flatten(like).tensors, options, site));
  };
}

}  // namespace tangram

#endif  // TANGRAM_CUSTOM_CALL_H_
