#ifndef TANGRAM_QUANTIZE_H_
#define TANGRAM_QUANTIZE_H_

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "tangram/indexing.h"
#include "tangram/ops.h"

namespace tangram {

struct QuantizeOptions {
  DType dtype = DType::i8;  // i8, u8, i16 or u16.
  // Scalars or, with an `axis`, one for each of its indices. Without a scale, both are chosen so
  // that the tensor's finite values and 0 fit.
  std::optional<Operand> scale = std::nullopt;
  std::optional<Operand> zero_point = std::nullopt;  // By default 0.
  std::optional<std::int64_t> axis = std::nullopt;
};

// Integers that stand for (values - zero_point) · scale. Any op takes one in place of that tensor,
// and it is a structure (see fields.h) of those three.
class Quantized {
 public:
  Quantized() = default;
  // From integers that have been quantized already. Their type stands for `options.dtype`.
  Quantized(const Tensor& values, const QuantizeOptions& options, Site site = Site::current());

  const Tensor& values() const { return values_; }
  // These two have the values' axes, and broadcast against them. The scale is f32 or f64, and the
  // zero point i32.
  const Tensor& scale() const { return scale_; }
  const Tensor& zero_point() const { return zero_point_; }

  // Of the tensor that it stands for.
  DType dtype() const { return dtype_; }
  Shape shape(Site site = Site::current()) const { return values_.shape(site); }
  Tensor operator[](const Subscripts& subscripts) const {
    return dequantize(*this, subscripts.site)[subscripts];
  }
  operator Tensor() const { return dequantize(*this, Site()); }

  // For the library.
  friend Quantized quantize(const Operand& x, const QuantizeOptions& options);
  friend Tensor dequantize(const Quantized& x, Site site);
  template <typename Self, typename Visit>
    requires std::same_as<std::remove_const_t<Self>, Quantized>
  friend void tangram_visit_fields(Self& self, Visit visit) {
    visit("values", self.values_);
    visit("scale", self.scale_);
    visit("zero_point", self.zero_point_);
    visit("dtype", self.dtype_);
  }

 private:
  struct Rounding {
    Tensor before, after;
  };

  Tensor values_, scale_, zero_point_;
  DType dtype_ = DType::f32;
  // Integers have no derivative, so the values before rounding carry it while their trace lasts.
  std::optional<Rounding> rounding_;
};

// clamp(round(x / scale) + zero_point). Derivatives pass straight through the rounding, and are 0
// where the clamp acts.
Quantized quantize(const Operand& x, const QuantizeOptions& options = {});
Tensor dequantize(const Quantized& x, Site site = Site::current());

}  // namespace tangram

#endif  // TANGRAM_QUANTIZE_H_
