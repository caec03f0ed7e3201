#include "compiler/composites/random_bits.h"

namespace tangram::ir {

TwoWords threefry(const TwoWords& key, const TwoWords& counter) {
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr double kParity = 0x1BD11BDA;
  const std::array schedule = {key[0], key[1], key[0] ^ key[1] ^ kParity};
  TwoWords x = {counter[0] + schedule[0], counter[1] + schedule[1]};
  for (int round = 0; round < 20; ++round) {
    const int rotation = kRotations[round % 8];
    x[0] = x[0] + x[1];
    const Value left = x[1] << rotation;
    x[1] = (left | (x[1] >> (32 - rotation))) ^ x[0];
    if (round % 4 != 3) continue;
    const int injection = round / 4 + 1;
    x[0] = x[0] + schedule[injection % 3];
    x[1] = x[1] + (schedule[(injection + 1) % 3] + injection);
  }
  return x;
}

FourWords philox(TwoWords key, FourWords counter) {
  for (int round = 0; round < 10; ++round) {
    const TwoWords first = halves_of(convert(counter[0], DType::u64) * 0xD2511F53);
    const TwoWords second = halves_of(convert(counter[2], DType::u64) * 0xCD9E8D57);
    counter = {second[1] ^ counter[1] ^ key[0], second[0], first[1] ^ counter[3] ^ key[1],
               first[0]};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

TwoWords halves_of(Value x) { return {convert(x, DType::u32), convert(x >> 32, DType::u32)}; }

Value from_halves(const TwoWords& halves) {
  const Value high = convert(halves[1], DType::u64) << 32;
  return high | convert(halves[0], DType::u64);
}

}  // namespace tangram::ir
