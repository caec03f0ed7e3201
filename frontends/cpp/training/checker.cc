#include "frontends/cpp/training/checker.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "frontends/cpp/state.h"

namespace tangram::detail::training {
namespace {

const ir::Shape& extents_of(const Tensor& x, Site site) { return x.state(site).type.shape; }

const ir::Extent& extent_of(const Tensor& x, int64_t axis, Site site) {
  return extents_of(x, site)[axis < 0 ? axis + x.rank(site) : axis];
}

}  // namespace

std::string described(const Tensor& x, Site site) { return describe(x.state(site)); }

std::optional<int64_t> static_extent(const Tensor& x, int64_t axis, Site site) {
  const ir::Extent& extent = extent_of(x, axis, site);
  return extent.is_static() ? std::optional(extent.size()) : std::nullopt;
}

void Checker::refuse(std::string_view cause) const { fail(fmt::format("{} {}", who, cause), site); }

void Checker::at_least(int64_t least, std::string_view what, int64_t count) const {
  if (count < least)
    refuse(fmt::format("needs `{}` to be at least {}, not {}", what, least, count));
}

void Checker::positive(std::string_view what, double number) const {
  if (number > 0 && std::isfinite(number)) return;
  refuse(fmt::format("needs `{}` to be positive and finite, not {}", what, number));
}

void Checker::not_negative(std::string_view what, double number) const {
  if (number >= 0 && std::isfinite(number)) return;
  refuse(fmt::format("needs `{}` to be finite and at least 0, not {}", what, number));
}

void Checker::fraction(std::string_view what, double number, bool may_be_one) const {
  if (number >= 0 && (number < 1 || (may_be_one && number == 1))) return;
  refuse(fmt::format("needs `{}` to be in [0, 1{}, not {}", what, may_be_one ? ']' : ')', number));
}

void Checker::floats(std::string_view what, const Tensor& x) const {
  if (is_float(x.dtype(site))) return;
  refuse(fmt::format("needs real floats as `{}`, not {}", what, described(x, site)));
}

void Checker::bools(std::string_view what, const Tensor& x) const {
  if (x.dtype(site) == DType::boolean) return;
  refuse(fmt::format("needs bools as `{}`, not {}", what, described(x, site)));
}

void Checker::rank(std::string_view what, const Tensor& x, int64_t rank) const {
  if (x.rank(site) == rank) return;
  refuse(fmt::format("needs `{}` to have rank {}, but it is {}", what, rank, described(x, site)));
}

void Checker::least_rank(std::string_view what, const Tensor& x, int64_t rank) const {
  if (x.rank(site) >= rank) return;
  refuse(fmt::format("needs `{}` to have rank {} or more, but it is {}", what, rank,
                     described(x, site)));
}

void Checker::shape(std::string_view what, const Tensor& x, const Shape& shape) const {
  if (extents_of(x, site) == ir::shape_of(shape)) return;
  refuse(fmt::format("needs `{}` to have the shape {}, but it is {}", what, shape,
                     described(x, site)));
}

void Checker::extent(std::string_view what, const Tensor& x, int64_t axis, int64_t size) const {
  least_rank(what, x, axis < 0 ? -axis : axis + 1);
  if (extent_of(x, axis, site) == size) return;
  refuse(fmt::format("needs axis {} of `{}` to have size {}, but it is {}", axis, what, size,
                     described(x, site)));
}

void Checker::same_extent(std::string_view what, const Tensor& x, std::string_view other,
                          const Tensor& y, int64_t axis) const {
  if (extent_of(x, axis, site) == extent_of(y, axis, site)) return;
  refuse(fmt::format("needs `{}` and `{}` to agree on axis {}, but they are {} and {}", what, other,
                     axis, described(x, site), described(y, site)));
}

void Checker::same_shape(std::string_view what, const Tensor& x, std::string_view other,
                         const Tensor& y, int64_t dropped) const {
  const auto wanted = std::span(extents_of(y, site)).first(y.rank(site) - dropped);
  if (std::ranges::equal(extents_of(x, site), wanted)) return;
  refuse(fmt::format("needs `{}` to have the shape [{}], since `{}` is {}, but it is {}", what,
                     fmt::join(wanted, ", "), other, described(y, site), described(x, site)));
}

void Checker::broadcasts_to(std::string_view what, const Tensor& x, std::string_view other,
                            const Tensor& y) const {
  const auto fits = [](const ir::Extent& a, const ir::Extent& b) { return a == 1 || a == b; };
  if (x.rank(site) <= y.rank(site) &&
      std::ranges::equal(extents_of(x, site), std::span(extents_of(y, site)).last(x.rank(site)),
                         fits))
    return;
  refuse(fmt::format("cannot broadcast `{}`, which is {}, to {}, which are {}", what,
                     described(x, site), other, described(y, site)));
}

}  // namespace tangram::detail::training
