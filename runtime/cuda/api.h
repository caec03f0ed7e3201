// NVIDIA's driver, cuBLAS, cuSOLVER and cuFFT, which are loaded when they are first called. A test
// holds these declarations against their headers.

#ifndef RUNTIME_CUDA_API_H_
#define RUNTIME_CUDA_API_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/cuda/outcome.h"

namespace tangram::runtime::cuda {

enum class Library : uint8_t { kDriver, kBlas, kSolver, kFft };

// The first failure since `start_afresh` stays, and calls after it do nothing.
void start_afresh();
Outcome outcome();
inline bool is_well() { return outcome() == Outcome::kOk; }
[[gnu::format(printf, 2, 3)]] void fail(Outcome outcome, const char* format, ...);

void* find_symbol(Library library, const char* name);
void check_status(Library library, const char* name, int status);

template <typename... Parameters>
struct Function {
  void operator()(Parameters... arguments) const {
    if (is_well()) clean_up(arguments...);
  }
  // Even after a failure.
  void clean_up(Parameters... arguments) const {
    if (!address) address = find_symbol(library, name);
    if (address)
      check_status(library, name, reinterpret_cast<int (*)(Parameters...)>(address)(arguments...));
  }

  Library library;
  const char* name;
  mutable void* address = nullptr;
};

// For f32, f64, c64 and c128.
template <typename... Parameters>
using Functions = std::array<Function<Parameters...>, 4>;

using Handle = void*;
using Pointer = uint64_t;  // To memory of the device.

namespace api {

inline constexpr int kOutOfMemory = 2;
inline constexpr int kNoDevice = 100;
inline constexpr int kComputeMajor = 75;
inline constexpr int kComputeMinor = 76;
inline constexpr int kMemoryType = 2;
inline constexpr int kIsManaged = 8;
inline constexpr int kDeviceOrdinal = 9;
inline constexpr unsigned kDeviceMemory = 2;
inline constexpr unsigned kAttachGlobal = 1;
inline constexpr unsigned kNonBlocking = 1;
inline constexpr unsigned kWithoutTiming = 2;
inline constexpr int kCaptureThreadLocal = 1;
inline constexpr int kBlasOutOfMemory = 3;
inline constexpr int kSolverOutOfMemory = 2;
inline constexpr int kDefaultMath = 0;
inline constexpr int kTf32Math = 3;
inline constexpr int kLower = 0;
inline constexpr int kUpper = 1;
inline constexpr int kLeft = 0;
inline constexpr int kWithVectors = 1;
inline constexpr int kFftOutOfMemory = 2;
inline constexpr int kFftForward = -1;
inline constexpr int kFftInverse = 1;
// For f32 and f64.
inline constexpr std::array kComplexToComplex = {0x29, 0x69};
inline constexpr std::array kRealToComplex = {0x2a, 0x6a};
inline constexpr std::array kComplexToReal = {0x2c, 0x6c};
// Whether a matrix is transposed, or has a unit diagonal, is 0 or 1.

using enum Library;

inline Function<unsigned> init{kDriver, "cuInit"};
inline Function<int, const char**> error_string{kDriver, "cuGetErrorString"};
inline Function<int*> driver_version{kDriver, "cuDriverGetVersion"};
inline Function<int*, int> get_device{kDriver, "cuDeviceGet"};
inline Function<int*, int, int> get_attribute{kDriver, "cuDeviceGetAttribute"};
inline Function<Handle*, int> retain_context{kDriver, "cuDevicePrimaryCtxRetain"};
inline Function<Handle> push_context{kDriver, "cuCtxPushCurrent_v2"};
inline Function<Handle*> pop_context{kDriver, "cuCtxPopCurrent_v2"};
inline Function<Handle*, unsigned> create_stream{kDriver, "cuStreamCreate"};
inline Function<Handle*, unsigned> create_event{kDriver, "cuEventCreate"};
inline Function<Handle, Handle> record_event{kDriver, "cuEventRecord"};
inline Function<Handle, Handle, unsigned> await_event{kDriver, "cuStreamWaitEvent"};
inline Function<Handle> synchronize{kDriver, "cuStreamSynchronize"};
inline Function<Handle*, const void*> load_module{kDriver, "cuModuleLoadData"};
inline Function<Handle> unload_module{kDriver, "cuModuleUnload"};
inline Function<Handle*, Handle, const char*> get_kernel{kDriver, "cuModuleGetFunction"};
inline Function<Pointer*, size_t> allocate{kDriver, "cuMemAlloc_v2"};
inline Function<Pointer*, size_t, unsigned> allocate_managed{kDriver, "cuMemAllocManaged"};
inline Function<size_t*, size_t*> free_memory{kDriver, "cuMemGetInfo_v2"};
inline Function<Pointer> release{kDriver, "cuMemFree_v2"};
inline Function<Pointer, Pointer, size_t, Handle> copy{kDriver, "cuMemcpyAsync"};
inline Function<Pointer, unsigned char, size_t, Handle> fill{kDriver, "cuMemsetD8Async"};
inline Function<unsigned, int*, void**, Pointer> describe_pointer{kDriver,
                                                                  "cuPointerGetAttributes"};
inline Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                Handle, void**, void**>
    launch{kDriver, "cuLaunchKernel"};
inline Function<Handle, int> begin_capture{kDriver, "cuStreamBeginCapture_v2"};
inline Function<Handle, Handle*> end_capture{kDriver, "cuStreamEndCapture"};
inline Function<Handle*, Handle, unsigned long long> instantiate{kDriver,
                                                                 "cuGraphInstantiateWithFlags"};
inline Function<Handle, Handle> replay{kDriver, "cuGraphLaunch"};
inline Function<Handle> destroy_graph{kDriver, "cuGraphDestroy"};
inline Function<Handle> destroy_replay{kDriver, "cuGraphExecDestroy"};

inline Function<Handle*> create_blas{kBlas, "cublasCreate_v2"};
inline Function<Handle, Handle> set_blas_stream{kBlas, "cublasSetStream_v2"};
inline Function<Handle, int> set_math_mode{kBlas, "cublasSetMathMode"};
using Gemm = Function<Handle, int, int, int, int, int, const void*, Pointer, int, long long,
                      Pointer, int, long long, const void*, Pointer, int, long long, int>;
inline Gemm sgemm{kBlas, "cublasSgemmStridedBatched"};
inline Gemm dgemm{kBlas, "cublasDgemmStridedBatched"};

inline Function<int*, int, int*, int*, int, int, int*, int, int, int, int> plan_fft{
    kFft, "cufftPlanMany"};
inline Function<int, Handle> set_fft_stream{kFft, "cufftSetStream"};
inline Function<int> destroy_fft{kFft, "cufftDestroy"};
// For f32 and f64.
inline std::array<Function<int, Pointer, Pointer, int>, 2> fft = {
    {{kFft, "cufftExecC2C"}, {kFft, "cufftExecZ2Z"}}};
inline std::array<Function<int, Pointer, Pointer>, 2> fft_of_reals = {
    {{kFft, "cufftExecR2C"}, {kFft, "cufftExecD2Z"}}};
inline std::array<Function<int, Pointer, Pointer>, 2> fft_to_reals = {
    {{kFft, "cufftExecC2R"}, {kFft, "cufftExecZ2D"}}};

inline Function<Handle*> create_solver{kSolver, "cusolverDnCreate"};
inline Function<Handle, Handle> set_solver_stream{kSolver, "cusolverDnSetStream"};

#define TANGRAM_FOUR(library, prefix, real, complex, suffix)                \
  {                                                                         \
    {                                                                       \
      {library, prefix "S" real suffix}, {library, prefix "D" real suffix}, \
          {library, prefix "C" complex suffix}, {                           \
        library, prefix "Z" complex suffix                                  \
      }                                                                     \
    }                                                                       \
  }
#define TANGRAM_SOLVER(real, complex) TANGRAM_FOUR(kSolver, "cusolverDn", real, complex, "")
#define TANGRAM_WORK(real, complex) \
  TANGRAM_FOUR(kSolver, "cusolverDn", real, complex, "_bufferSize")

inline Functions<Handle, int, int, int, int, int, int, const void*, Pointer, int, Pointer, int>
    trsm = TANGRAM_FOUR(kBlas, "cublas", "trsm", "trsm", "_v2");
inline Functions<Handle, int, int, Pointer, int, int*> potrf_work = TANGRAM_WORK("potrf", "potrf");
inline Functions<Handle, int, int, Pointer, int, Pointer, int, Pointer> potrf =
    TANGRAM_SOLVER("potrf", "potrf");
inline Functions<Handle, int, int, Pointer, int, int*> getrf_work = TANGRAM_WORK("getrf", "getrf");
inline Functions<Handle, int, int, Pointer, int, Pointer, Pointer, Pointer> getrf =
    TANGRAM_SOLVER("getrf", "getrf");
inline Functions<Handle, int, int, Pointer, int, int*> geqrf_work = TANGRAM_WORK("geqrf", "geqrf");
inline Functions<Handle, int, int, Pointer, int, Pointer, Pointer, int, Pointer> geqrf =
    TANGRAM_SOLVER("geqrf", "geqrf");
inline Functions<Handle, int, int, int, Pointer, int, Pointer, int*> orgqr_work =
    TANGRAM_WORK("orgqr", "ungqr");
inline Functions<Handle, int, int, int, Pointer, int, Pointer, Pointer, int, Pointer> orgqr =
    TANGRAM_SOLVER("orgqr", "ungqr");
inline Functions<Handle, int, int, int, Pointer, int, Pointer, int*> syevd_work =
    TANGRAM_WORK("syevd", "heevd");
inline Functions<Handle, int, int, int, Pointer, int, Pointer, Pointer, int, Pointer> syevd =
    TANGRAM_SOLVER("syevd", "heevd");
inline Functions<Handle, int, int, int*> gesvd_work = TANGRAM_WORK("gesvd", "gesvd");
inline Functions<Handle, signed char, signed char, int, int, Pointer, int, Pointer, Pointer, int,
                 Pointer, int, Pointer, int, Pointer, Pointer>
    gesvd = TANGRAM_SOLVER("gesvd", "gesvd");

#undef TANGRAM_WORK
#undef TANGRAM_SOLVER
#undef TANGRAM_FOUR

}  // namespace api
}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_API_H_
