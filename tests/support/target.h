#ifndef TESTS_SUPPORT_TARGET_H_
#define TESTS_SUPPORT_TARGET_H_

#include <cstdlib>

// Whether the tests hold the GPU's code, rather than the CPU's, against the reference evaluator.
inline bool is_testing_gpu() { return std::getenv("TANGRAM_TEST_GPU") != nullptr; }

#endif  // TESTS_SUPPORT_TARGET_H_
