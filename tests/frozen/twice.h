#ifndef TESTS_FROZEN_TWICE_H_
#define TESTS_FROZEN_TWICE_H_

#include <tangram/custom_call.h>

// The outside function that a frozen graph calls.
inline void twice(const tangram::Frame& frame) {
  const std::span<const double> x = frame.input<double>(0);
  for (size_t i = 0; i < x.size(); ++i) frame.output<double>(0)[i] = 2 * x[i];
}

#endif  // TESTS_FROZEN_TWICE_H_
