#ifndef RUNTIME_CPU_FFT_SWEEP_H_
#define RUNTIME_CPU_FFT_SWEEP_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "runtime/cpu/fft/plan.h"
#include "runtime/cpu/fft/vectors.h"
#include "runtime/cpu/thread_pool.h"

// Moves lines from tensors into the lanes of buffers and back, on threads.
TANGRAM_FFT_BEGIN

// The lines of an [any, length, inner] tensor, which is read if T is const and otherwise written.
template <typename T>
struct Lines {
  std::array<T*, 2> parts;  // A real tensor has only the first.
  int64_t length;
  int64_t inner;
  const uint32_t* places = nullptr;  // The vector in a buffer for each element's first part.

  int64_t start_of(int64_t line) const { return line / inner * length * inner + line % inner; }
  int part_count() const { return parts[1] ? 2 : 1; }
};

// `parallel_for` of `task(block, worker)`.
template <typename F>
void in_parallel(int64_t blocks, int64_t threads, F task) {
  parallel_for([](void* f, int64_t block, int64_t worker) { (*static_cast<F*>(f))(block, worker); },
               &task, blocks, std::min(blocks, threads));
}

// Lines that are neighbours in memory, for `count` buffers that are `pitch` vectors apart.
template <int kParts, typename V, typename T>
void move_adjacent(Lines<T> lines, int64_t start, V* buffers, int64_t count, int64_t pitch) {
  for (int64_t i = 0; i < lines.length; ++i, start += lines.inner) {
    V* slot = buffers + lines.places[i];
#pragma nounroll
    for (int64_t j = start; j < start + count * kLanes<V>; j += kLanes<V>, slot += pitch) {
      for (int part = 0; part < kParts; ++part) {
        if constexpr (std::is_const_v<T>) {
          slot[part] = load<V>(lines.parts[part] + j);
        } else {
          store(slot[part], lines.parts[part] + j);
        }
      }
    }
  }
}

// The side of a square that is transposed: shuffles are cheap only within 16 bytes.
template <typename V>
constexpr int64_t kSide = 16 / sizeof(Scalar<V>);

// Transposes each of the squares that lie side by side in the vectors.
template <typename V>
[[gnu::always_inline]] inline void transpose(std::array<V, kSide<V>>& rows) {
  constexpr int kN = kSide<V>;
  // Each round interleaves a row of the upper half with one of the lower.
  constexpr auto kFronts = [](int i) { return i - i % kN + i % kN / 2 + i % 2 * kLanes<V>; };
  constexpr auto kBacks = [](int i) { return i - i % kN + (i % kN + kN) / 2 + i % 2 * kLanes<V>; };
#pragma unroll
  for (int round = 1; round < kN; round *= 2) {
    const std::array<V, kN> before = rows;
    for (int row = 0; row < kN; row += 2) {
      rows[row] = shuffle<V, kFronts>(before[row / 2], before[(row + kN) / 2]);
      rows[row + 1] = shuffle<V, kBacks>(before[row / 2], before[(row + kN) / 2]);
    }
  }
}

// One square's width of contiguous lines. Like `move_lanes`, it writes the lowest lane last.
template <typename V, typename T>
[[gnu::always_inline]] inline void move_squares(T* elements,
                                                const std::array<int64_t, kLanes<V>>& starts,
                                                const uint32_t* places, V* buffer) {
  using Piece = Vector<Scalar<V>, 16>;
  constexpr int64_t kN = kSide<V>;
  std::array<V, kN> rows;
  if constexpr (std::is_const_v<T>) {
#pragma unroll
    for (int64_t row = 0; row < kN; ++row) {
      const auto low = load<Piece>(elements + starts[row]);
      const auto high = load<Piece>(elements + starts[kLanes<V> - kN + row]);
      rows[row] = shuffle<V, [](int i) { return i; }>(low, high);
    }
    transpose(rows);
    for (int64_t i = 0; i < kN; ++i) buffer[places[i]] = rows[i];
  } else {
    for (int64_t i = 0; i < kN; ++i) rows[i] = buffer[places[i]];
    transpose(rows);
#pragma unroll
    for (int64_t lane = kLanes<V> - 1; lane >= 0; --lane) {
      const V row = rows[lane % kN];
      store(lane < kN ? shuffle<Piece, [](int i) { return i; }>(row, row)
                      : shuffle<Piece, [](int i) { return i + kN; }>(row, row),
            elements + starts[lane]);
    }
  }
}

// Any lines, for one buffer. Lanes beyond the last line stand for it too, and since they may come
// to differ from it, the lowest lane is written last.
template <typename V, typename T>
void move_lanes(Lines<T> lines, int64_t first, int64_t last, V* buffer) {
  std::array<int64_t, kLanes<V>> starts;
  int64_t start = lines.start_of(first);
  for (int64_t lane = 0, column = first % lines.inner; lane < kLanes<V>; ++lane) {
    starts[lane] = start;
    if (first + lane >= last) continue;
    start += ++column < lines.inner ? 1 : 1 + (lines.length - 1) * lines.inner;
    if (column == lines.inner) column = 0;
  }
  const int64_t in_squares = lines.inner == 1 ? lines.length / kSide<V> * kSide<V> : 0;
  // A cache line of one part at a time: those of all lanes and both parts may not fit in a set.
  constexpr int64_t kChunk = kCacheLine / sizeof(T);
  for (int64_t chunk = 0; chunk < in_squares; chunk += kChunk) {
    for (int part = 0; part < lines.part_count(); ++part) {
      T* const elements = lines.parts[part];
      for (int64_t i = chunk; i < std::min(chunk + kChunk, in_squares); i += kSide<V>)
        move_squares(elements + i, starts, lines.places + i, buffer + part);
    }
  }
  for (int part = 0; part < lines.part_count(); ++part) {
    for (int64_t i = in_squares; i < lines.length; ++i) {
      T* const elements = lines.parts[part] + i * lines.inner;
      V& place = buffer[lines.places[i] + part];
      if constexpr (std::is_const_v<T>) {
        place = generate<V>([&](int64_t lane) { return elements[starts[lane]]; });
      } else {
        const V v = place;
#pragma unroll
        for (int64_t lane = kLanes<V> - 1; lane >= 0; --lane) elements[starts[lane]] = v[lane];
      }
    }
  }
}

template <typename V, typename T>
[[gnu::noinline]] void move_group(const Sweep& sweep, const Lines<T>& lines, int64_t first,
                                  int64_t count, V* buffers) {
  const int64_t pitch = 2 * sweep.slots;
  for (int64_t i = 0; i < count;) {
    const int64_t line = first + i * kLanes<V>;
    const int64_t adjacent = std::min(count - i, (lines.inner - line % lines.inner) / kLanes<V>);
    if (adjacent == 0) {
      move_lanes(lines, line, sweep.lines - 1, buffers + i * pitch);
    } else if (lines.part_count() == 2) {
      move_adjacent<2>(lines, lines.start_of(line), buffers + i * pitch, adjacent, pitch);
    } else {
      move_adjacent<1>(lines, lines.start_of(line), buffers + i * pitch, adjacent, pitch);
    }
    i += std::max<int64_t>(adjacent, 1);
  }
}

// Calls `transform(buffer, first_line, spare_buffer)` on the way from `from` to `to`, which may be
// the same tensor.
template <typename V>
void run_sweep(const Plan& plan, const Sweep& sweep, const Lines<const Scalar<V>>& from,
               const Lines<Scalar<V>>& to, std::byte* scratch, int64_t threads, auto transform) {
  const int64_t vectors = divide_up(sweep.lines, kLanes<V>);
  const int64_t pitch = 2 * sweep.slots;
  in_parallel(divide_up(vectors, sweep.group), threads, [&](int64_t block, int64_t worker) {
    V* const buffers = reinterpret_cast<V*>(scratch + worker * plan.buffer_bytes);
    const int64_t first = block * sweep.group * kLanes<V>;
    const int64_t count = std::min(sweep.group, vectors - block * sweep.group);
    move_group(sweep, from, first, count, buffers);
    for (int64_t i = 0; i < count; ++i)
      transform(buffers + i * pitch, first + i * kLanes<V>, buffers + count * pitch);
    move_group(sweep, to, first, count, buffers);
  });
}

TANGRAM_FFT_END

#endif  // RUNTIME_CPU_FFT_SWEEP_H_
