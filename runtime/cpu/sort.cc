

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

#include "runtime/cpu/thread_pool.h"

namespace tangram::runtime {

namespace {

// The positions of the `count` least of `length` keys, in ascending order of key and then of
// position.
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

}  // namespace

// The job has the rows, their length, the positions to keep of each, and the blocks and threads.
extern "C" void tangram_argsort(const int64_t* job, const void* const* operands,
                                void* const* results, void*) {
  const int64_t rows = job[0];
  const int64_t length = job[1];
  const int64_t count = job[2];
  const int64_t blocks = job[3];
  const int64_t threads = job[4];
  for_each_block(blocks, threads, [&](int64_t block) {
    for (int64_t row = rows * block / blocks; row < rows * (block + 1) / blocks; ++row)
      argsort(static_cast<const int64_t*>(operands[0]) + row * length, length,
              static_cast<int64_t*>(results[0]) + row * count, count);
  });
}

}  // namespace tangram::runtime
