#include "runtime/sort.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace tangram::runtime {

void argsort(const int64_t* keys, int64_t length, int64_t* positions, int64_t count) {
  const std::span order(positions, count);
  std::iota(order.begin(), order.end(), 0);

  // A short key and its position make one number, and those sort without indirection.
  if (count == length && std::in_range<int32_t>(length) &&
      std::all_of(keys, keys + length, std::in_range<int32_t, int64_t>)) {
    for (int64_t& entry : order) entry |= keys[entry] << 32;
    std::ranges::sort(order);
    for (int64_t& entry : order) entry &= INT32_MAX;
    return;
  }

  const auto precedes = [keys](int64_t a, int64_t b) {
    return std::pair(keys[a], a) < std::pair(keys[b], b);
  };
  if (count < length) std::ranges::make_heap(order, precedes);
  for (int64_t next = count; next < length; ++next) {
    if (!precedes(next, order.front())) continue;
    std::ranges::pop_heap(order, precedes);
    order.back() = next;
    std::ranges::push_heap(order, precedes);
  }
  std::ranges::sort(order, precedes);
}

}  // namespace tangram::runtime
