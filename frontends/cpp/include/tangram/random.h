// Random numbers. Each is a function of the key and of its own position alone (Threefry-2x32), so a
// key gives the same numbers at any thread count.

#ifndef TANGRAM_RANDOM_H_
#define TANGRAM_RANDOM_H_

#include <cstdint>
#include <vector>

#include "tangram/ops.h"

namespace tangram::random {

// A u32[2].
Tensor key(std::uint64_t seed, Site site = Site::current());
// Up to 2^20 new keys, independent of one another. Use a key once: to draw, or to split.
std::vector<Tensor> split(const Operand& key, std::int64_t count = 2);
// The key for an integer scalar, such as a step's number.
Tensor fold_in(const Operand& key, const Operand& number);

struct UniformOptions {
  double low = 0;
  double high = 1;
  DType dtype = DType::f64;
};
// Floats in [low, high).
Tensor uniform(const Operand& key, const Shape& shape, const UniformOptions& options = {});
// Mean 0 and variance 1, real or complex.
Tensor normal(const Operand& key, const Shape& shape, DType dtype = DType::f64);
// Random bits, as u32 or u64.
Tensor bits(const Operand& key, const Shape& shape, DType dtype = DType::u32);
// 0 to count - 1, shuffled.
Tensor permutation(const Operand& key, std::int64_t count);

}  // namespace tangram::random

#endif  // TANGRAM_RANDOM_H_
