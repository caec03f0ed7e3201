// NVIDIA's driver, cuBLAS, cuSOLVER, cuFFT, cuDNN and NCCL, which are loaded when they are first
// called. A test holds these declarations against their headers.

#ifndef RUNTIME_CUDA_API_H_
#define RUNTIME_CUDA_API_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/cuda/outcome.h"

namespace tangram::runtime::cuda {

enum class Library : uint8_t { kDriver, kBlas, kSolver, kFft, kDnn, kNccl };

// The first failure since `start_afresh` stays, and calls after it do nothing.
void start_afresh();
Outcome outcome();
inline bool is_well() { return outcome() == Outcome::kOk; }
[[gnu::format(printf, 2, 3)]] void fail(Outcome outcome, const char* format, ...);

// Fails if an allocation has given null.
inline bool has_host_memory(const void* memory) {
  if (!memory) fail(Outcome::kNoMemory, "the host has too little free memory");
  return memory != nullptr;
}

void* find_symbol(Library library, const char* name);
void check_status(Library library, const char* name, int status);

template <typename... Parameters>
struct Function {
  void operator()(Parameters... arguments) const {
    if (is_well()) clean_up(arguments...);
  }
  // Even after a failure.
  void clean_up(Parameters... arguments) const {
    check_status(library, name, status_of(arguments...));
  }
  // For a question to which the library may say no.
  int status_of(Parameters... arguments) const {
    if (!address) address = find_symbol(library, name);
    return address ? reinterpret_cast<int (*)(Parameters...)>(address)(arguments...) : 0;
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
inline constexpr int kCanPrefetch = 89;
inline constexpr int kMemoryType = 2;
inline constexpr int kIsManaged = 8;
inline constexpr int kDeviceOrdinal = 9;
inline constexpr unsigned kDeviceMemory = 2;
inline constexpr unsigned kAttachGlobal = 1;
inline constexpr unsigned kNonBlocking = 1;
inline constexpr unsigned kWithoutTiming = 2;
inline constexpr int kCaptureThreadLocal = 1;
inline constexpr unsigned kSetDependencies = 1;
inline constexpr int kConditionalNode = 13;
inline constexpr int kIf = 0;
inline constexpr int kWhile = 1;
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
inline constexpr int kDnnOutOfMemory = 4004;
inline constexpr int kChannelsFirst = 0;
inline constexpr int kCrossCorrelation = 1;
inline constexpr int kDnnDefaultMath = 0;  // Which lets it use TF32.
inline constexpr int kDnnFmaMath = 3;
// For a convolution's output, input and kernel: a bit for each algorithm that only multiplies and
// adds. The others, Winograd's and those by FFT, round far more and spread a NaN.
inline constexpr std::array kPlainAlgorithms = {0b1111, 0b11, 0b1011};
// For f32 and f64.
inline constexpr std::array kDnnTypes = {0, 1};
inline constexpr std::array kComplexToComplex = {0x29, 0x69};
inline constexpr std::array kRealToComplex = {0x2a, 0x6a};
inline constexpr std::array kComplexToReal = {0x2c, 0x6c};
inline constexpr int kRanksSum = 0;
inline constexpr int kRanksMax = 2;
inline constexpr int kRanksMisuse = 5;
inline constexpr int kBytes = 0;
// For f32, f64, i32 and i64.
inline constexpr std::array kRanksTypes = {7, 8, 2, 4};
// Whether a matrix is transposed, or has a unit diagonal, is 0 or 1.

struct ConditionalNode {
  int type = kConditionalNode;
  std::array<int, 3> reserved = {};
  uint64_t handle;
  int kind;
  unsigned body_count = 1;
  Handle* bodies = nullptr;  // The driver sets it.
  Handle context;
  std::array<int64_t, 26> unused = {};
};

struct RankedAlgorithm {
  int algorithm;
  int status;
  float time;
  size_t memory;
  std::array<int, 5> unused;
};

struct RanksId {
  std::array<char, 128> bytes;
};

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
inline Function<Pointer, size_t, int, Handle> prefetch{kDriver, "cuMemPrefetchAsync"};
inline Function<Pointer, unsigned char, size_t, Handle> fill{kDriver, "cuMemsetD8Async"};
inline Function<Pointer, unsigned, size_t, Handle> fill_words{kDriver, "cuMemsetD32Async"};
inline Function<unsigned, int*, void**, Pointer> describe_pointer{kDriver,
                                                                  "cuPointerGetAttributes"};
inline Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                Handle, void**, void**>
    launch{kDriver, "cuLaunchKernel"};
inline Function<Handle, int> begin_capture{kDriver, "cuStreamBeginCapture_v2"};
inline Function<Handle, Handle, const Handle*, const void*, size_t, int> capture_into{
    kDriver, "cuStreamBeginCaptureToGraph"};
inline Function<Handle, int*, uint64_t*, Handle*, const Handle**, size_t*> describe_capture{
    kDriver, "cuStreamGetCaptureInfo_v2"};
inline Function<Handle, Handle*, size_t, unsigned> capture_after{
    kDriver, "cuStreamUpdateCaptureDependencies"};
inline Function<uint64_t*, Handle, Handle, unsigned, unsigned> create_condition{
    kDriver, "cuGraphConditionalHandleCreate"};
inline Function<Handle*, Handle, const Handle*, size_t, ConditionalNode*> add_node{
    kDriver, "cuGraphAddNode"};
inline Function<Handle, Handle*> end_capture{kDriver, "cuStreamEndCapture"};
inline Function<Handle*, Handle, unsigned long long> instantiate{kDriver,
                                                                 "cuGraphInstantiateWithFlags"};
inline Function<Handle, Handle> replay{kDriver, "cuGraphLaunch"};
inline Function<Handle> destroy_graph{kDriver, "cuGraphDestroy"};
inline Function<Handle> destroy_replay{kDriver, "cuGraphExecDestroy"};

inline Function<Handle*> create_blas{kBlas, "cublasCreate_v2"};
inline Function<Handle> destroy_blas{kBlas, "cublasDestroy_v2"};
inline Function<Handle, Pointer, size_t> set_blas_work{kBlas, "cublasSetWorkspace_v2"};
inline Function<Handle, Handle> set_blas_stream{kBlas, "cublasSetStream_v2"};
inline Function<Handle, int> set_math_mode{kBlas, "cublasSetMathMode"};
using Gemm = Function<Handle, int, int, int, int, int, const void*, Pointer, int, long long,
                      Pointer, int, long long, const void*, Pointer, int, long long, int>;
inline Gemm sgemm{kBlas, "cublasSgemmStridedBatched"};
inline Gemm dgemm{kBlas, "cublasDgemmStridedBatched"};

inline Function<int*> create_fft{kFft, "cufftCreate"};
inline Function<int, int> let_fft_allocate{kFft, "cufftSetAutoAllocation"};
inline Function<int, int, int*, int*, int, int, int*, int, int, int, int, size_t*> plan_fft{
    kFft, "cufftMakePlanMany"};
inline Function<int, Pointer> set_fft_work{kFft, "cufftSetWorkArea"};
inline Function<int, Handle> set_fft_stream{kFft, "cufftSetStream"};
inline Function<int> destroy_fft{kFft, "cufftDestroy"};
// For f32 and f64.
inline std::array<Function<int, Pointer, Pointer, int>, 2> fft = {
    {{kFft, "cufftExecC2C"}, {kFft, "cufftExecZ2Z"}}};
inline std::array<Function<int, Pointer, Pointer>, 2> fft_of_reals = {
    {{kFft, "cufftExecR2C"}, {kFft, "cufftExecD2Z"}}};
inline std::array<Function<int, Pointer, Pointer>, 2> fft_to_reals = {
    {{kFft, "cufftExecC2R"}, {kFft, "cufftExecZ2D"}}};

inline Function<Handle*> create_dnn{kDnn, "cudnnCreate"};
inline Function<Handle> destroy_dnn{kDnn, "cudnnDestroy"};
inline Function<Handle, Handle> set_dnn_stream{kDnn, "cudnnSetStream"};
inline Function<Handle*> create_tensor{kDnn, "cudnnCreateTensorDescriptor"};
inline Function<Handle, int, int, int, const int*> set_tensor{kDnn, "cudnnSetTensorNdDescriptorEx"};
inline Function<Handle> destroy_tensor{kDnn, "cudnnDestroyTensorDescriptor"};
inline Function<Handle*> create_filter{kDnn, "cudnnCreateFilterDescriptor"};
inline Function<Handle, int, int, int, const int*> set_filter{kDnn, "cudnnSetFilterNdDescriptor"};
inline Function<Handle> destroy_filter{kDnn, "cudnnDestroyFilterDescriptor"};
inline Function<Handle*> create_window{kDnn, "cudnnCreateConvolutionDescriptor"};
inline Function<Handle, int, const int*, const int*, const int*, int, int> set_window{
    kDnn, "cudnnSetConvolutionNdDescriptor"};
inline Function<Handle, int> set_groups{kDnn, "cudnnSetConvolutionGroupCount"};
inline Function<Handle, int> set_dnn_math{kDnn, "cudnnSetConvolutionMathType"};
inline Function<Handle> destroy_window{kDnn, "cudnnDestroyConvolutionDescriptor"};
// For a convolution's output, input and kernel. Each takes two operands, the window and the result.
inline std::array<Function<Handle, Handle, Handle, Handle, Handle, int, int*, RankedAlgorithm*>, 3>
    rank_algorithms = {{{kDnn, "cudnnGetConvolutionForwardAlgorithm_v7"},
                        {kDnn, "cudnnGetConvolutionBackwardDataAlgorithm_v7"},
                        {kDnn, "cudnnGetConvolutionBackwardFilterAlgorithm_v7"}}};
inline std::array<Function<Handle, Handle, Handle, Handle, Handle, int, size_t*>, 3> convolve_work =
    {{{kDnn, "cudnnGetConvolutionForwardWorkspaceSize"},
      {kDnn, "cudnnGetConvolutionBackwardDataWorkspaceSize"},
      {kDnn, "cudnnGetConvolutionBackwardFilterWorkspaceSize"}}};
inline std::array<Function<Handle, const void*, Handle, Pointer, Handle, Pointer, Handle, int,
                           Pointer, size_t, const void*, Handle, Pointer>,
                  3>
    convolve = {{{kDnn, "cudnnConvolutionForward"},
                 {kDnn, "cudnnConvolutionBackwardData"},
                 {kDnn, "cudnnConvolutionBackwardFilter"}}};

inline Function<RanksId*> make_ranks_id{kNccl, "ncclGetUniqueId"};
inline Function<Handle*, int, RanksId, int> join_ranks{kNccl, "ncclCommInitRank"};
inline Function<Handle> leave_ranks{kNccl, "ncclCommDestroy"};
// After the count come the type, and the reduction or the root.
using Combining = Function<Pointer, Pointer, size_t, int, int, Handle, Handle>;
inline Combining all_reduce{kNccl, "ncclAllReduce"};
inline Combining reduce_scatter{kNccl, "ncclReduceScatter"};
inline Combining broadcast{kNccl, "ncclBroadcast"};
inline Function<Pointer, Pointer, size_t, int, Handle, Handle> all_gather{kNccl, "ncclAllGather"};
inline Function<Pointer, size_t, int, int, Handle, Handle> send{kNccl, "ncclSend"};
inline Function<Pointer, size_t, int, int, Handle, Handle> receive{kNccl, "ncclRecv"};
inline Function<> start_group{kNccl, "ncclGroupStart"};
inline Function<> end_group{kNccl, "ncclGroupEnd"};

inline Function<Handle*> create_solver{kSolver, "cusolverDnCreate"};
inline Function<Handle> destroy_solver{kSolver, "cusolverDnDestroy"};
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
