#ifndef RUNTIME_CPU_SORT_H_
#define RUNTIME_CPU_SORT_H_

#include <cstdint>

namespace tangram::runtime {

// The positions of the `count` least i64 keys of each row, in order of key and then of position.
struct SortJob {
  int64_t rows;
  int64_t length;
  int64_t count;
  int64_t blocks;  // Of rows. With only one, the threads share each row instead.
  int64_t threads;
};

int64_t scratch_bytes(const SortJob& job);

extern "C" void tangram_argsort(const SortJob* job, const void* const* operands,
                                void* const* results, void* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_SORT_H_
