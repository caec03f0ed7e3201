#include "runtime/cpu/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "runtime/cpu/thread_pool.h"

namespace tangram::runtime {
namespace {

constexpr int kMostDigitBits = 11;  // The counters stay in the nearest cache.
constexpr int64_t kDigits = 1 << kMostDigitBits;
constexpr int64_t kShortRun = 40;
constexpr int64_t kFewestForAThread = 16 << 10;
// Sorting by so many more bits than a position has leaves few ties, even among floats, whose first
// bits go to the sign and the exponent.
constexpr int kSpareBits = 10;

// Each position goes straight to its rank, so no branch depends on a key.
void sort_short_run(const int64_t* keys, std::span<int64_t> order) {
  std::array<int64_t, kShortRun> own;
  std::array<int64_t, kShortRun> positions;
  for (size_t i = 0; i < order.size(); ++i) own[i] = keys[positions[i] = order[i]];
  for (size_t i = 0; i < order.size(); ++i) {
    size_t rank = 0;
    for (size_t j = 0; j < i; ++j) rank += own[j] <= own[i] ? 1 : 0;
    for (size_t j = i + 1; j < order.size(); ++j) rank += own[j] < own[i] ? 1 : 0;
    order[rank] = positions[i];
  }
}

// A stable radix sort of positions. An entry has the leading bits of a key above its position.
class RadixSort {
 public:
  static int64_t scratch_words(int64_t length, int64_t threads) {
    return length + threads * kDigits;
  }

  RadixSort(const int64_t* keys, int64_t length, int64_t threads, int64_t* scratch)
      : keys_(keys),
        position_bits_(std::bit_width<uint64_t>(length - 1)),
        threads_(threads),
        counters_(scratch),
        spare_(scratch + threads * kDigits) {}

  void sort(std::span<int64_t> order) const {
    if (std::ssize(order) <= kShortRun) return sort_short_run(keys_, order);
    const auto [least, key_bits] = range_of(order);
    if (key_bits == 0) return;
    const int count_bits = std::bit_width(order.size() - 1);
    const int digit_bits = std::min(count_bits + 1, kMostDigitBits);
    const int wanted = std::min(key_bits, count_bits + kSpareBits + (key_bits > 32 ? 3 : 0));
    const int passes = (wanted + digit_bits - 1) / digit_bits;
    const int sorted_bits = std::min({key_bits, passes * digit_bits, 63 - position_bits_});

    int64_t* from = passes % 2 == 0 ? order.data() : spare_;
    int64_t* to = passes % 2 == 0 ? spare_ : order.data();
    const uint64_t origin = least;
    const int dropped_bits = key_bits - sorted_bits;
    in_pieces(std::ssize(order), [=, this](int64_t, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const uint64_t leading = (keys_[order[i]] - origin) >> dropped_bits;
        from[i] = static_cast<int64_t>(leading << position_bits_) | order[i];
      }
    });
    const int even_bits = (sorted_bits + passes - 1) / passes;
    for (int pass = 0; pass < passes; ++pass, std::swap(from, to))
      distribute({from, order.size()}, to, position_bits_ + pass * even_bits, even_bits);
    finish(order, /*has_ties=*/sorted_bits < key_bits);
  }

 private:
  int64_t pieces_of(int64_t count) const {
    return std::clamp<int64_t>(count / kFewestForAThread, 1, threads_);
  }

  template <typename Work>
  void in_pieces(int64_t count, Work work) const {
    const int64_t pieces = pieces_of(count);
    for_each_block(pieces, pieces, [&](int64_t piece) {
      work(piece, count * piece / pieces, count * (piece + 1) / pieces);
    });
  }

  // The least key, and the bits that the distances from it take.
  std::pair<uint64_t, int> range_of(std::span<const int64_t> order) const {
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    for (const int64_t position : order) {
      least = std::min(least, keys_[position]);
      greatest = std::max(greatest, keys_[position]);
    }
    return {least, std::bit_width(static_cast<uint64_t>(greatest) - least)};
  }

  void distribute(std::span<const int64_t> from, int64_t* to, int shift, int bits) const {
    const int64_t digits = int64_t{1} << bits;
    in_pieces(std::ssize(from), [=, this](int64_t piece, int64_t begin, int64_t end) {
      int64_t* const counts = counters_ + piece * digits;
      std::fill_n(counts, digits, 0);
      for (int64_t i = begin; i < end; ++i) ++counts[from[i] >> shift & (digits - 1)];
    });
    const int64_t pieces = pieces_of(std::ssize(from));
    int64_t* const counters = counters_;
    for (int64_t digit = 0, place = 0; digit < digits; ++digit) {
      for (int64_t piece = 0; piece < pieces; ++piece)
        place += std::exchange(counters[piece * digits + digit], place);
    }
    in_pieces(std::ssize(from), [=](int64_t piece, int64_t begin, int64_t end) {
      int64_t* const places = counters + piece * digits;
      for (int64_t i = begin; i < end; ++i) to[places[from[i] >> shift & (digits - 1)]++] = from[i];
    });
  }

  // Leaves the positions alone, and sorts each run whose leading bits tie by the others.
  void finish(std::span<int64_t> entries, bool has_ties) const {
    const int64_t mask = (int64_t{1} << position_bits_) - 1;
    for (size_t first = 0, end = 0; first < entries.size(); first = end) {
      const int64_t leading = entries[first] | mask;
      entries[end++] &= mask;
      while (has_ties && end < entries.size() && (entries[end] | mask) == leading)
        entries[end++] &= mask;
      if (end - first > 1) sort(entries.subspan(first, end - first));
    }
  }

  const int64_t* keys_;
  int position_bits_;
  int64_t threads_;
  int64_t* counters_;
  int64_t* spare_;
};

// `order` has the first positions, and ends with those of the least keys.
void select_least(const int64_t* keys, int64_t length, std::span<int64_t> order) {
  const auto precedes = [keys](int64_t a, int64_t b) {
    return std::pair(keys[a], a) < std::pair(keys[b], b);
  };
  std::ranges::make_heap(order, precedes);
  for (int64_t next = std::ssize(order); next < length; ++next) {
    if (!precedes(next, order.front())) continue;
    std::ranges::pop_heap(order, precedes);
    order.back() = next;
    std::ranges::push_heap(order, precedes);
  }
  std::ranges::sort_heap(order, precedes);
}

int64_t threads_per_row(const SortJob& job) { return job.blocks == 1 ? job.threads : 1; }

int64_t words_per_worker(const SortJob& job) {
  if (job.count < job.length || job.length <= kShortRun) return 0;
  return RadixSort::scratch_words(job.length, threads_per_row(job));
}

}  // namespace

int64_t scratch_bytes(const SortJob& job) {
  return std::min(job.blocks, job.threads) * words_per_worker(job) * int64_t{sizeof(int64_t)};
}

void tangram_argsort(const SortJob* job, const void* const* operands, void* const* results,
                     void* scratch) {
  const auto [rows, length, count, blocks, threads] = *job;
  for_each_block_by_worker(blocks, std::min(blocks, threads), [&](int64_t block, int64_t worker) {
    int64_t* const own = static_cast<int64_t*>(scratch) + worker * words_per_worker(*job);
    for (int64_t row = rows * block / blocks; row < rows * (block + 1) / blocks; ++row) {
      const int64_t* const keys = static_cast<const int64_t*>(operands[0]) + row * length;
      const std::span order(static_cast<int64_t*>(results[0]) + row * count, count);
      std::iota(order.begin(), order.end(), 0);
      if (count < length) {
        select_least(keys, length, order);
      } else if (length <= kShortRun) {
        sort_short_run(keys, order);
      } else {
        RadixSort(keys, length, threads_per_row(*job), own).sort(order);
      }
    }
  });
}

}  // namespace tangram::runtime
