#include "runtime/cpu/blas.h"

#include <cblas.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "runtime/cpu/lapack.h"
#include "runtime/cpu/thread_pool.h"

// They are not part of its interface, so a host's OpenBLAS may hide them.
extern "C" [[gnu::weak]] void* blas_memory_alloc(int position);
extern "C" [[gnu::weak]] void blas_memory_free(void* buffer);

namespace tangram::runtime {
namespace {

// OpenBLAS complains of many more buffers at once.
constexpr int64_t kMostReserved = 64;

std::atomic<int64_t> buffers_in_use;
std::atomic<int64_t> buffers_mapped;
constinit thread_local bool lacks_memory = false;

// Makes sure of `total` buffers, of which the caller is about to use `own`.
bool map_buffers(int64_t total, int64_t own) {
  const int64_t bytes = (total - buffers_mapped) * kBlasBufferBytes;
  if (bytes <= 0) return true;
  void* const trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, bytes);
  if (blas_memory_alloc && blas_memory_free) {
    std::array<void*, kMostReserved> buffers;
    const int64_t count = std::min(own, kMostReserved);
    std::generate_n(buffers.begin(), count, [] { return blas_memory_alloc(0); });
    std::for_each_n(buffers.begin(), count, blas_memory_free);
  }
  buffers_mapped = total;
  return true;
}

bool try_job(const MatrixJob& job, const void* const* operands, void* const* results,
             void* scratch) {
  const int64_t threads = std::min(busy_threads(job), thread_limit());
  const bool has_buffers = map_buffers(buffers_in_use += threads, threads);
  if (has_buffers) run_matrix_job(&job, operands, results, scratch);
  buffers_in_use -= threads;
  return has_buffers;
}

}  // namespace

void make_blas_serial() {
  if (openblas_get_num_threads() != 1) openblas_set_num_threads(1);
}

void run_with_blas_buffers(const MatrixJob* job, const void* const* operands, void* const* results,
                           void* scratch) {
  if (try_job(*job, operands, results, scratch)) return;
  MatrixJob alone = *job;
  alone.threads = 1;
  if (!try_job(alone, operands, results, scratch)) note_lack_of_memory();
}

void note_lack_of_memory() { lacks_memory = true; }

bool take_lack_of_memory() { return std::exchange(lacks_memory, false); }

}  // namespace tangram::runtime
