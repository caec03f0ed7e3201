#ifndef FRONTENDS_CPP_TRACER_H_
#define FRONTENDS_CPP_TRACER_H_

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "compiler/ir/builder.h"
#include "frontends/cpp/state.h"

namespace tangram::detail {

// Records ops into a new graph. Traces nest, and this thread's innermost is the current one. A
// tensor from outside, with values or of an enclosing trace, enters as a captured argument; so
// each transform sees a closed function, and levels of differentiation cannot be confused.
class Trace {
 public:
  // Without a purpose, the trace is of one op that is about to be computed.
  explicit Trace(std::optional<Purpose> purpose);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  // While one lives, this thread has no open trace, and ops compute at once.
  class Pause {
   public:
    Pause();
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Trace* paused_;
  };

  static Trace* current();
  // A line for each open trace.
  static std::string notes();
  // Whether `tensor` is a value of one of this thread's open traces.
  static bool is_open_for(const Tensor::State& tensor);
  // The same, where that trace or one around it is for a derivative.
  static bool is_differentiating(const Tensor::State& tensor);

  ir::Builder& builder() { return builder_; }
  int depth() const { return outer_ ? outer_->depth() + 1 : 1; }
  // Before anything is captured.
  Tensor add_argument(const Tensor::State& model, const std::string& name);
  ir::Value value_of(const Tensor& tensor, Site site);
  Tensor tensor_of(ir::Value value, std::string name = {}) const;
  // The extent that truncating one of `source` by the traced `count` gives: the same each time.
  ir::Extent truncated(const ir::Extent& source, const Tensor::State& count);

  Closure finish(const std::vector<ir::Parameter>& results, Site site);

 private:
  Trace* outer_;
  uint64_t number_;
  std::optional<Purpose> purpose_;
  ir::Graph graph_;
  ir::Builder builder_;
  ir::Builder::Scope scope_;
  Tensors captured_;
  absl::flat_hash_map<const Tensor::State*, ir::Value> captures_;
  // In the outermost trace, by the source, and by the count's trace and value.
  std::map<std::tuple<ir::Extent, uint64_t, void*>, ir::Extent> counts_;
};

ir::Location location_of(Site site);

// `tensor`, marked as Tensor::State::is_weak.
Tensor weakened(const Tensor& tensor, Site site);

// The graph that `build` makes of the values of `operands`, each distinct one of which it captures.
Closure trace_one_op(const Tensors& operands, Site site,
                     absl::FunctionRef<ir::Values(const ir::Values&)> build);

// Builds on the values of `operands` with the op builders: into the current trace, or else at once.
Tensors record(const Tensors& operands, Site site,
               absl::FunctionRef<ir::Values(const ir::Values&)> build);

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_TRACER_H_
