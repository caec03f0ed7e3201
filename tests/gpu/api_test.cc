// Our declarations of NVIDIA's functions and constants, against NVIDIA's headers.

#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <gtest/gtest.h>
#include <nccl.h>

#include <cstddef>
#include <type_traits>

#include "runtime/cuda/api.h"

namespace tangram::runtime::cuda::api {
namespace {

// Whether the one is passed as the other is.
template <typename Ours, typename Theirs>
constexpr bool is_alike() {
  using Target = std::remove_pointer_t<Ours>;
  if constexpr (std::is_pointer_v<Ours> && !std::is_void_v<Target>) {
    return std::is_pointer_v<Theirs> && is_alike<Target, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_pointer_v<Ours>) {
    return std::is_pointer_v<Theirs>;
  } else {
    return sizeof(Ours) == sizeof(Theirs) && !std::is_floating_point_v<Theirs> &&
           (!std::is_pointer_v<Theirs> || std::is_same_v<Ours, Pointer>);
  }
}

template <typename... Ours, typename Status, typename... Theirs>
void expect_alike(const Function<Ours...>& ours, const char* name, Status (**)(Theirs...)) {
  EXPECT_STREQ(ours.name, name);
  EXPECT_TRUE((is_alike<int, Status>() && ... && is_alike<Ours, Theirs>())) << name;
}

// The headers give many names a version, by a macro.
#define QUOTED(name) #name
#define EXPECT_IS(ours, theirs) \
  expect_alike(ours, QUOTED(theirs), static_cast<decltype(&(theirs))*>(nullptr))
#define EXPECT_ARE(ours, prefix, real, complex) \
  EXPECT_IS((ours)[0], prefix##S##real);        \
  EXPECT_IS((ours)[1], prefix##D##real);        \
  EXPECT_IS((ours)[2], prefix##C##complex);     \
  EXPECT_IS((ours)[3], prefix##Z##complex)
#define EXPECT_SOLVERS(real, complex)          \
  EXPECT_ARE(real, cusolverDn, real, complex); \
  EXPECT_ARE(real##_work, cusolverDn, real##_bufferSize, complex##_bufferSize)

TEST(Declarations, OfTheDriver) {
  EXPECT_IS(init, cuInit);
  EXPECT_IS(error_string, cuGetErrorString);
  EXPECT_IS(get_device, cuDeviceGet);
  EXPECT_IS(get_attribute, cuDeviceGetAttribute);
  EXPECT_IS(retain_context, cuDevicePrimaryCtxRetain);
  EXPECT_IS(push_context, cuCtxPushCurrent);
  EXPECT_IS(pop_context, cuCtxPopCurrent);
  EXPECT_IS(create_stream, cuStreamCreate);
  EXPECT_IS(create_event, cuEventCreate);
  EXPECT_IS(record_event, cuEventRecord);
  EXPECT_IS(await_event, cuStreamWaitEvent);
  EXPECT_IS(driver_version, cuDriverGetVersion);
  EXPECT_IS(synchronize, cuStreamSynchronize);
  EXPECT_IS(load_module, cuModuleLoadData);
  EXPECT_IS(unload_module, cuModuleUnload);
  EXPECT_IS(get_kernel, cuModuleGetFunction);
  EXPECT_IS(allocate, cuMemAlloc);
  EXPECT_IS(allocate_managed, cuMemAllocManaged);
  EXPECT_IS(free_memory, cuMemGetInfo);
  EXPECT_IS(release, cuMemFree);
  EXPECT_IS(copy, cuMemcpyAsync);
  EXPECT_IS(prefetch, cuMemPrefetchAsync);
  EXPECT_IS(fill, cuMemsetD8Async);
  EXPECT_IS(describe_pointer, cuPointerGetAttributes);
  EXPECT_IS(launch, cuLaunchKernel);
  EXPECT_IS(begin_capture, cuStreamBeginCapture);
  EXPECT_IS(capture_into, cuStreamBeginCaptureToGraph);
  EXPECT_IS(describe_capture, cuStreamGetCaptureInfo);
  EXPECT_IS(capture_after, cuStreamUpdateCaptureDependencies);
  EXPECT_IS(create_condition, cuGraphConditionalHandleCreate);
  EXPECT_IS(add_node, cuGraphAddNode);
  EXPECT_IS(end_capture, cuStreamEndCapture);
  EXPECT_IS(instantiate, cuGraphInstantiateWithFlags);
  EXPECT_IS(replay, cuGraphLaunch);
  EXPECT_IS(destroy_graph, cuGraphDestroy);
  EXPECT_IS(destroy_replay, cuGraphExecDestroy);
}

TEST(Declarations, OfTheLibraries) {
  EXPECT_IS(create_blas, cublasCreate);
  EXPECT_IS(destroy_blas, cublasDestroy);
  EXPECT_IS(set_blas_work, cublasSetWorkspace);
  EXPECT_IS(set_blas_stream, cublasSetStream);
  EXPECT_IS(set_math_mode, cublasSetMathMode);
  EXPECT_IS(sgemm, cublasSgemmStridedBatched);
  EXPECT_IS(dgemm, cublasDgemmStridedBatched);
  EXPECT_ARE(trsm, cublas, trsm, trsm);
  EXPECT_IS(create_fft, cufftCreate);
  EXPECT_IS(let_fft_allocate, cufftSetAutoAllocation);
  EXPECT_IS(plan_fft, cufftMakePlanMany);
  EXPECT_IS(set_fft_work, cufftSetWorkArea);
  EXPECT_IS(set_fft_stream, cufftSetStream);
  EXPECT_IS(destroy_fft, cufftDestroy);
  EXPECT_IS(fft[0], cufftExecC2C);
  EXPECT_IS(fft[1], cufftExecZ2Z);
  EXPECT_IS(fft_of_reals[0], cufftExecR2C);
  EXPECT_IS(fft_of_reals[1], cufftExecD2Z);
  EXPECT_IS(fft_to_reals[0], cufftExecC2R);
  EXPECT_IS(fft_to_reals[1], cufftExecZ2D);
  EXPECT_IS(create_solver, cusolverDnCreate);
  EXPECT_IS(destroy_solver, cusolverDnDestroy);
  EXPECT_IS(set_solver_stream, cusolverDnSetStream);
  EXPECT_SOLVERS(potrf, potrf);
  EXPECT_SOLVERS(getrf, getrf);
  EXPECT_SOLVERS(geqrf, geqrf);
  EXPECT_SOLVERS(orgqr, ungqr);
  EXPECT_SOLVERS(syevd, heevd);
  EXPECT_SOLVERS(gesvd, gesvd);
}

TEST(Declarations, OfCudnn) {
  EXPECT_IS(create_dnn, cudnnCreate);
  EXPECT_IS(destroy_dnn, cudnnDestroy);
  EXPECT_IS(set_dnn_stream, cudnnSetStream);
  EXPECT_IS(create_tensor, cudnnCreateTensorDescriptor);
  EXPECT_IS(set_tensor, cudnnSetTensorNdDescriptorEx);
  EXPECT_IS(destroy_tensor, cudnnDestroyTensorDescriptor);
  EXPECT_IS(create_filter, cudnnCreateFilterDescriptor);
  EXPECT_IS(set_filter, cudnnSetFilterNdDescriptor);
  EXPECT_IS(destroy_filter, cudnnDestroyFilterDescriptor);
  EXPECT_IS(create_window, cudnnCreateConvolutionDescriptor);
  EXPECT_IS(set_window, cudnnSetConvolutionNdDescriptor);
  EXPECT_IS(set_groups, cudnnSetConvolutionGroupCount);
  EXPECT_IS(set_dnn_math, cudnnSetConvolutionMathType);
  EXPECT_IS(destroy_window, cudnnDestroyConvolutionDescriptor);
  EXPECT_IS(rank_algorithms[0], cudnnGetConvolutionForwardAlgorithm_v7);
  EXPECT_IS(rank_algorithms[1], cudnnGetConvolutionBackwardDataAlgorithm_v7);
  EXPECT_IS(rank_algorithms[2], cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  EXPECT_IS(convolve_work[0], cudnnGetConvolutionForwardWorkspaceSize);
  EXPECT_IS(convolve_work[1], cudnnGetConvolutionBackwardDataWorkspaceSize);
  EXPECT_IS(convolve_work[2], cudnnGetConvolutionBackwardFilterWorkspaceSize);
  EXPECT_IS(convolve[0], cudnnConvolutionForward);
  EXPECT_IS(convolve[1], cudnnConvolutionBackwardData);
  EXPECT_IS(convolve[2], cudnnConvolutionBackwardFilter);

  EXPECT_EQ(CUDNN_MAJOR, 9);
  EXPECT_EQ(kDnnOutOfMemory, CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
  EXPECT_EQ(kChannelsFirst, CUDNN_TENSOR_NCHW);
  EXPECT_EQ(kCrossCorrelation, CUDNN_CROSS_CORRELATION);
  EXPECT_EQ(kDnnDefaultMath, CUDNN_DEFAULT_MATH);
  EXPECT_EQ(kDnnFmaMath, CUDNN_FMA_MATH);
  EXPECT_EQ(kDnnTypes, (std::array<int, 2>{CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE}));
  const auto bits = [](auto... algorithms) { return ((1 << algorithms) | ...); };
  EXPECT_EQ(kPlainAlgorithms[0],
            bits(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                 CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_GEMM,
                 CUDNN_CONVOLUTION_FWD_ALGO_DIRECT));
  EXPECT_EQ(kPlainAlgorithms[1],
            bits(CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1));
  EXPECT_EQ(kPlainAlgorithms[2],
            bits(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1,
                 CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3));
}

template <typename Theirs>
void expect_ranked_alike() {
  EXPECT_EQ(offsetof(RankedAlgorithm, algorithm), offsetof(Theirs, algo));
  EXPECT_EQ(offsetof(RankedAlgorithm, status), offsetof(Theirs, status));
}

// Their sizes are held with the functions that take them.
TEST(Declarations, OfNccl) {
  EXPECT_IS(fill_words, cuMemsetD32Async);
  EXPECT_IS(make_ranks_id, ncclGetUniqueId);
  EXPECT_IS(join_ranks, ncclCommInitRank);
  EXPECT_IS(leave_ranks, ncclCommDestroy);
  EXPECT_IS(all_reduce, ncclAllReduce);
  EXPECT_IS(reduce_scatter, ncclReduceScatter);
  EXPECT_IS(broadcast, ncclBroadcast);
  EXPECT_IS(all_gather, ncclAllGather);
  EXPECT_IS(send, ncclSend);
  EXPECT_IS(receive, ncclRecv);
  EXPECT_IS(start_group, ncclGroupStart);
  EXPECT_IS(end_group, ncclGroupEnd);
  EXPECT_EQ(kRanksSum, ncclSum);
  EXPECT_EQ(kRanksMax, ncclMax);
  EXPECT_EQ(kRanksMisuse, ncclInvalidUsage);
  EXPECT_EQ(kBytes, ncclInt8);
  EXPECT_EQ(kRanksTypes, (std::array<int, 4>{ncclFloat32, ncclFloat64, ncclInt32, ncclInt64}));
}

TEST(Declarations, OfStructures) {
  expect_ranked_alike<cudnnConvolutionFwdAlgoPerf_t>();
  expect_ranked_alike<cudnnConvolutionBwdDataAlgoPerf_t>();
  expect_ranked_alike<cudnnConvolutionBwdFilterAlgoPerf_t>();
  EXPECT_EQ(offsetof(ConditionalNode, type), offsetof(CUgraphNodeParams, type));
  EXPECT_EQ(offsetof(ConditionalNode, handle), offsetof(CUgraphNodeParams, conditional.handle));
  EXPECT_EQ(offsetof(ConditionalNode, kind), offsetof(CUgraphNodeParams, conditional.type));
  EXPECT_EQ(offsetof(ConditionalNode, body_count), offsetof(CUgraphNodeParams, conditional.size));
  EXPECT_EQ(offsetof(ConditionalNode, bodies),
            offsetof(CUgraphNodeParams, conditional.phGraph_out));
  EXPECT_EQ(offsetof(ConditionalNode, context), offsetof(CUgraphNodeParams, conditional.ctx));
}

TEST(Declarations, OfConstants) {
  EXPECT_EQ(kCanPrefetch, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
  EXPECT_EQ(kSetDependencies, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  EXPECT_EQ(kConditionalNode, CU_GRAPH_NODE_TYPE_CONDITIONAL);
  EXPECT_EQ(kIf, CU_GRAPH_COND_TYPE_IF);
  EXPECT_EQ(kWhile, CU_GRAPH_COND_TYPE_WHILE);
  EXPECT_EQ(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(kNoDevice, CUDA_ERROR_NO_DEVICE);
  EXPECT_EQ(kComputeMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kComputeMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(kMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  EXPECT_EQ(kIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED);
  EXPECT_EQ(kDeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  EXPECT_EQ(kDeviceMemory, CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(kAttachGlobal, CU_MEM_ATTACH_GLOBAL);
  EXPECT_EQ(kNonBlocking, CU_STREAM_NON_BLOCKING);
  EXPECT_EQ(kWithoutTiming, CU_EVENT_DISABLE_TIMING);
  EXPECT_EQ(kCaptureThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  EXPECT_EQ(kBlasOutOfMemory, CUBLAS_STATUS_ALLOC_FAILED);
  EXPECT_EQ(kSolverOutOfMemory, CUSOLVER_STATUS_ALLOC_FAILED);
  EXPECT_EQ(kFftOutOfMemory, CUFFT_ALLOC_FAILED);
  EXPECT_EQ(kFftForward, CUFFT_FORWARD);
  EXPECT_EQ(kFftInverse, CUFFT_INVERSE);
  EXPECT_EQ(kComplexToComplex, (std::array<int, 2>{CUFFT_C2C, CUFFT_Z2Z}));
  EXPECT_EQ(kRealToComplex, (std::array<int, 2>{CUFFT_R2C, CUFFT_D2Z}));
  EXPECT_EQ(kComplexToReal, (std::array<int, 2>{CUFFT_C2R, CUFFT_Z2D}));
  EXPECT_EQ(kDefaultMath, CUBLAS_DEFAULT_MATH);
  EXPECT_EQ(kTf32Math, CUBLAS_TF32_TENSOR_OP_MATH);
  EXPECT_EQ(kLower, CUBLAS_FILL_MODE_LOWER);
  EXPECT_EQ(kUpper, CUBLAS_FILL_MODE_UPPER);
  EXPECT_EQ(kLeft, CUBLAS_SIDE_LEFT);
  EXPECT_EQ(kWithVectors, CUSOLVER_EIG_MODE_VECTOR);
  EXPECT_EQ(0, CUBLAS_OP_N);
  EXPECT_EQ(1, CUBLAS_OP_T);
  EXPECT_EQ(0, CUBLAS_DIAG_NON_UNIT);
  EXPECT_EQ(1, CUBLAS_DIAG_UNIT);
}

}  // namespace
}  // namespace tangram::runtime::cuda::api
