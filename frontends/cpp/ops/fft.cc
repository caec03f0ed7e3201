#include "tangram/fft.h"

#include <string_view>

#include <fmt/ranges.h>
#include "compiler/composites/fourier.h"
#include "frontends/cpp/ops/apply.h"
#include "runtime/float_format.h"

namespace tangram {
namespace {

using detail::Built;
using ir::Value;
using enum ir::Fourier;

absl::StatusOr<Ints> axes_of(const FftnOptions& options, Value x,
                             std::optional<int64_t> usual_count) {
  Axes axes = options.axes;
  if (!usual_count && !options.s.empty()) usual_count = std::ssize(options.s);
  if (!axes.list && usual_count) {
    if (*usual_count > x.rank()) return error("needs at least {} axes", *usual_count);
    axes = ir::all_after(ir::all_axes(x.rank()), x.rank() - *usual_count);
  }
  TG_ASSIGN_OR_RETURN(Ints list, detail::resolve_axes(axes, x));
  if (options.s.empty() || options.s.size() == list.size()) return list;
  return error("needs a length in `s` for each of its {} axes, not {}", list.size(), options.s);
}

// Those of the transform, which for kIrfft are its result's.
absl::StatusOr<ir::Shape> lengths_of(ir::Fourier kind, Value x, const Ints& axes,
                                     const Ints& given) {
  ir::Shape lengths = given.empty() ? pick(x.shape(), axes) : ir::shape_of(given);
  if (given.empty() && kind == kIrfft) {
    TG_ASSIGN_OR_RETURN(const int64_t frequencies, detail::static_size(x.type(), axes.back()));
    if (frequencies == 1)
      return error("needs its length given, as `n` or `s`, for a single frequency");
    lengths.back() = 2 * (frequencies - 1);
  }
  for (const ir::Extent& length : lengths) {
    if (length.is_static()) TG_RETURN_IF_ERROR(ir::check_fourier_length(length.size()));
  }
  return lengths;
}

// Of the length, by which the result is divided.
double power_for(FftNorm norm, bool is_inverse) {
  if (norm == FftNorm::ortho) return 0.5;
  return (norm == FftNorm::backward) == is_inverse ? 1 : 0;
}

Tensor transform(std::string_view name, ir::Fourier kind, const Operand& input,
                 const FftnOptions& options, std::optional<int64_t> usual_count = std::nullopt) {
  return detail::apply(name, input, [&](Value x) -> Built {
    if (kind == kRfft && is_complex(x.dtype()))
      return error("needs real elements; tangram::fft takes complex ones");
    TG_ASSIGN_OR_RETURN(const Ints axes, axes_of(options, x, usual_count));
    if (axes.empty() && (kind == kRfft || kind == kIrfft)) return error("needs at least one axis");
    TG_ASSIGN_OR_RETURN(const ir::Shape lengths, lengths_of(kind, x, axes, options.s));
    const DType part = is_inexact(x.dtype()) ? accumulator_of(real_of(x.dtype())) : DType::f64;
    x = convert(x, kind == kRfft ? part : complex_of(part));
    for (size_t i = 0; i < axes.size(); ++i) {
      const bool is_halved = kind == kIrfft && i + 1 == axes.size();
      ir::Type taken = x.type();
      taken.shape[axes[i]] = is_halved ? ir::Extent(lengths[i].size() / 2 + 1) : lengths[i];
      TG_RETURN_IF_ERROR(detail::require_possible(taken));
      if (x.shape()[axes[i]].is_bounded())
        return error(
            "cannot transform axis {}, whose extent is bounded\nhelp: pad_to_match it first",
            axes[i]);
      x = pad_to(x, axes[i], taken.shape[axes[i]]);
    }
    TG_ASSIGN_OR_RETURN(const Value y, fourier(kind, x, axes, lengths));
    return normalized(y, lengths, power_for(options.norm, kind == kIfft || kind == kIrfft));
  });
}

FftnOptions of_one_axis(const FftOptions& options) {
  return {options.n ? Ints{*options.n} : Ints(), options.axis, options.norm};
}

Tensor shift(std::string_view name, const Operand& input, const Axes& axes, bool is_inverse) {
  return detail::apply(name, input, [&](Value x) -> Built {
    TG_ASSIGN_OR_RETURN(const Ints list, detail::resolve_axes(axes, x));
    for (int64_t axis : list) {
      TG_ASSIGN_OR_RETURN(const int64_t size, detail::static_size(x.type(), axis));
      const int64_t cut = is_inverse ? size / 2 : size - size / 2;
      if (size > 1)
        x = ir::concatenate({slice_axis(x, axis, cut, size), slice_axis(x, axis, 0, cut)}, axis);
    }
    return x;
  });
}

// `count` frequencies, of which those from `first_negative` on have wrapped around.
Tensor frequencies(std::string_view name, int64_t n, double d, int64_t count,
                   int64_t first_negative, Site site) {
  if (const absl::Status status = ir::check_fourier_length(n); !status.ok())
    detail::fail(error("{} {}", name, status.message()), site);
  const Tensor k = iota({count}, 0, DType::f64, site);
  return select(k < first_negative, k, k - n) * (1 / (static_cast<double>(n) * d));
}

}  // namespace

Tensor fft(const Operand& x, const FftOptions& options) {
  return transform("fft", kFft, x, of_one_axis(options));
}
Tensor ifft(const Operand& x, const FftOptions& options) {
  return transform("ifft", kIfft, x, of_one_axis(options));
}
Tensor rfft(const Operand& x, const FftOptions& options) {
  return transform("rfft", kRfft, x, of_one_axis(options));
}
Tensor irfft(const Operand& x, const FftOptions& options) {
  return transform("irfft", kIrfft, x, of_one_axis(options));
}

Tensor fft2(const Operand& x, const FftnOptions& options) {
  return transform("fft2", kFft, x, options, 2);
}
Tensor ifft2(const Operand& x, const FftnOptions& options) {
  return transform("ifft2", kIfft, x, options, 2);
}
Tensor rfft2(const Operand& x, const FftnOptions& options) {
  return transform("rfft2", kRfft, x, options, 2);
}
Tensor irfft2(const Operand& x, const FftnOptions& options) {
  return transform("irfft2", kIrfft, x, options, 2);
}
Tensor fftn(const Operand& x, const FftnOptions& options) {
  return transform("fftn", kFft, x, options);
}
Tensor ifftn(const Operand& x, const FftnOptions& options) {
  return transform("ifftn", kIfft, x, options);
}
Tensor rfftn(const Operand& x, const FftnOptions& options) {
  return transform("rfftn", kRfft, x, options);
}
Tensor irfftn(const Operand& x, const FftnOptions& options) {
  return transform("irfftn", kIrfft, x, options);
}

Tensor fftshift(const Operand& x, const Axes& axes) {
  return shift("fftshift", x, axes, /*is_inverse=*/false);
}
Tensor ifftshift(const Operand& x, const Axes& axes) {
  return shift("ifftshift", x, axes, /*is_inverse=*/true);
}

Tensor fftfreq(int64_t n, double d, Site site) {
  return frequencies("fftfreq", n, d, n, n - n / 2, site);
}
Tensor rfftfreq(int64_t n, double d, Site site) {
  return frequencies("rfftfreq", n, d, n / 2 + 1, n / 2 + 1, site);
}

}  // namespace tangram
