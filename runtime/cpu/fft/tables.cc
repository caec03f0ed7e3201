#include <algorithm>
#include <bit>
#include <complex>
#include <cstring>
#include <numbers>
#include <span>

#include "runtime/cpu/fft/fft.h"
#include "runtime/cpu/fft/plan.h"

namespace tangram::runtime {
namespace fft {
namespace {

using Exact = std::complex<long double>;

// w(n)^k. The angle is reduced in integers, to within an eighth of a turn of an axis.
Exact root(int64_t k, int64_t n) {
  k %= n;
  const int64_t quarters = (4 * k + n / 2) / n;
  const long double angle = std::numbers::pi_v<long double> * (quarters * n - 4 * k) / (2 * n);
  Exact w = std::polar(1.0L, angle);
  for (int64_t i = 0; i < quarters; ++i) w = {w.imag(), -w.real()};
  return w;
}

// Transforms the real parts and then the imaginary parts of one line with no large factor.
std::vector<double> spectrum_of(const std::vector<double>& parts) {
  const int64_t n = std::ssize(parts) / 2;
  const FftJob job{FftKind::kForward, 1, 1, n, 1, 1, 16};
  struct alignas(kCacheLine) Aligned {
    std::array<std::byte, kCacheLine> bytes;
  };
  const std::vector<std::byte> bytes = fft_tables(job);
  std::vector<Aligned> tables(divide_up(std::ssize(bytes), kCacheLine));
  std::memcpy(tables.data(), bytes.data(), bytes.size());
  std::vector<Aligned> scratch(divide_up(fft_scratch_bytes(job), kCacheLine));
  std::vector<double> spectrum(2 * n);
  const std::array<const void*, 3> operands{parts.data(), parts.data() + n, tables.data()};
  const std::array<void*, 2> results{spectrum.data(), spectrum.data() + n};
  tangram_fft_f64_128(&job, operands.data(), results.data(), scratch.data());
  return spectrum;
}

template <typename T>
class TableWriter {
 public:
  explicit TableWriter(const FftJob& job) : job_(job), plan_(plan_for(job)) {}

  std::vector<std::byte> write() && {
    const int64_t lanes = lanes_of(job_);
    add_sweep(plan_.sweeps[0]);
    if (plan_.is_split) {
      add_sweep(plan_.sweeps[1]);
      plan_.split_roots = add_roots(plan_.padded, plan_.padded);
      plan_.lane_steps = add_complex(plan_.sweeps[0].length * lanes, [&](int64_t i) {
        return root(i / lanes * (i % lanes), plan_.padded) - 1.0L;
      });
    }
    if (plan_.is_halved && plan_.is_split) {
      plan_.real_roots = add_roots(job_.length, plan_.length + 1);
    } else if (plan_.is_halved) {
      plan_.real_roots.coarse =
          add_complex(plan_.length / 2 + 1, [&](int64_t k) { return root(k, job_.length); });
      add_samples();
    }
    if (plan_.has_chirp()) add_chirp();
    std::memcpy(bytes_.data(), &plan_, sizeof plan_);
    return std::move(bytes_);
  }

 private:
  template <typename U>
  Offset add(const std::vector<U>& values) {
    const Offset offset = round_up(std::ssize(bytes_), job_.vector_bytes);
    const auto added = std::as_bytes(std::span(values));
    bytes_.resize(offset);
    bytes_.insert(bytes_.end(), added.begin(), added.end());
    return offset;
  }

  // Zeros fill the last vector.
  ComplexTable add_complex(int64_t count, auto element) {
    std::vector<T> re(round_up(count, lanes_of(job_)));
    std::vector<T> im(re.size());
    for (int64_t i = 0; i < count; ++i) {
      const Exact z = element(i);
      re[i] = z.real();
      im[i] = z.imag();
    }
    return {add(re), add(im)};
  }

  Offset add_pairs(int64_t count, auto element) {
    std::vector<std::complex<T>> pairs(count);
    for (int64_t i = 0; i < count; ++i) pairs[i] = std::complex<T>(element(i));
    return add(pairs);
  }

  // The first `count` powers of w(n).
  RootTable add_roots(int64_t n, int64_t count) {
    const int64_t lanes = lanes_of(job_);  // The fine terms fill at least a vector.
    const int64_t shift = std::bit_width<uint64_t>(std::max(count, lanes * lanes)) / 2;
    return {shift,
            add_complex((count >> shift) + 1, [&](int64_t k) { return root(k << shift, n); }),
            add_complex(int64_t{1} << shift, [&](int64_t k) { return root(k, n) - 1.0L; })};
  }

  void add_sweep(Sweep& sweep) {
    std::vector<Pass> passes = passes_for(sweep.length);
    for (Pass& pass : passes) {
      const int64_t others = pass.radix - 1;
      pass.twiddles = add_pairs((pass.span - 1) * others, [&](int64_t i) {
        return root((i / others + 1) * (i % others + 1), pass.radix * pass.span);
      });
      if (pass.radix % 2 != 0)
        pass.roots = add_pairs(pass.radix, [&](int64_t q) { return root(q, pass.radix); });
    }
    sweep.passes = add(passes);
    sweep.entries = add(entries_of(sweep));
    sweep.exits = add(exits_of(sweep));
  }

  // Decimation in time takes its inputs with their digits reversed.
  static std::vector<uint32_t> entries_of(const Sweep& sweep) {
    std::vector<uint32_t> entries{0};
    for (const Pass& pass : passes_for(sweep.length)) {
      std::vector<uint32_t> joined;
      for (const uint32_t entry : entries) {
        for (int64_t q = 0; q < pass.radix; ++q) joined.push_back(entry + 2 * q * pass.stride);
      }
      entries = std::move(joined);
    }
    entries.push_back(2 * (sweep.slots - 1));
    return entries;
  }

  static std::vector<uint32_t> exits_of(const Sweep& sweep) {
    const Pass last = passes_for(sweep.length).back();
    std::vector<uint32_t> exits(sweep.length + 1, 2 * (sweep.slots - 1));
    for (int64_t k = 0; k < sweep.length; ++k)
      exits[k] = 2 * (k / last.span * last.stride + k % last.span);
    return exits;
  }

  // A backward transform leaves the real and the imaginary parts exchanged.
  void add_samples() {
    const bool is_backward = job_.kind == FftKind::kComplexToReal;
    const auto places = is_backward ? exits_of(plan_.sweeps[0]) : entries_of(plan_.sweeps[0]);
    std::vector<uint32_t> samples(job_.length);
    for (int64_t j = 0; j < job_.length; ++j) samples[j] = places[j / 2] + (j + is_backward) % 2;
    plan_.samples = add(samples);
  }

  void add_chirp() {
    const int64_t n = plan_.length;
    const int64_t padded = plan_.padded;
    std::vector<double> conjugate(2 * padded);
    int64_t square = 0;  // Modulo 2n.
    plan_.chirp = add_complex(n, [&](int64_t k) {
      const Exact w = root(square, 2 * n);
      square = (square + 2 * k + 1) % (2 * n);
      for (const int64_t place : {k, (padded - k) % padded}) {
        conjugate[place] = w.real();
        conjugate[padded + place] = -w.imag();
      }
      return w;
    });
    const std::vector<double> spectrum = spectrum_of(conjugate);
    // The spectrum is even, so the mean of two bins has less error than either.
    plan_.chirp_spectrum = add_complex(padded, [&](int64_t k) {
      const auto bin = [&](int64_t i) { return Exact(spectrum[i], spectrum[padded + i]); };
      return (bin(k) + bin((padded - k) % padded)) / (2.0L * padded);
    });
  }

  const FftJob& job_;
  Plan plan_;
  std::vector<std::byte> bytes_ = std::vector<std::byte>(sizeof(Plan));
};

}  // namespace
}  // namespace fft

std::vector<std::byte> fft_tables(const FftJob& job) {
  return job.is_double ? fft::TableWriter<double>(job).write()
                       : fft::TableWriter<float>(job).write();
}

}  // namespace tangram::runtime
