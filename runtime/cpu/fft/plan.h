#ifndef RUNTIME_CPU_FFT_PLAN_H_
#define RUNTIME_CPU_FFT_PLAN_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/cpu/fft/fft.h"

// What the compiler decides about a job. A *line* is the input or the output of one transform. A
// *buffer* holds as many lines as a vector has lanes: each of its *slots* is a vector of real parts
// and one of imaginary parts. Below, w(n) is exp(-2πi/n).
namespace tangram::runtime::fft {

// A butterfly's cost per element grows with its radix, and about here reaches Bluestein's.
inline constexpr int64_t kLargestRadix = 97;
inline constexpr int64_t kCacheLine = 64;

// The distance of an array from the start of the tables, in bytes.
using Offset = int64_t;

// An array of complex numbers, as one of real and one of imaginary parts.
struct ComplexTable {
  Offset re;
  Offset im;
};

// Joins `radix` transforms of length `span`, which are `stride` slots apart, in place.
struct Pass {
  int64_t radix;
  int64_t span;
  int64_t stride;
  Offset
      twiddles;  // Pairs w(radix * span)^(k * q), for 0 < k < span and within that 0 < q < radix.
  Offset roots;  // Pairs w(radix)^q, for an odd radix.
};

// Transforms `lines` lines, each within a buffer.
struct Sweep {
  int64_t length;
  int64_t lines;
  int64_t slots;  // Of one buffer.
  int64_t group;  // The buffers that are filled together.
  int64_t pass_count;
  Offset passes;
  // For each input and each output, twice the number of its slot, as uint32_t. Both end with a
  // spare slot, for the last bin of a real transform.
  Offset entries;
  Offset exits;
};

// w(n)^k is coarse[k >> shift] * (1 + fine[k % (1 << shift)]). The fine terms are small, so the
// product has hardly more error than a rounded root.
struct RootTable {
  int64_t shift;
  ComplexTable coarse;
  ComplexTable fine;
};

// The tables start with this.
struct Plan {
  // Of the complex transform. A real line of even length is taken as half as many complex numbers.
  int64_t length;
  // Of the transforms that are computed. If it is greater, they convolve by Bluestein's method.
  int64_t padded;
  // Whether a line is split into a matrix, with a sweep for each axis. If not, one sweep does all.
  bool is_split;
  bool is_halved;
  std::array<Sweep, 2> sweeps;

  // One of these is 1: threads either take different lines, or share the work on a split one.
  int64_t threads_across;
  int64_t threads_within;
  // Each of `threads_across` has four arrays as long as a line, and buffers for `threads_within`.
  int64_t array_bytes;
  int64_t buffer_bytes;

  ComplexTable chirp;           // w(2 * length)^(k * k).
  ComplexTable chirp_spectrum;  // Of the conjugate chirp, divided by `padded`.
  RootTable real_roots;         // Of 2 * length, if halved.
  Offset samples;               // If halved and not split, the vector that holds each real number.
  RootTable split_roots;        // Of `padded`.
  ComplexTable lane_steps;      // w(padded)^(k * lane) - 1, for each output k of the first sweep.

  bool has_chirp() const { return padded != length; }
  int64_t share_bytes() const { return 4 * array_bytes + threads_within * buffer_bytes; }

  template <typename T>
  const T* at(Offset offset) const {
    return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(this) + offset);
  }
};

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }
constexpr int64_t lanes_of(const FftJob& job) { return job.vector_bytes / (job.is_double ? 8 : 4); }

// For the compiler. These leave offsets and shifts zero.
Plan plan_for(const FftJob& job);
std::vector<Pass> passes_for(int64_t length);

}  // namespace tangram::runtime::fft

#endif  // RUNTIME_CPU_FFT_PLAN_H_
