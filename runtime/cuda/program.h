// A function compiled for the GPU: one block of memory, which a library can hold as it is.

#ifndef RUNTIME_CUDA_PROGRAM_H_
#define RUNTIME_CUDA_PROGRAM_H_

#include <array>
#include <cstdint>

namespace tangram::runtime::cuda {

// A kernel's parameters fit in 4 kB.
inline constexpr int64_t kMaxParameters = 500;
// Kernels count on this much alignment of arguments and results.
inline constexpr int64_t kVectorBytes = 16;

// The numbers of a call's memories. The inputs and then the outputs follow these two.
inline constexpr int64_t kStatics = 0;    // The number and detail of a failed check, and constants.
inline constexpr int64_t kWorkspace = 1;  // Nothing in it lasts from one call to the next.
inline constexpr int64_t kFirstParameter = 2;
inline constexpr int64_t kFailureBytes = 2 * sizeof(int64_t);

// A scan counts its row, and whether an odd number of steps are done.
inline constexpr int64_t kCountersOfScan = 2;

// Each is followed by the words that its comment lists. An *address* is the number of a memory, an
// offset, and the bytes that it moves with each counter of the scans around it. A *body* is its
// length in words, and then commands.
enum class Command : int64_t {
  // Kernel, blocks, threads, a count, and so many memories. The kernel gets those, and then the
  // counters.
  kLaunch,
  kScan,    // Length, whether backwards, body.
  kWhile,   // The condition's address, the body that sets it, body.
  kSwitch,  // The index's address and its bytes, a count, and so many bodies.
  kMatmul,  // A Product, and three addresses.
  // These have a job, a count, and so many addresses: the scratch, the operands and the results.
  kFactor,      // A MatrixJob.
  kFft,         // An FftJob.
  kConvolve,    // A ConvolutionJob.
  kCollective,  // An mpi::Job.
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

// output[image, output, place…] sums input[image, channel, place · stride + tap · dilation −
// padding…] · kernel[output, channel, tap…] over the taps and the channels of the output's group.
// The cotangents of the input and of the kernel are sums of the same terms.
struct ConvolutionJob {
  // The result, and its operands: input and kernel; kernel and output; or input and output.
  enum class Result : int64_t { kOutput, kInput, kKernel };
  struct Axis {
    int64_t padding = 0;
    int64_t stride = 1;
    int64_t dilation = 1;
  };
  using Shape = std::array<int64_t, 5>;

  constexpr int64_t bytes_of(int64_t tensor) const {
    int64_t bytes = int64_t{4} << is_double;
    for (int64_t axis = 0; axis < rank; ++axis) bytes *= shapes[tensor][axis];
    return bytes;
  }
  // The scratch has room for a copy of each tensor that, as a row of a scan, may not be aligned.
  constexpr int64_t scratch_before(int64_t tensor) const {
    int64_t bytes = 0;
    for (int64_t i = 0; i < tensor; ++i)
      bytes += bytes_of(i) % kVectorBytes == 0 ? 0 : (bytes_of(i) / 256 + 1) * 256;
    return bytes;
  }

  Result result;
  int64_t is_double;
  int64_t groups;
  int64_t rank;                      // 4 or 5.
  std::array<Shape, 3> shapes = {};  // Of the operands and the result.
  std::array<Axis, 3> axes = {};
};

struct Program {
  int64_t inputs;
  int64_t outputs;
  int64_t kernels;  // They are called kernel0, kernel1, …
  int64_t workspace_bytes;
  int64_t static_bytes;
  int64_t has_checks;
  int64_t replayed_launches;  // In its CUDA graph; 0 if it has none.
  int64_t allows_tf32;

  // What follows this header:
  const int64_t* parameter_bytes() const { return reinterpret_cast<const int64_t*>(this + 1); }
  const int64_t* body() const { return parameter_bytes() + inputs + outputs; }
  const char* static_data() const { return reinterpret_cast<const char*>(body() + 1 + *body()); }
  const char* ptx() const { return static_data() + static_bytes; }
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_PROGRAM_H_
