#ifndef TANGRAM_JIT_H_
#define TANGRAM_JIT_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <typeinfo>
#include <utility>
#include <vector>

#include "tangram/closure.h"

namespace tangram {

enum class Target : std::uint8_t {
  cpu,
  reference,  // A slow evaluator that shares no code with the compiler's back end.
  cuda,       // An NVIDIA GPU. See docs/gpu.md.
};

struct JitOptions {
  Target target = Target::cpu;
  int threads = 0;  // 0: one for each processor.
  Layout results = Layout::row_major;
  bool allow_tf32 = false;  // On a GPU, large f32 matmuls may round their operands to 11 bits.
  bool debug_nans = false;  // A NaN in a result is an error, which names the op that made it.
  // To standard error: the IR after each of these passes, or "all", and each pass's time.
  std::vector<std::string> print_after = {};
  bool time_passes = false;
};

// A copy of `tensor` in the GPU's memory, where a function for Target::cuda reads it in place. Such
// a function's results are there too. The host can still read them.
Tensor to_gpu(const Tensor& tensor, Site site = Site::current());

// The caller's memory, as an argument or a result: a range of elements, or one element.
template <typename Byte>
class Memory {
 public:
  template <Elements Range>
  Memory(Range&& elements)  // NOLINT(bugprone-forwarding-reference-overload)
      : data_(std::ranges::data(elements)),
        size_(std::ranges::size(elements)),
        dtype_(dtype_of<std::ranges::range_value_t<Range>>()) {}
  template <typename T>
    requires Element<std::remove_const_t<T>>
  Memory(T& element) : Memory(std::span(&element, 1)) {}

  Byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  DType dtype() const { return dtype_; }

 private:
  Byte* data_;
  std::size_t size_;
  DType dtype_;
};
using Input = Memory<const void>;
using Output = Memory<void>;

// A function compiled for one set of types. Copies share the code, which several threads may run.
class Executable {
 public:
  // Reads and writes the caller's memory: one Input for each tensor of the arguments, laid out as
  // its example was, and one Output for each of the result. No output may overlap anything else.
  // A bounded result is padded with zeros, and each of its bounded axes adds a last Output: its i64
  // size.
  void run(std::span<const Input> inputs, std::span<const Output> outputs,
           Site site = Site::current()) const;
  void run(std::initializer_list<Input> inputs, std::initializer_list<Output> outputs,
           Site site = Site::current()) const {
    run(std::span(inputs), std::span(outputs), site);
  }

  // The memory that a call uses beside its arguments and results.
  std::int64_t workspace_bytes() const;

  // For the library.
  Executable(const detail::Closure& closure, const detail::Tensors& examples,
             const JitOptions& options, Site site);
  struct State;
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

namespace detail {

// The plain values of an argument, or of one member of it.
struct PlainValue {
  std::size_t argument;
  std::string name;
  std::string bytes;
};

template <typename T>
void list_plain_values(const T& value, std::size_t argument, const Path& path,
                       std::vector<PlainValue>& list) {
  if constexpr (requires { tangram_visit_fields(value, 0); }) {
    tangram_visit_fields(value, [&](std::string_view name, const auto& field) {
      list_plain_values(field, argument, {.parent = &path, .field = name}, list);
    });
  } else if (std::string bytes = flatten(value).plain_values; !bytes.empty()) {
    list.push_back({argument, path.spell(""), std::move(bytes)});
  }
}

template <typename... Args>
std::vector<PlainValue> plain_values_of(const Args&... args) {
  std::vector<PlainValue> list;
  [[maybe_unused]] const Path root;
  [[maybe_unused]] std::size_t i = 0;
  ((list_plain_values(args, i, {.parent = &root, .index = i}, list), ++i), ...);
  return list;
}

struct Specialization {
  Executable executable;
  std::shared_ptr<const void> model;  // Of the result.
  std::vector<PlainValue> plain_values;
};

// What `jit` has compiled, by the C++ types, tensor types, layouts and plain values of the
// arguments. It keeps those that were used last.
class Specializations {
 public:
  Specializations();
  std::shared_ptr<const Specialization> find(const std::type_info& types, const Leaves& arguments,
                                             const std::function<Specialization()>& make,
                                             Site site) const;

 private:
  struct Table;
  std::shared_ptr<Table> table_;
};

Tensors call(const Executable& executable, const Tensors& arguments, Site site);

}  // namespace detail

// What `jit` returns. Copies share what has been compiled, and several threads may call it.
template <typename F>
class Jitted {
 public:
  Jitted(F f, JitOptions options, Site site)
      : f_(std::move(f)), options_(std::move(options)), site_(site) {}

  template <typename... Args>
    requires std::invocable<const F&, Args&...>
  detail::ResultOf<const F, Args...> operator()(Args... args) const {
    using Result = detail::ResultOf<const F, Args...>;
    if (detail::is_tracing()) return f_(args...);
    const detail::Leaves leaves = detail::flatten(std::tie(args...));
    const auto code = specialize(leaves, args...);
    return detail::unflatten(*static_cast<const Result*>(code->model.get()),
                             detail::call(code->executable, leaves.tensors, site_));
  }

  // The code for arguments like these, to run on the caller's own memory.
  template <typename... Args>
  Executable compile(const Args&... examples) const {
    return specialize(detail::flatten(std::tie(examples...)), examples...)->executable;
  }

 private:
  template <typename... Args>
  std::shared_ptr<const detail::Specialization> specialize(const detail::Leaves& leaves,
                                                           const Args&... args) const {
    const auto make = [&] {
      auto [closure, model] = detail::trace(f_, std::tuple<Args...>(args...), {"the jit", site_});
      return detail::Specialization{Executable(closure, leaves.tensors, options_, site_),
                                    std::make_shared<decltype(model)>(std::move(model)),
                                    detail::plain_values_of(args...)};
    };
    return compiled_.find(typeid(std::tuple<Args...>), leaves, std::ref(make), site_);
  }

  F f_;
  JitOptions options_;
  Site site_;
  detail::Specializations compiled_;
};

// `f` as native code. It is traced and compiled for each new set of argument types and plain
// values, and keeps the tensors that it captured then. It keeps the code of the 128 sets that were
// used last. Inside another trace it just calls `f`.
template <typename F>
Jitted<F> jit(F f, JitOptions options = {}, Site site = Site::current()) {
  return Jitted<F>(std::move(f), std::move(options), site);
}

}  // namespace tangram

#endif  // TANGRAM_JIT_H_
