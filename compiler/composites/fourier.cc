#include "compiler/composites/fourier.h"

#include <cmath>
#include <ranges>

#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/scaling.h"

namespace tangram::ir {
namespace {

absl::StatusOr<Value> transform(std::string_view callee, Value x,
                                std::vector<Attribute> attributes) {
  TG_ASSIGN_OR_RETURN(const Values y, Builder::current().create_call(
                                          call_spec(callee, std::move(attributes)), {x}));
  return y[0];
}

absl::StatusOr<Value> dft(Value x, const Ints& axes, bool is_inverse) {
  for (int64_t axis : std::views::reverse(axes)) {
    TG_ASSIGN_OR_RETURN(
        x, transform(is_inverse ? kDftBackward : kDftForward, x, {{attr::axis, axis}}));
  }
  return x;
}

}  // namespace

absl::StatusOr<Value> fourier(Fourier kind, Value x, const Ints& axes, const Shape& lengths) {
  if (kind == Fourier::kFft || kind == Fourier::kIfft) return dft(x, axes, kind == Fourier::kIfft);
  const Ints others = first_of(axes, axes.size() - 1);
  if (kind == Fourier::kRfft) {
    TG_ASSIGN_OR_RETURN(x, transform(kDftRealToComplex, x, {{attr::axis, axes.back()}}));
    return dft(x, others, /*is_inverse=*/false);
  }
  TG_ASSIGN_OR_RETURN(x, dft(x, others, /*is_inverse=*/true));
  return transform(kDftComplexToReal, x,
                   {{attr::axis, axes.back()}, {attr::length, lengths.back().size()}});
}

absl::Status check_fourier_length(int64_t length) {
  // cuFFT counts in 32 bits.
  if (length >= 1 && length <= int64_t{1} << 30) return absl::OkStatus();
  return error("needs a length from 1 to 2^30, not {}", length);
}

Value normalized(Value x, const Shape& lengths, double power) {
  if (power == 0) return x;
  const Type scalar{real_of(x.dtype()), {}};
  double known = 1;
  Value named;
  for (const Extent& length : lengths) {
    if (length.is_static()) {
      known *= static_cast<double>(length.size());
    } else {
      const Value own = extent_value(length, DType::f64);
      named = named ? named * own : own;
    }
  }
  const Value scale = named ? convert(pow(named * known, -power), scalar.dtype)
                            : full(scalar, std::pow(known, -power));
  return rescaled(x, broadcast_in_dim(scale, x.shape(), {}));
}

}  // namespace tangram::ir
