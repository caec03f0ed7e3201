#ifndef RUNTIME_CPU_FFT_SPLIT_LINE_H_
#define RUNTIME_CPU_FFT_SPLIT_LINE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/cpu/fft/fft.h"
#include "runtime/cpu/fft/passes.h"
#include "runtime/cpu/fft/plan.h"
#include "runtime/cpu/fft/sweep.h"
#include "runtime/cpu/fft/vectors.h"

TANGRAM_FFT_BEGIN

// Of a loop over a line: enough elements that taking a block costs nothing beside them.
inline constexpr int64_t kElementsInBlock = 4096;

// One part of one line. Outside [begin, end) it reads as zero, and is not written.
template <typename V, typename T>
struct Strand {
  T* elements;
  int64_t stride;
  int64_t begin;
  int64_t end;

  bool is_plain(int64_t i) const { return stride == 1 && i >= begin && i + kLanes<V> <= end; }

  V read(int64_t i) const { return is_plain(i) ? load<V>(elements + i) : read_lanes(i); }
  // Elements i, i - 1 and so on.
  V read_back(int64_t i) const {
    const V v = read(i - kLanes<V> + 1);
    return shuffle<V, [](int lane) { return kLanes<V> - 1 - lane; }>(v, v);
  }
  void write(int64_t i, V v) const { is_plain(i) ? store(v, elements + i) : write_lanes(i, v); }

  [[gnu::noinline]] V read_lanes(int64_t i) const {
    if (i >= end || i + kLanes<V> <= begin) return V{};
    return generate<V>([&](int64_t lane) {
      return i + lane >= begin && i + lane < end ? elements[(i + lane) * stride] : 0;
    });
  }
  [[gnu::noinline]] void write_lanes(int64_t i, V v) const {
    for (int64_t j = std::max(i, begin); j < std::min(i + kLanes<V>, end); ++j)
      elements[j * stride] = v[j - i];
  }
};

// Transforms one line as a matrix, whose columns fill the lanes: transform the columns, multiply by
// twiddles, transpose, and transform the columns again.
template <typename V>
class SplitLine {
  using T = Scalar<V>;
  using Z = Complex<V>;
  using Inputs = std::array<const T*, 2>;
  using Parts = std::array<T*, 2>;
  using Source = Strand<V, const T>;
  using Target = Strand<V, T>;

 public:
  SplitLine(const Plan& plan, FftKind kind, std::byte* scratch)
      : plan_(plan), kind_(kind), buffers_(scratch + 4 * plan.array_bytes) {
    const auto array = [&](int i) { return reinterpret_cast<T*>(scratch + i * plan.array_bytes); };
    front_ = {array(0), array(1)};
    back_ = {array(2), array(3)};
  }

  void run(const Lines<const T>& from, const Lines<T>& to, int64_t line) const {
    const auto strand = [&]<typename U>(const Lines<U>& lines, int part) {
      U* const first = lines.parts[part] ? lines.parts[part] + lines.start_of(line) : nullptr;
      return Strand<V, U>{first, lines.inner, 0, first ? lines.length : 0};
    };
    const std::array source{strand(from, 0), strand(from, 1)};
    const std::array target{strand(to, 0), strand(to, 1)};
    const Inputs inputs{source[0].elements, source[1].elements};
    const Parts outputs{target[0].elements, target[1].elements};
    if (plan_.array_bytes == 0) return transform(inputs, outputs, outputs);

    // A real line of odd length is a complex one that lacks a part, and needs no copy.
    const bool is_plain = from.inner == 1 && !plan_.is_halved && !plan_.has_chirp();
    const bool reads_input = is_plain && kind_ == FftKind::kRealToComplex;
    const bool writes_output = is_plain && kind_ == FftKind::kComplexToReal;
    if (!reads_input) gather(source[0], source[1]);
    if (plan_.has_chirp()) multiply(front_, plan_.chirp, plan_.length);
    transform(reads_input ? inputs : Inputs{front_[0], front_[1]}, back_,
              writes_output ? outputs : back_);
    if (plan_.has_chirp()) {
      multiply(back_, plan_.chirp_spectrum, plan_.padded);
      const Parts exchanged{front_[1], front_[0]};
      transform({back_[1], back_[0]}, exchanged, exchanged);
      multiply(front_, plan_.chirp, plan_.length);
    }
    if (!writes_output) scatter(plan_.has_chirp() ? front_ : back_, target[0], target[1]);
  }

 private:
  static Z get(Parts parts, int64_t i) { return {load<V>(parts[0] + i), load<V>(parts[1] + i)}; }
  static void put(Parts parts, int64_t i, const Z& z) {
    store(z.re, parts[0] + i);
    store(z.im, parts[1] + i);
  }

  void for_each_vector(int64_t count, auto body) const {
    in_parallel(divide_up(count, kElementsInBlock), plan_.threads_within,
                [&](int64_t block, int64_t) {
                  const auto own = body;  // Stores cannot alias a copy, so it stays in registers.
                  const int64_t end = std::min(count, (block + 1) * kElementsInBlock);
                  for (int64_t i = block * kElementsInBlock; i < end; i += kLanes<V>) own(i);
                });
  }

  [[gnu::noinline]] void multiply(Parts parts, ComplexTable table, int64_t count) const {
    for_each_vector(count, [=, this](int64_t i) {
      put(parts, i, get(parts, i) * Z::of_elements(plan_, table, i));
    });
  }

  [[gnu::noinline]] void transform(Inputs from, Parts between, Parts to) const {
    const Sweep& first = plan_.sweeps[0];
    const Sweep& second = plan_.sweeps[1];
    const auto columns = [&]<typename U>(std::array<U*, 2> parts, const Sweep& sweep,
                                         Offset places) {
      return Lines<U>{parts, sweep.length, sweep.lines, plan_.at<uint32_t>(places)};
    };
    const Lines<T> rows{between, first.length, 1, plan_.at<uint32_t>(first.exits)};
    run_sweep<V>(plan_, first, columns(from, first, first.entries), rows, buffers_,
                 plan_.threads_within, [&](V* buffer, int64_t column, V*) {
                   if (!from[1]) clear_imaginary_parts(first, buffer);
                   transform_buffer(plan_, first, buffer);
                   twiddle(buffer, column);
                 });
    run_sweep<V>(plan_, second, columns(Inputs{between[0], between[1]}, second, second.entries),
                 columns(to, second, second.exits), buffers_, plan_.threads_within,
                 [&](V* buffer, int64_t, V*) { transform_buffer(plan_, second, buffer); });
  }

  // Multiplies row k by w(padded)^(k * (column + lane)).
  void twiddle(V* buffer, int64_t column) const {
    const RootTable roots = plan_.split_roots;
    const ComplexTable steps = plan_.lane_steps;
    const Plan& plan = plan_;
    const int64_t rows = plan.sweeps[0].length;
    const auto* const exits = plan.at<uint32_t>(plan.sweeps[0].exits);
    for (int64_t k = 1; k < rows; ++k) {
      const int64_t power = k * column;
      const Z fine = Z::of_element(plan, roots.fine, power & ((int64_t{1} << roots.shift) - 1));
      const Z w = Z::of_element(plan, roots.coarse, power >> roots.shift).times_one_plus(fine);
      Z& slot = *reinterpret_cast<Z*>(buffer + exits[k]);
      slot = slot * w.times_one_plus(Z::of_elements(plan, steps, k * kLanes<V>));
    }
  }

  Z fold_factors(int64_t k) const {
    const RootTable& roots = plan_.real_roots;
    const Z fine = Z::of_elements(plan_, roots.fine, k & ((int64_t{1} << roots.shift) - 1));
    return Z::of_element(plan_, roots.coarse, k >> roots.shift)
        .times_one_plus(fine)
        .times_minus_i();
  }

  // Fills `front_` with the input of the complex transform, and zeros.
  void gather(Source re, Source im) const {
    const int64_t n = plan_.length;
    const auto fill = [&](auto input) {
      for_each_vector(n, [input, to = front_](int64_t i) { put(to, i, input(i)); });
    };
    if (kind_ == FftKind::kComplexToReal) {
      im.begin = 1;
      if (plan_.is_halved) {
        im.end = n;
        fill([=, this](int64_t k) {
          const Z bin{re.read(k), im.read(k)};
          const Z mirror{re.read_back(n - k), im.read_back(n - k)};
          return fold_bins(bin, mirror, fold_factors(k).conjugate())[0].exchanged();
        });
      } else {
        // The conjugate, whose forward transform is the same real line. One term of each is zero.
        fill([=](int64_t k) {
          return Z{re.read(k) + re.read_back(n - k), im.read_back(n - k) - im.read(k)};
        });
      }
    } else if (plan_.is_halved) {
      fill([=](int64_t j) {
        const V low = re.read(2 * j);
        const V high = re.read(2 * j + kLanes<V>);
        return Z{shuffle<V, [](int i) { return 2 * i; }>(low, high),
                 shuffle<V, [](int i) { return 2 * i + 1; }>(low, high)};
      });
    } else {
      fill([=](int64_t j) { return Z{re.read(j), im.elements ? im.read(j) : V{}}; });
    }
    for (T* const part : front_) std::fill(part + n, part + plan_.padded, T(0));
  }

  void scatter(Parts from, Target re, Target im) const {
    const int64_t n = plan_.length;
    if (!plan_.is_halved) {
      for_each_vector(re.end, [=](int64_t k) {
        const Z z = get(from, k);
        re.write(k, z.re);
        if (im.elements) im.write(k, z.im);
      });
    } else if (kind_ == FftKind::kComplexToReal) {
      for_each_vector(n, [=](int64_t j) {
        const Z z = get(from, j).exchanged();
        constexpr int kN = kLanes<V>;
        re.write(2 * j, shuffle<V, [](int i) { return i / 2 + i % 2 * kN; }>(z.re, z.im));
        re.write(2 * j + kN,
                 shuffle<V, [](int i) { return (i + kN) / 2 + i % 2 * kN; }>(z.re, z.im));
      });
    } else {
      for (T* const part : from) part[n] = part[0];
      const Source reals{from[0], 1, 0, n + 1};
      const Source imaginaries{from[1], 1, 0, n + 1};
      for_each_vector(n + 1, [=, this](int64_t k) {
        const Z mirror{reals.read_back(n - k), imaginaries.read_back(n - k)};
        const Z bin = fold_bins(get(from, k), mirror, fold_factors(k))[0] * T(0.5);
        re.write(k, bin.re);
        im.write(k, bin.im);
      });
      im.elements[n * im.stride] = 0;
    }
    if (kind_ == FftKind::kRealToComplex) im.elements[0] = 0;
  }

  const Plan& plan_;
  FftKind kind_;
  std::byte* buffers_;
  Parts front_;
  Parts back_;
};

TANGRAM_FFT_END

#endif  // RUNTIME_CPU_FFT_SPLIT_LINE_H_
