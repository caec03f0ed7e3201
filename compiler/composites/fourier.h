// Fourier transforms over several axes, which are valid, and counted from the first.

#ifndef COMPILER_COMPOSITES_FOURIER_H_
#define COMPILER_COMPOSITES_FOURIER_H_

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// The real side of kRfft and kIrfft has `lengths`. The complex side has only the frequencies up to
// half the last of them.
enum class Fourier : uint8_t { kFft, kIfft, kRfft, kIrfft };

// It is not normalized. A real transform has at least one axis.
absl::StatusOr<Value> fourier(Fourier kind, Value x, const Ints& axes, const Shape& lengths);

// The error reads on from an op's name.
absl::Status check_fourier_length(int64_t length);

// `x` over a power of the product of `lengths`: 1 for an inverse, or ½ for a unitary transform.
Value normalized(Value x, const Shape& lengths, double power);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_FOURIER_H_
