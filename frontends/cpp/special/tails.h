// What the incomplete gamma and beta functions share. Each finds the logarithm of one tail of its
// distribution, accurately enough that the other follows: near an end of the support by a power
// series, and elsewhere by a quadrature, whose cost does not grow with the parameters.

#ifndef FRONTENDS_CPP_SPECIAL_TAILS_H_
#define FRONTENDS_CPP_SPECIAL_TAILS_H_

#include <cstdint>
#include <functional>

#include "frontends/cpp/special/elementwise.h"

namespace tangram::special {

// The probability on one side of x.
struct Tail {
  Tensor is_lower;
  Tensor log_value;
  Tensors slopes;  // Of `log_value`, in each parameter.
  Tensor log_density;
  Tensor hazard;  // The density over the probability.
};

Tail choose(const Tensor& condition, const Tail& on_true, const Tail& on_false);

enum class Side : std::uint8_t { lower, upper };
enum class Scale : std::uint8_t { linear, log };

// It takes the parameters and then x.
using Distribution = Tail (*)(const Tensors& arguments);

// The probability on the wanted side, and its partial derivatives.
Tensor probability(const Tail& tail, const Tensor& wants_lower, Scale scale);
Tensors probability_slopes(const Tail& tail, const Tensor& wants_lower, Scale scale);
// The one, with the other as its rule.
Tensor cumulative(Distribution distribution, Side side, Scale scale, const Tensors& arguments);

// a·∫₀¹ uᵃ⁻¹·(1 − p·u)^(b − 1) du − 1, where q = b·p ≤ 1. With p = 0, the power is exp(−q·u).
struct EndSeries {
  EndSeries(const Tensor& a, const Tensor& p, const Tensor& q, int terms);

  Tensor value;
  Tensor by_a;
  Tensor by_b;
};

// The distribution on a half line whose density is exp(−rate·s − curve(s)). The curve is convex,
// and is ½·curvature·s² near 0. The half line is the one with the sign of `rate`.
class HalfLine {
 public:
  // `curve` takes and gives tensors with an axis for the nodes.
  HalfLine(const Tensor& rate, const Tensor& curvature,
           const std::function<Tensor(const Tensor&)>& curve);

  const Tensor& nodes() const { return nodes_; }
  Tensor integral() const { return length_ * total_; }
  // Of a function of nodes().
  Tensor mean(const Tensor& values) const { return sum(values * masses_, -1) / total_; }

 private:
  Tensor length_;
  Tensor nodes_;
  Tensor masses_;
  Tensor total_;
};

}  // namespace tangram::special

#endif  // FRONTENDS_CPP_SPECIAL_TAILS_H_
