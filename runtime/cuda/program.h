// A function compiled for the GPU: one block of memory, which a library can hold as it is.

#ifndef RUNTIME_CUDA_PROGRAM_H_
#define RUNTIME_CUDA_PROGRAM_H_

#include <cstdint>

namespace tangram::runtime::cuda {

// A kernel's parameters fit in 4 kB.
inline constexpr int64_t kMaxParameters = 500;
// Kernels count on this much alignment of arguments and results.
inline constexpr int64_t kVectorBytes = 16;

// Each is followed by the words that its comment lists. An *address* is the number of a memory (0
// for the workspace, then the inputs, then the outputs), an offset, and the bytes that it moves
// with each row of each scan around it. A *body* is its length in words, and then commands.
enum class Command : int64_t {
  // Kernel, blocks, threads, a count, and so many memories. The kernel gets those, and then the
  // rows.
  kLaunch,
  kScan,    // Length, whether backwards, body.
  kWhile,   // The condition's address, the body that sets it, body.
  kSwitch,  // The index's address and its bytes, a count, and so many bodies.
  kMatmul,  // A Product, and three addresses.
  // These have a job, a count, and so many addresses: the scratch, the operands and the results.
  kFactor,  // A MatrixJob.
  kFft,     // An FftJob.
};

// C = A · B, as cuBLAS takes it: column-major.
struct Matmul {
  struct Matrix {
    int64_t is_transposed;
    int64_t column_step;
    int64_t batch_step;
  };

  int64_t is_double;
  int64_t count;
  int64_t rows;
  int64_t columns;
  int64_t contraction;
  Matrix a;
  Matrix b;
  Matrix c;
};

struct Program {
  int64_t inputs;
  int64_t outputs;
  int64_t kernels;  // They are called kernel0, kernel1, …
  int64_t workspace_bytes;
  // The workspace starts with these: the number and the detail of a failed check, and constants.
  int64_t static_bytes;
  int64_t has_checks;
  int64_t is_replayable;  // Whether every call makes the same launches, and not too many.
  int64_t allows_tf32;

  // What follows this header:
  const int64_t* parameter_bytes() const { return reinterpret_cast<const int64_t*>(this + 1); }
  const int64_t* body() const { return parameter_bytes() + inputs + outputs; }
  const char* static_data() const { return reinterpret_cast<const char*>(body() + 1 + *body()); }
  const char* ptx() const { return static_data() + static_bytes; }
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_PROGRAM_H_
