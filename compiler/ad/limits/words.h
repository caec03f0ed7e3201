// What the files of this folder add to the op builders.

#ifndef COMPILER_AD_LIMITS_WORDS_H_
#define COMPILER_AD_LIMITS_WORDS_H_

#include "compiler/ir/op_builders.h"

namespace tangram::ad {

inline ir::Value at_most(ir::Value a, ir::Value b) { return ir::apply(ir::OpKind::Le, {a, b}); }
inline ir::Value at_most(ir::Value a, double b) { return at_most(a, full_like(a, b)); }
// A scalar, in the shape of `model`.
inline ir::Value everywhere(ir::Value scalar, ir::Value model) {
  return broadcast_in_dim(scalar, model.shape(), {});
}

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_WORDS_H_
