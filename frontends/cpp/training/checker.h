// Refuses bad arguments at the user's line, in the name of a layer, a loss or an optimizer.

#ifndef FRONTENDS_CPP_TRAINING_CHECKER_H_
#define FRONTENDS_CPP_TRAINING_CHECKER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tangram/ops.h"

namespace tangram::detail::training {

// "net.weight f32[3, 4]", or the type alone.
std::string described(const Tensor& x, Site site);

// Each `what` is the name of an argument or a member. None of these needs static extents.
struct Checker {
  std::string_view who;
  Site site;

  // `cause` reads on from the name.
  [[noreturn]] void refuse(std::string_view cause) const;

  void at_least(int64_t least, std::string_view what, int64_t count) const;
  // These three refuse infinities and NaN too.
  void positive(std::string_view what, double number) const;
  void not_negative(std::string_view what, double number) const;
  void fraction(std::string_view what, double number, bool may_be_one) const;

  void floats(std::string_view what, const Tensor& x) const;
  void bools(std::string_view what, const Tensor& x) const;
  void rank(std::string_view what, const Tensor& x, int64_t rank) const;
  void least_rank(std::string_view what, const Tensor& x, int64_t rank) const;
  void shape(std::string_view what, const Tensor& x, const Shape& shape) const;
  // A negative axis counts from the last.
  void extent(std::string_view what, const Tensor& x, int64_t axis, int64_t size) const;
  void same_extent(std::string_view what, const Tensor& x, std::string_view other, const Tensor& y,
                   int64_t axis) const;
  // `x` has the shape of `y`, without the last `dropped` axes of that.
  void same_shape(std::string_view what, const Tensor& x, std::string_view other, const Tensor& y,
                  int64_t dropped = 0) const;
  void broadcasts_to(std::string_view what, const Tensor& x, std::string_view other,
                     const Tensor& y) const;
};

std::optional<int64_t> static_extent(const Tensor& x, int64_t axis, Site site);

}  // namespace tangram::detail::training

#endif  // FRONTENDS_CPP_TRAINING_CHECKER_H_
