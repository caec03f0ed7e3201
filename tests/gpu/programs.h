// Derivatives through the parts of Tangram that the benchmarks do not reach. A test holds the GPU's
// results against the CPU's, and `./dev bundle` takes the same programs to a card.

#ifndef TESTS_GPU_PROGRAMS_H_
#define TESTS_GPU_PROGRAMS_H_

#include <tangram/tensor.h>

#include <functional>
#include <string>
#include <vector>

struct Program {
  std::string name;
  std::function<tangram::Tensor(const tangram::Tensor&)> function;
  tangram::Tensor input;
  bool is_too_large_for_mock = false;
};

std::vector<Program> all_programs();

#endif  // TESTS_GPU_PROGRAMS_H_
