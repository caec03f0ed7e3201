#include <algorithm>
#include <array>
#include <memory>

#include "compiler/driver/eager.h"
#include "compiler/driver/executable.h"
#include "frontends/cpp/captures.h"
#include "frontends/cpp/state.h"
#include "frontends/cpp/training/spare_memory.h"
#include "runtime/stack.h"
#include "tangram/in_place.h"
#include "tangram/jit.h"

namespace tangram {

struct Executable::State {
  // What run() checks the caller's memory against.
  struct Slot {
    DType dtype;
    size_t size;
  };

  driver::Executable code;
  Layout results;
  std::vector<Array> captured;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  Ints bytes;  // Of the inputs, the captured tensors and the outputs.
  // Null unless the code writes its results as they are, straight into the host's memory.
  std::shared_ptr<detail::SpareMemory> spare;
};

namespace {

using detail::fail;
using detail::guard_memory;
using detail::Tensors;
using detail::unwrap;
using Arrays = std::vector<Array>;
using Slots = std::vector<Executable::State::Slot>;

Arrays memories_of(const Tensors& tensors, Site site) {
  return ir::map(tensors, [&](const Tensor& tensor) { return detail::memory_of(tensor, site); });
}

passes::Layouts layouts_of(const Tensors& arguments, Layout results, Site site) {
  passes::Layouts layouts{.column_major_results = results == Layout::column_major};
  for (const Tensor& tensor : arguments)
    layouts.argument_strides.push_back(tensor.state(site).strides);
  return layouts;
}

Tensors tensors_of(Arrays results, Layout layout) {
  Tensors tensors;
  for (Array& result : results) {
    if (layout == Layout::row_major) {
      tensors.push_back(detail::tensor_of(std::move(result)));
    } else {
      const Shape shape(result.shape().rbegin(), result.shape().rend());
      tensors.push_back(detail::tensor_of(result, shape, detail::column_major_strides(shape)));
    }
  }
  return tensors;
}

Slots slots_of(const ir::Types& types) {
  return map(types, [](const ir::Type& type) {
    return Executable::State::Slot{type.dtype, static_cast<size_t>(type.element_count())};
  });
}

template <typename Byte>
bool fits(const Memory<Byte>& given, const Executable::State::Slot& wanted) {
  return given.dtype() == wanted.dtype && given.size() == wanted.size;
}

template <typename Byte>
[[noreturn, gnu::cold]] void refuse(std::string_view role, std::span<const Memory<Byte>> given,
                                    const Slots& wanted, Site site) {
  if (given.size() != wanted.size()) {
    fail(error("the function has {} {}s, but was given {}", wanted.size(), role, given.size()),
         site);
  }
  const auto [wrong, slot] = std::ranges::mismatch(given, wanted, fits<Byte>);
  fail(error("{} {} has to be {} elements of {}, but is {} of {}", role, wrong - given.begin(),
             slot->size, name_of(slot->dtype), wrong->size(), name_of(wrong->dtype())),
       site);
}

// Whether two runs of bytes share any.
bool overlap(const void* a, size_t a_bytes, const void* b, size_t b_bytes) {
  const auto first = reinterpret_cast<uintptr_t>(a);
  const auto second = reinterpret_cast<uintptr_t>(b);
  return std::max(first, second) < std::min(first + a_bytes, second + b_bytes);
}

// A small function takes about as long as these checks, so they allocate nothing. `pointers` has
// room for the inputs, the captured tensors and the outputs.
void check_and_run(const Executable::State& state, std::span<const Input> inputs,
                   std::span<const Output> outputs, const void** pointers, Site site) {
  if (!std::ranges::equal(inputs, state.inputs, fits<const void>))
    refuse("input", inputs, state.inputs, site);
  if (!std::ranges::equal(outputs, state.outputs, fits<void>))
    refuse("output", outputs, state.outputs, site);
  size_t count = 0;
  for (const Input& input : inputs) pointers[count++] = input.data();
  for (const Array& array : state.captured) pointers[count++] = array.data();
  const size_t arguments = count;
  for (const Output& output : outputs) {
    for (size_t i = 0; i < count; ++i) {
      if (overlap(output.data(), state.bytes[count], pointers[i], state.bytes[i])) [[unlikely]]
        fail(error("output {} overlaps an input or another output", count - arguments), site);
    }
    pointers[count++] = output.data();
  }
  guard_memory(site, [&] {
    runtime::with_stack(runtime::kStackToRun, [&] {
      detail::check(state.code.run(pointers, const_cast<void* const*>(pointers + arguments)), site);
    });
  });
}

}  // namespace

Executable::Executable(const detail::Closure& closure, const Tensors& examples,
                       const JitOptions& options, Site site) {
  const detail::Closure inside = detail::with_small_data_inside(closure, options, site);
  const TargetInfo target = unwrap(TargetInfo::of({.kind = detail::target_kind(options.target),
                                                   .threads = options.threads,
                                                   .allows_tf32 = options.allow_tf32}),
                                   site);
  const driver::Options how{.print_after = options.print_after,
                            .time_passes = options.time_passes,
                            .debugs_nans = options.debug_nans};
  const passes::Layouts layouts =
      layouts_of(ir::concat(examples, inside.captured), options.results, site);
  driver::Executable code = guard_memory(site, [&] {
    return unwrap(driver::Executable::load(inside.program->function, target, how, layouts), site);
  });
  Slots inputs = slots_of(first_of(code.arguments(), examples.size()));
  Slots outputs = slots_of(code.results());
  Ints bytes = map(ir::concat(code.arguments(), code.results()), &ir::Type::byte_size);
  const bool has_bounded_result = outputs.size() != inside.program->function.results().size();
  std::shared_ptr<detail::SpareMemory> spare;
  if (options.target == Target::cpu && !options.debug_nans && !has_bounded_result)
    spare = std::make_shared<detail::SpareMemory>(outputs.size());
  state_ = std::make_shared<State>(std::move(code), options.results,
                                   memories_of(inside.captured, site), std::move(inputs),
                                   std::move(outputs), std::move(bytes), std::move(spare));
}

Tensor to_gpu(const Tensor& tensor, Site site) {
  return detail::tensor_of(unwrap(driver::copy_to_gpu(detail::array_of(tensor, site)), site));
}

int64_t Executable::workspace_bytes() const { return state_->code.workspace_bytes(); }

void Executable::run(std::span<const Input> inputs, std::span<const Output> outputs,
                     Site site) const {
  std::array<const void*, 32> few;
  if (state_->bytes.size() <= few.size())
    return check_and_run(*state_, inputs, outputs, few.data(), site);
  std::vector<const void*> many(state_->bytes.size());
  check_and_run(*state_, inputs, outputs, many.data(), site);
}

namespace detail {

TargetKind target_kind(Target target) {
  switch (target) {
    case Target::reference: return TargetKind::kReference;
    case Target::cuda: return TargetKind::kCuda;
    case Target::cpu: break;
  }
  return TargetKind::kCpu;
}

Tensors call(const Executable& executable, const Tensors& arguments, Site site) {
  const Executable::State& state = executable.state();
  const Arrays arrays = ir::concat(memories_of(arguments, site), state.captured);
  return guard_memory(site, [&] {
    return tensors_of(runtime::with_stack(runtime::kStackToRun,
                                          [&] { return unwrap(state.code.run(arrays), site); }),
                      state.results);
  });
}

Tensors as_next_state(const Outline& state, const Outline& next, Site site) {
  const Outline adapted = yielding_to(state, next, site);
  if (const std::string change = difference(state, adapted, "before the step", "after it", site);
      !change.empty()) {
    fail(error("a step cannot change the type of the state that it updates in place: {}\n"
               "help: start with the shape and the element type that the step gives",
               change),
         site);
  }
  if (state.leaves.plain_values != next.leaves.plain_values) {
    fail(error("a step changes a plain C++ value in its state, but is traced only once\n"
               "help: keep tangram::tensor(value) there instead"),
         site);
  }
  return adapted.leaves.tensors;
}

Tensors call_reusing_memory(const Executable& executable, const Tensors& arguments, Site site) {
  const Executable::State& state = executable.state();
  if (!state.spare) return call(executable, arguments, site);
  std::vector<const void*> inputs;
  for (const Tensor& argument : arguments) inputs.push_back(memory_of(argument, site).data());
  for (const Array& array : state.captured) inputs.push_back(array.data());
  return guard_memory(site, [&] {
    Arrays results;
    std::vector<void*> outputs;
    for (const ir::Type& type : state.code.results()) {
      const int64_t bytes = type.element_count() * size_of(type.dtype);
      results.emplace_back(type.dtype, type.sizes(), state.spare->take(outputs.size(), bytes));
      outputs.push_back(results.back().data());
    }
    runtime::with_stack(runtime::kStackToRun,
                        [&] { check(state.code.run(inputs.data(), outputs.data()), site); });
    return tensors_of(std::move(results), state.results);
  });
}

Tensors compute_now(ir::Function function, const Tensors& arguments, Site site) {
  const passes::Layouts layouts = layouts_of(arguments, Layout::row_major, site);
  return guard_memory(site, [&] {
    return tensors_of(
        unwrap(driver::run_once(function, memories_of(arguments, site), layouts), site),
        Layout::row_major);
  });
}

}  // namespace detail

}  // namespace tangram
