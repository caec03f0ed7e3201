// What a tg.custom_call calls, and the registry of those. This is the part of a callee that the IR
// needs. Higher layers add interfaces of their own, and compiler/callees implements them all.

#ifndef COMPILER_IR_CALLEE_H_
#define COMPILER_IR_CALLEE_H_

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::ir {

// What a callee may ask of the pass that pads bounded extents to their capacity.
class PaddedExtents {
 public:
  virtual ~PaddedExtents() = default;

  // The true size, as an i64 scalar.
  virtual Value size_of(const Extent& extent) = 0;
  virtual void define(const Extent& extent, Value size) = 0;
  // False in the padding of a tensor of `shape`. Null if it has none.
  virtual Value is_inside(const Shape& shape) = 0;
};

class Callee {
 public:
  struct Traits {
    std::string_view name;
    // Those that each call has, with any value of the right type.
    std::vector<Attribute> attributes;
    Linearity linearity;
    bool may_fail;
  };

  explicit Callee(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Callee() = default;

  const Traits& traits() const { return traits_; }

  // The shape rule. An error reads on from the callee's name.
  virtual absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const = 0;
  // The axes, of all operands and results, along which the call is many independent ones.
  virtual Ints batch_axes(Op call) const = 0;
  // Builds a call that has bounded extents, on its operands padded with zeros.
  virtual absl::StatusOr<Values> on_padded(Op call, Values operands,
                                           PaddedExtents& extents) const = 0;

 private:
  Traits traits_;
};

// Before main, and for good.
void register_callee(const Callee& callee);
// In order of name.
std::vector<const Callee*> all_callees();

// A call's callee, as any of its interfaces. The call has passed infer_call().
const Callee& callee_of(const OpSpec& call);
template <typename Interface>
const Interface& callee_as(const OpSpec& call) {
  return dynamic_cast<const Interface&>(callee_of(call));
}

OpSpec call_spec(std::string_view callee, std::vector<Attribute> attributes = {},
                 Types results = {});
bool calls(Op op, std::string_view callee);
// "tg.add", or the name of the callee, for messages.
std::string_view name_for_users(Op op);

// A call's types as its callee knows them, also after the back end has made complex tensors real.
struct CallTypes {
  static absl::StatusOr<CallTypes> of(const OpSpec& call, const Types& operands);

  Types operands;
  Types results;
};

// Fails if the back end has done so, which the callee's other rules do not expect.
absl::Status require_complex_whole(const OpSpec& call);

// The shape rule of tg.custom_call. An error reads on from the callee's name.
absl::StatusOr<Types> infer_call(const OpSpec& call, const Types& operands);

}  // namespace tangram::ir

#endif  // COMPILER_IR_CALLEE_H_
