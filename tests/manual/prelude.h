// What the manual's snippets and their hidden checks take for granted.

#ifndef TESTS_MANUAL_PRELUDE_H_
#define TESTS_MANUAL_PRELUDE_H_

#include <tangram/tangram.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numbers>
#include <sstream>

namespace tg = tangram;

#define CHECK(...)    \
  if (!(__VA_ARGS__)) \
  std::cerr << __FILE__ << ':' << __LINE__ << ": " #__VA_ARGS__ "\n", std::abort()

inline bool near(const tg::Tensor& all, double value) {
  return tg::max(tg::abs(all - value)).item() < 1e-6;
}

namespace mlp {

struct Mlp {
  tg::Tensor w1, w2;
};
TANGRAM_FIELDS(Mlp, w1, w2);

inline tg::Tensor loss(const Mlp& net, const tg::Tensor& x, const tg::Tensor& y) {
  return tg::mean(tg::square(tg::matmul(tg::tanh(tg::matmul(x, net.w1)), net.w2) - y));
}

inline const Mlp net{tg::ones({2, 3}), tg::ones({3})};
inline const tg::Tensor x = tg::eye(2), y = tg::zeros({2});

}  // namespace mlp

#endif  // TESTS_MANUAL_PRELUDE_H_
