// What the batching rules build with.

#ifndef COMPILER_AD_BATCHING_BATCHER_H_
#define COMPILER_AD_BATCHING_BATCHER_H_

#include <absl/status/statusor.h>

#include <utility>
#include <vector>

#include "compiler/ir/control.h"

namespace tangram::ad {

// A value of the batched function. If it is mapped, it has the batch as a new first axis.
struct Batched {
  ir::Value value;
  bool is_mapped = false;
  // If set, the row of `value` that each batch element has. Only a gather can do without a copy in
  // order.
  ir::Value rows = {};
};
using BatchedValues = std::vector<Batched>;

// Builds, with the op builders, what a function or an op does to every batch element.
class Batcher {
 public:
  explicit Batcher(ir::Extent size) : size_(std::move(size)) {}

  absl::StatusOr<BatchedValues> run(ir::Function function, const BatchedValues& arguments) const;

  const ir::Extent& size() const { return size_; }
  absl::StatusOr<ir::Type> with_batch(const ir::Type& type) const;
  // Repeated for each batch element, if it is not mapped.
  ir::Value mapped(const Batched& value_in_batch) const;
  ir::Values all_mapped(const BatchedValues& batched_values) const;

 private:
  ir::Extent size_;
};

// At least one operand is mapped.
absl::StatusOr<BatchedValues> batch_control(const Batcher& batcher, ir::Op op,
                                            const BatchedValues& operands);

}  // namespace tangram::ad

#endif  // COMPILER_AD_BATCHING_BATCHER_H_
