#ifndef TESTS_GPU_MOCK_DRIVER_GRID_H_
#define TESTS_GPU_MOCK_DRIVER_GRID_H_

#include <vector>

#include "tests/gpu/mock_driver/ptx.h"

namespace mock_driver {

// Runs a kernel. Each thread runs alone up to its next barrier or shuffle, and their order changes
// with each barrier, so that a missing one gives a wrong result. Throws for an access that is out
// of bounds or not aligned, and for a barrier or a shuffle that only some threads reach.
void run_grid(const Function& kernel, int blocks, int threads,
              const std::vector<uint64_t>& parameters);

}  // namespace mock_driver

#endif  // TESTS_GPU_MOCK_DRIVER_GRID_H_
