// Discrete Fourier transforms of any length, with the conventions of numpy.fft. See docs/fft.md.

#ifndef TANGRAM_FFT_H_
#define TANGRAM_FFT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "tangram/ops.h"

namespace tangram {

// Which direction is divided by the length. With `ortho`, both are, by its square root.
enum class FftNorm : std::uint8_t { backward, ortho, forward };

struct FftOptions {
  // The length of the transform. The input is cropped, or padded with zeros, to suit it.
  std::optional<std::int64_t> n = std::nullopt;
  std::int64_t axis = -1;
  FftNorm norm = FftNorm::backward;
};

struct FftnOptions {
  std::vector<std::int64_t> s = {};  // As `n`, for each of `axes`.
  Axes axes = all_axes;  // By default the last two for fft2, or as many as `s` has, or all.
  FftNorm norm = FftNorm::backward;
};

Tensor fft(const Operand& x, const FftOptions& options = {});
Tensor ifft(const Operand& x, const FftOptions& options = {});
// From n real numbers to the n / 2 + 1 frequencies that are not negative.
Tensor rfft(const Operand& x, const FftOptions& options = {});
// From m frequencies to `n` real numbers, by default 2 (m − 1).
Tensor irfft(const Operand& x, const FftOptions& options = {});

// The real transforms halve the last of `axes`.
Tensor fft2(const Operand& x, const FftnOptions& options = {});
Tensor ifft2(const Operand& x, const FftnOptions& options = {});
Tensor rfft2(const Operand& x, const FftnOptions& options = {});
Tensor irfft2(const Operand& x, const FftnOptions& options = {});
Tensor fftn(const Operand& x, const FftnOptions& options = {});
Tensor ifftn(const Operand& x, const FftnOptions& options = {});
Tensor rfftn(const Operand& x, const FftnOptions& options = {});
Tensor irfftn(const Operand& x, const FftnOptions& options = {});

// Moves frequency 0 to the middle, and back.
Tensor fftshift(const Operand& x, const Axes& axes = all_axes);
Tensor ifftshift(const Operand& x, const Axes& axes = all_axes);

// The frequencies of fft and of rfft, as f64, for `n` samples that are `d` apart.
Tensor fftfreq(std::int64_t n, double d = 1, Site site = Site::current());
Tensor rfftfreq(std::int64_t n, double d = 1, Site site = Site::current());

}  // namespace tangram

#endif  // TANGRAM_FFT_H_
