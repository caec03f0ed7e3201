// The counter-based generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
// Each word is a tensor of u32, and all have one shape.

#ifndef COMPILER_COMPOSITES_RANDOM_BITS_H_
#define COMPILER_COMPOSITES_RANDOM_BITS_H_

#include <array>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

using TwoWords = std::array<Value, 2>;
using FourWords = std::array<Value, 4>;

// Twenty rounds of Threefry-2x32.
TwoWords threefry(const TwoWords& key, const TwoWords& counter);
// Ten rounds of Philox-4x32.
FourWords philox(TwoWords key, FourWords counter);

// Between a u64 and its halves, the low one first.
TwoWords halves_of(Value x);
Value from_halves(const TwoWords& halves);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_RANDOM_BITS_H_
