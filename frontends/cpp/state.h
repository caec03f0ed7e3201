// What the public headers keep opaque.

#ifndef FRONTENDS_CPP_STATE_H_
#define FRONTENDS_CPP_STATE_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <new>
#include <optional>
#include <string>

#include "compiler/ir/builder.h"
#include "tangram/closure.h"

namespace tangram {

enum class Target : std::uint8_t;
enum class TargetKind : std::uint8_t;

struct Tensor::State {
  ir::Type type;
  Shape shape;  // If the type is static.
  std::string name = {};
  // Its precision comes from C++ numbers alone, so it gives way to any other tensor's.
  bool is_weak = false;
  // It stands for a member of a structure to which nothing was assigned, and has only its name.
  bool is_unset = false;

  // Either elements,
  std::optional<Array> array = std::nullopt;
  Ints strides = {};         // Unless they are in row-major order. `array` is then their span.
  bool is_literal = false;   // Made from a C++ number that was an op's operand.
  bool is_borrowed = false;  // The memory is the caller's, who may change it.
  // or a value of the trace with this number, which may have ended.
  ir::Value value = {};
  uint64_t trace = 0;
  // For an argument of a nested trace, the enclosing trace's tensor that it stands for.
  std::shared_ptr<const State> given = nullptr;
};

namespace detail {

struct Program {
  ir::Graph graph;
  ir::Function function;
};

inline std::shared_ptr<const Program> program_of(ir::Graph graph) {
  const ir::Function entry = graph.entry();
  return std::make_shared<Program>(std::move(graph), entry);
}

// Those that the caller passes.
inline std::vector<ir::Parameter> explicit_arguments(const Closure& closure) {
  std::vector<ir::Parameter> parameters = closure.program->function.arguments();
  parameters.resize(parameters.size() - closure.captured.size());
  return parameters;
}

// Fails for a result that has no derivative.
void require_inexact(const std::vector<ir::Parameter>& results, Site site);

Tensor tensor_of(Array array, bool is_literal = false, bool is_weak = false);
// `memory` has the span of the strides (see passes/layouts.h).
Tensor tensor_of(const Array& memory, const Shape& shape, const Ints& strides,
                 bool is_borrowed = false);
// A tensor with a type but no value, only to trace on.
Tensor example_like(const Tensor::State& model, const ir::Shape& shape);
Ints column_major_strides(Shape shape);

// The elements as they lie, and in row-major order. Both throw for a traced tensor.
const Array& memory_of(const Tensor& tensor, Site site);
Array array_of(const Tensor& tensor, Site site);
// "net.w1 f32[3, 4]", or the type alone.
std::string describe(const Tensor::State& state);

// The first way in which `given` is not like `wanted`, in words: "carry.x is f32[3] in the first,
// but f32[4] in the second", with `here` and `there` for the two. Empty if there is none.
std::string difference(const Outline& wanted, const Outline& given, std::string_view here,
                       std::string_view there, Site site);

// Whether `tensor` has its precision from C++ numbers alone, and can take that of `dtype`.
bool gives_way_to(DType dtype, const Tensor::State& tensor);
// `tensor`, converted if so.
Tensor yielding_to(DType dtype, const Tensor& tensor, Site site);
// The same for each tensor of `given` that has a counterpart.
Outline yielding_to(const Outline& wanted, Outline given, Site site);

// Throws the cause at `site`, unless it has a place of its own, with a note for each open trace.
[[noreturn]] void fail(const absl::Status& cause, Site site);

inline void check(const absl::Status& status, Site site) {
  if (!status.ok()) fail(status, site);
}

template <typename T>
T unwrap(absl::StatusOr<T> outcome, Site site) {
  check(outcome.status(), site);
  return *std::move(outcome);
}

// The result of `run`, with an Error in place of std::bad_alloc.
template <typename Run>
auto guard_memory(Site site, Run run) {
  try {
    return run();
  } catch (const std::bad_alloc& refusal) {
    fail(error(ErrorKind::out_of_memory, "there is not enough memory for the tensors ({})",
               refusal.what()),
         site);
  }
}

TargetKind target_kind(Target target);

// `axis` of a tensor, counted from the first.
absl::StatusOr<int64_t> resolve_axis(int64_t axis, int64_t rank);
// `given`, with any -1 replaced so that it has `count` elements.
absl::StatusOr<Shape> resolve_shape(const Shape& given, int64_t count);

// The size of an axis. The error reads on from an op's name.
absl::StatusOr<int64_t> static_size(const ir::Type& type, int64_t axis);
// A count that no other extent has.
ir::Extent new_count();

// Builds, as `record` in tracer.h does, on the values of `operands` and on the closures, each bound
// to the values that it captured.
Tensors record_with(
    const std::vector<Closure>& closures, const Tensors& operands, Site site,
    absl::FunctionRef<absl::StatusOr<ir::Values>(const std::vector<ir::Bound>&, const ir::Values&)>
        build);

// Runs the function once, by whichever of evaluating and compiling is quicker.
Tensors compute_now(ir::Function function, const Tensors& arguments, Site site);

}  // namespace detail
}  // namespace tangram

#endif  // FRONTENDS_CPP_STATE_H_
