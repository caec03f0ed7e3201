#ifndef FRONTENDS_CPP_TRAINING_WIDENED_H_
#define FRONTENDS_CPP_TRAINING_WIDENED_H_

#include "runtime/float_format.h"
#include "tangram/ops.h"

namespace tangram::detail::training {

// In f32, if it is in f16 or bf16, so that a formula of several ops rounds once.
inline Tensor widened(const Tensor& x) {
  return is_half(x.dtype()) ? convert(x, accumulator_of(x.dtype())) : x;
}

}  // namespace tangram::detail::training

#endif  // FRONTENDS_CPP_TRAINING_WIDENED_H_
