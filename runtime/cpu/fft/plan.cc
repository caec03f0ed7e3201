#include "runtime/cpu/fft/plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace tangram::runtime {
namespace fft {
namespace {

// Adjacent lines are moved this many bytes at a time, which is enough for memory to stream.
constexpr int64_t kGroupWidth = 512;
// The buffers of a group take no more than a second-level cache.
constexpr int64_t kGroupBytes = 512 << 10;
// With this many groups for each thread, the others can make up for one that starts late.
constexpr int64_t kGroupsForThread = 4;
// A group of short lines has this many slots, so that finding and moving it costs little.
constexpr int64_t kFewestSlots = 128;
// Beyond this a buffer leaves the second-level cache, and a split is as fast with smaller tables.
constexpr int64_t kLongestRow = 16384;
// A few long rows are split sooner, for whole they would make work for only a few threads.
constexpr int64_t kRowLengthPerVector = 4096;
// Strided lines are five times slower when split, so only the size of the tables limits this.
constexpr int64_t kLongestColumn = 1 << 18;
// What a split costs, in elements, besides the transforms.
constexpr int64_t kSplitOverhead = 64;
// A thread with fewer elements takes longer to join than it saves.
constexpr int64_t kElementsForThread = 4096;
// Threads that share a line exchange all of it between the sweeps, so they need more.
constexpr int64_t kElementsForSharing = 8192;
// With this many lines for each thread, an uneven share wastes less than that exchange.
constexpr int64_t kLinesForThread = 4;
// Slots that are a multiple of this apart crowd into few of the cache's sets.
constexpr int64_t kCrowdedSpan = 32;

bool has_no_factor_above(int64_t largest, int64_t n) {
  for (int64_t factor = 2; factor <= largest; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

// The chirp is even, so its two ends may share an element.
int64_t padded_for_chirp(int64_t length, int64_t multiple) {
  int64_t padded = round_up(2 * length - 2, multiple);
  while (!has_no_factor_above(7, padded)) padded += multiple;
  return padded;
}

// The work of a sweep in elements. A vector that is not full counts twice: it moves lane by lane.
double sweep_cost(int64_t length, int64_t lines, int64_t lanes) {
  return static_cast<double>(length * (round_up(lines, lanes) + (lines % lanes != 0 ? lanes : 0)));
}

// The length of the first sweep: the matrix should be nearly square, and its vectors full.
int64_t first_factor(int64_t n, int64_t lanes) {
  int64_t best = 1;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t a = 1; a * a <= n; ++a) {
    if (n % a != 0) continue;
    const int64_t b = n / a;
    // Twice as oblong is as bad as this much more work.
    constexpr double kPerDoubling = 0.02;
    const double oblong = 1 + kPerDoubling * std::log2(static_cast<double>(b) / a);
    const double cost = (sweep_cost(a, b, lanes) + sweep_cost(b, a, lanes)) * oblong;
    if (cost >= least) continue;
    least = cost;
    best = a;
  }
  return best;
}

bool should_split(const FftJob& job, int64_t length) {
  const int64_t lines = job.outer * job.inner;
  const int64_t longest_row =
      std::min(kLongestRow, divide_up(lines, lanes_of(job)) * kRowLengthPerVector);
  if (length > (job.inner == 1 ? longest_row : kLongestColumn)) return true;
  // A split fills every lane, but does about half as much again for each element.
  return lines * (length * 3 / 2 + kSplitOverhead) < round_up(lines, lanes_of(job)) * length;
}

Sweep sweep_for(const FftJob& job, int64_t length, int64_t lines, bool is_strided) {
  Sweep sweep{};
  sweep.length = length;
  sweep.lines = lines;
  const std::vector<Pass> passes = passes_for(length);
  sweep.pass_count = std::ssize(passes);
  // With the spare one. An odd number keeps a group's buffers out of one another's cache sets.
  sweep.slots = (passes.back().radix * passes.back().stride + 1) | 1;
  const int64_t vectors = divide_up(lines, lanes_of(job));
  int64_t group = 1;
  if (is_strided) {
    const int64_t fitting = std::min(kGroupBytes / (length * 2 * job.vector_bytes),
                                     vectors / (kGroupsForThread * job.threads));
    group = std::clamp<int64_t>(std::bit_floor<uint64_t>(fitting), kCacheLine / job.vector_bytes,
                                kGroupWidth / job.vector_bytes);
  }
  sweep.group =
      std::min(std::max<int64_t>(group, std::bit_floor<uint64_t>(kFewestSlots / length)), vectors);
  return sweep;
}

}  // namespace

std::vector<Pass> passes_for(int64_t length) {
  std::vector<Pass> passes;
  int64_t span = 1;
  const auto add = [&](int64_t radix) {
    passes.push_back({.radix = radix, .span = span, .stride = span, .twiddles = 0, .roots = 0});
    span *= radix;
  };
  for (int twos = std::countr_zero<uint64_t>(length); twos > 0;) {
    const int taken = twos == 4 ? 2 : std::min(twos, 3);  // 4 * 4 is faster than 8 * 2.
    add(1 << taken);
    twos -= taken;
  }
  for (int64_t radix = 3; radix <= length / span; radix += 2) {
    while (length / span % radix == 0) add(radix);
  }
  if (length == 1) add(1);
  if (passes.back().span % kCrowdedSpan == 0) ++passes.back().stride;
  return passes;
}

Plan plan_for(const FftJob& job) {
  const int64_t lanes = lanes_of(job);
  const int64_t lines = job.outer * job.inner;
  const bool is_real = job.kind == FftKind::kRealToComplex || job.kind == FftKind::kComplexToReal;
  Plan plan{};
  plan.is_halved = is_real && job.length % 2 == 0;
  plan.length = plan.is_halved ? job.length / 2 : job.length;
  const bool is_smooth = has_no_factor_above(kLargestRadix, plan.length);
  plan.padded = is_smooth ? plan.length : padded_for_chirp(plan.length, lanes);
  // A prime does not split.
  plan.is_split = should_split(job, plan.padded) && first_factor(plan.padded, lanes) > 1;
  if (plan.is_split) {
    if (!is_smooth) plan.padded = padded_for_chirp(plan.length, lanes * lanes);
    const int64_t first = first_factor(plan.padded, lanes);
    const int64_t second = plan.padded / first;
    plan.sweeps = {sweep_for(job, first, second, true), sweep_for(job, second, first, true)};
    // One more cache line holds a spare element, and sets the arrays apart in the cache.
    if (is_real || !is_smooth || job.inner > 1)
      plan.array_bytes = round_up(plan.padded * job.vector_bytes / lanes, kCacheLine) + kCacheLine;
  } else {
    plan.sweeps[0] = sweep_for(job, plan.padded, lines, job.inner > 1);
  }

  // A convolution within buffers needs another one.
  const int64_t spare = plan.has_chirp() && !plan.is_split ? 1 : 0;
  for (const Sweep& sweep : plan.sweeps) {
    const int64_t bytes = (sweep.group + spare) * sweep.slots * 2 * job.vector_bytes;
    plan.buffer_bytes = std::max(plan.buffer_bytes, round_up(bytes, kCacheLine));
  }

  const int64_t shares = plan.is_split ? lines : divide_up(lines, plan.sweeps[0].group * lanes);
  const auto threads_for = [&](int64_t n) {
    return std::max<int64_t>(std::min(n, job.threads), 1);
  };
  const int64_t across = threads_for(std::min(shares, lines * plan.padded / kElementsForThread));
  const int64_t within = plan.is_split ? threads_for(plan.padded / kElementsForSharing) : 1;
  const bool is_even = lines % across == 0 || lines >= kLinesForThread * across;
  const bool goes_across = within < across || (within == across && is_even);
  plan.threads_across = goes_across ? across : 1;
  plan.threads_within = goes_across ? 1 : within;
  return plan;
}

}  // namespace fft

int64_t fft_scratch_bytes(const FftJob& job) {
  const fft::Plan plan = fft::plan_for(job);
  return plan.threads_across * plan.share_bytes();
}

}  // namespace tangram::runtime
