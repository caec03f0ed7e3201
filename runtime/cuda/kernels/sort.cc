#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#include "runtime/cuda/kernels/block.h"

namespace tangram::device {

// The positions of one row's keys in order, by a bitonic network. `numbers` has a row's length and
// the count to keep; `pointers` has scratch as large as the keys, the keys, and the result.
extern "C" void tangram_argsort(const int64_t* numbers, void* const* pointers, int64_t row) {
  const int64_t length = numbers[0];
  const int64_t count = numbers[1];
  int64_t* const order = static_cast<int64_t*>(pointers[0]) + row * length;
  const int64_t* const keys = static_cast<const int64_t*>(pointers[1]) + row * length;
  together(length, [&](int64_t i) { order[i] = i; });
  // Each comparison puts the lesser first, so the places past the end need no padding.
  for (int64_t run = 1; run < length; run *= 2) {
    for (int64_t distance = run; distance > 0; distance /= 2) {
      together(length, [&](int64_t i) {
        const int64_t j = i ^ (distance == run ? 2 * run - 1 : distance);
        if (j < i || j >= length) return;
        const int64_t a = order[i];
        const int64_t b = order[j];
        if (keys[b] < keys[a] || (keys[b] == keys[a] && b < a)) swap(order[i], order[j]);
      });
    }
  }
  together(count,
           [&](int64_t i) { static_cast<int64_t*>(pointers[2])[row * count + i] = order[i]; });
}

}  // namespace tangram::device
