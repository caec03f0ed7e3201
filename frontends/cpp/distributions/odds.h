#ifndef FRONTENDS_CPP_DISTRIBUTIONS_ODDS_H_
#define FRONTENDS_CPP_DISTRIBUTIONS_ODDS_H_

#include "tangram/ops.h"
#include "tangram/special.h"

namespace tangram::detail::probability {

// A number from 0 up with its logarithm, which is still right where the number underflows.
struct Amount {
  static Amount of(const Tensor& value) { return {value, tangram::log(value)}; }
  static Amount of_log(const Tensor& log) { return {exp(log), log}; }

  Tensor value, log;
};

inline Amount either(const Tensor& condition, const Amount& on_true, const Amount& on_false) {
  return {select(condition, on_true.value, on_false.value),
          select(condition, on_true.log, on_false.log)};
}

// A probability and its complement: 1 − p would lose a small q.
struct Odds {
  static Odds of_probability(const Tensor& p) { return {Amount::of(p), {1 - p, log1p(-p)}}; }
  static Odds of_logit(const Tensor& logit) {
    return {{special::expit(logit), special::log_expit(logit)},
            {special::expit(-logit), special::log_expit(-logit)}};
  }
  // Of `a` to `b`.
  static Odds of_ratio(const Tensor& a, const Tensor& b) {
    const Tensor is_rare = a < b;
    const Tensor share = select(is_rare, a, b) / (a + b);
    const Odds rare = of_probability(share);
    return {either(is_rare, rare.p, rare.q), either(is_rare, rare.q, rare.p)};
  }

  Amount p, q;
};

}  // namespace tangram::detail::probability

#endif  // FRONTENDS_CPP_DISTRIBUTIONS_ODDS_H_
