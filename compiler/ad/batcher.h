// What batch.cc and batch_control.cc share.

#ifndef COMPILER_AD_BATCHER_H_
#define COMPILER_AD_BATCHER_H_

#include <absl/status/statusor.h>

#include <utility>
#include <vector>

#include "compiler/ir/control.h"

namespace tangram::ad {

// A value of the batched function. If it is mapped, it has the batch as a new first axis.
struct Image {
  ir::Value value;
  bool is_mapped = false;
  // If set, the row of `value` that each member has. Only a gather can do without a copy in order.
  ir::Value rows = {};
};
using Images = std::vector<Image>;

// Builds, with the vocabulary, what a function or an op does to every member of a batch.
class Batcher {
 public:
  explicit Batcher(ir::Extent size) : size_(std::move(size)) {}

  absl::StatusOr<Images> run(ir::Function function, const Images& arguments) const;

  absl::StatusOr<ir::Type> with_batch(const ir::Type& type) const;
  // Repeated for each member, if it is not mapped.
  ir::Value mapped(const Image& image) const;
  ir::Values all_mapped(const Images& images) const;

 private:
  ir::Extent size_;
};

// At least one operand is mapped.
absl::StatusOr<Images> batch_control(const Batcher& batcher, ir::Op op, const Images& operands);

}  // namespace tangram::ad

#endif  // COMPILER_AD_BATCHER_H_
