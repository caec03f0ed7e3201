// Stands in for cuDNN, by the definition of a convolution.

#include <cudnn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "tests/gpu/mock_driver/memory.h"
#include "tests/gpu/mock_driver/stream.h"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

// With three spatial axes, of which the first may be unused.
struct cudnnTensorStruct {
  int64_t size() const { return shape[0] * shape[1] * volume(); }
  int64_t volume() const { return shape[2] * shape[3] * shape[4]; }

  cudnnDataType_t type = CUDNN_DATA_HALF;
  int rank = 0;
  std::array<int64_t, 5> shape = {};
};

struct cudnnFilterStruct : cudnnTensorStruct {};

struct cudnnConvolutionStruct {
  cudnnDataType_t type = CUDNN_DATA_HALF;
  int rank = 0;
  std::array<int, 3> padding = {0, 0, 0};
  std::array<int, 3> stride = {1, 1, 1};
  std::array<int, 3> dilation = {1, 1, 1};
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

namespace mock_driver {
namespace {

// The tensors' positions in a Problem's memory.
enum Role : uint8_t { kInput, kKernel, kOutput };

// In the order in which they are ranked. Only the last is both usable and plain.
struct Algorithms {
  int unsupported;
  int greedy;
  int winograd;
  int plain;
};
constexpr std::array<Algorithms, 3> kAlgorithms = {{
    {CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT,
     CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1},
    {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3,
     CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1},
    {CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, CUDNN_CONVOLUTION_FWD_ALGO_GEMM,
     CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM},
}};

struct Problem {
  bool is_valid() const {
    bool agree = x.shape[0] == y.shape[0] && x.shape[1] == w.shape[1] * window.groups &&
                 w.shape[0] == y.shape[1] && w.shape[0] % window.groups == 0;
    for (const cudnnTensorStruct& tensor : {x, w, y})
      agree = agree && tensor.type == window.type && tensor.rank == window.rank + 2;
    for (int i = 0; i < 3; ++i) {
      const int64_t room = x.shape[2 + i] + int64_t{2} * window.padding[i] -
                           (w.shape[2 + i] - 1) * window.dilation[i] - 1;
      agree = agree && room >= 0 && y.shape[2 + i] == room / window.stride[i] + 1;
    }
    return agree;
  }

  // The position in one channel of the input, or -1 in the padding.
  int64_t position_of(int64_t place, int64_t tap) const {
    int64_t position = 0;
    int64_t step = 1;
    for (int i = 2; i >= 0; --i) {
      const int64_t at = place % y.shape[2 + i] * window.stride[i] +
                         tap % w.shape[2 + i] * window.dilation[i] - window.padding[i];
      if (at < 0 || at >= x.shape[2 + i]) return -1;
      position += at * step;
      step *= x.shape[2 + i];
      place /= y.shape[2 + i];
      tap /= w.shape[2 + i];
    }
    return position;
  }

  template <typename T>
  void compute(const std::array<const void*, 3>& memory) const {
    const std::array sizes = {x.size(), w.size(), y.size()};
    std::array<T*, 3> tensors;
    for (size_t i = 0; i < 3; ++i)
      tensors[i] = elements(static_cast<const T*>(memory[i]), sizes[i]);
    std::vector<double> sums(sizes[result]);
    const int a = (result + 1) % 3;
    const int b = (result + 2) % 3;
    const int64_t channels = w.shape[1];
    for (int64_t pair = 0; pair < y.volume() * w.volume(); ++pair) {
      const int64_t place = pair / w.volume();
      const int64_t tap = pair % w.volume();
      const int64_t position = position_of(place, tap);
      for (int64_t map = 0; position >= 0 && map < y.shape[0] * y.shape[1]; ++map) {
        const int64_t output = map % y.shape[1];
        const int64_t first =
            map / y.shape[1] * x.shape[1] + output / (y.shape[1] / window.groups) * channels;
        for (int64_t channel = 0; channel < channels; ++channel) {
          const std::array at = {(first + channel) * x.volume() + position,
                                 (output * channels + channel) * w.volume() + tap,
                                 map * y.volume() + place};
          sums[at[result]] += static_cast<double>(tensors[a][at[a]]) * tensors[b][at[b]];
        }
      }
    }
    std::ranges::copy(sums, tensors[result]);
  }

  Role result;
  cudnnTensorStruct x;
  cudnnTensorStruct w;
  cudnnTensorStruct y;
  cudnnConvolutionStruct window;
};

template <typename Ranked>
cudnnStatus_t rank(const Problem& problem, int room, int* found, Ranked* ranked) {
  if (!problem.is_valid()) return CUDNN_STATUS_BAD_PARAM;
  const auto [unsupported, greedy, winograd, plain] = kAlgorithms[problem.result];
  *found = 0;
  for (const int algorithm : {unsupported, greedy, winograd, plain}) {
    if (*found == room) break;
    std::memset(&ranked[*found], 0, sizeof(Ranked));
    ranked[(*found)++].algo = static_cast<decltype(Ranked::algo)>(algorithm);
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t size_work(const Problem& problem, int algorithm, size_t* bytes) {
  if (!problem.is_valid()) return CUDNN_STATUS_BAD_PARAM;
  if (algorithm == kAlgorithms[problem.result].unsupported) return CUDNN_STATUS_NOT_SUPPORTED;
  *bytes = algorithm == kAlgorithms[problem.result].greedy ? size_t{1} << 40 : problem.y.size();
  return CUDNN_STATUS_SUCCESS;
}

template <typename T>
bool overwrites(const void* alpha, const void* beta) {
  return *static_cast<const T*>(alpha) == 1 && *static_cast<const T*>(beta) == 0;
}

cudnnStatus_t convolve(cudnnHandle_t handle, const Problem& problem,
                       const std::array<const void*, 3>& memory, const void* alpha,
                       const void* beta, int algorithm, void* work, size_t work_bytes) {
  if (!has_context() || !handle->stream) return CUDNN_STATUS_NOT_INITIALIZED;
  size_t wanted = 0;
  if (const cudnnStatus_t status = size_work(problem, algorithm, &wanted)) return status;
  const bool is_double = problem.window.type == CUDNN_DATA_DOUBLE;
  const auto is_aligned = [](const void* x) { return reinterpret_cast<uintptr_t>(x) % 16 == 0; };
  if (work_bytes < wanted || !std::ranges::all_of(memory, is_aligned) ||
      !(is_double ? overwrites<double> : overwrites<float>)(alpha, beta))
    return CUDNN_STATUS_BAD_PARAM;
  const bool rounds = algorithm != kAlgorithms[problem.result].plain ||
                      (!is_double && problem.window.math != CUDNN_FMA_MATH);
  count(rounds ? "cuDNN that rounds" : "cuDNN");
  enqueue([=] {
    std::memset(elements(static_cast<char*>(work), work_bytes), 0xff, work_bytes);
    is_double ? problem.compute<double>(memory) : problem.compute<float>(memory);
  });
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t describe(cudnnTensorStruct& tensor, cudnnDataType_t type, cudnnTensorFormat_t format,
                       int axes, const int* shape) {
  if (format != CUDNN_TENSOR_NCHW || axes < 4 || axes > 5) return CUDNN_STATUS_NOT_SUPPORTED;
  if (*std::min_element(shape, shape + axes) < 1) return CUDNN_STATUS_BAD_PARAM;
  tensor = {type, axes, {shape[0], shape[1], 1}};
  std::copy_backward(shape + 2, shape + axes, tensor.shape.end());
  return CUDNN_STATUS_SUCCESS;
}

template <typename T>
cudnnStatus_t create(T** made) {
  *made = new T;
  count("library objects");
  return CUDNN_STATUS_SUCCESS;
}

template <typename T>
cudnnStatus_t destroy(T* made) {
  delete made;
  count("library objects", -1);
  return CUDNN_STATUS_SUCCESS;
}

using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Window = cudnnConvolutionDescriptor_t;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return has_context() && !is_capturing() ? create(handle) : CUDNN_STATUS_NOT_INITIALIZED;
}
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle); }
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateTensorDescriptor(Tensor* tensor) { return create(tensor); }
cudnnStatus_t cudnnDestroyTensorDescriptor(Tensor tensor) { return destroy(tensor); }
cudnnStatus_t cudnnSetTensorNdDescriptorEx(Tensor tensor, cudnnTensorFormat_t format,
                                           cudnnDataType_t type, int axes, const int* shape) {
  return describe(*tensor, type, format, axes, shape);
}

cudnnStatus_t cudnnCreateFilterDescriptor(Filter* filter) { return create(filter); }
cudnnStatus_t cudnnDestroyFilterDescriptor(Filter filter) { return destroy(filter); }
cudnnStatus_t cudnnSetFilterNdDescriptor(Filter filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int axes, const int* shape) {
  return describe(*filter, type, format, axes, shape);
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(Window* window) { return create(window); }
cudnnStatus_t cudnnDestroyConvolutionDescriptor(Window window) { return destroy(window); }
cudnnStatus_t cudnnSetConvolutionNdDescriptor(Window window, int axes, const int* padding,
                                              const int* stride, const int* dilation,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t type) {
  if (axes < 2 || axes > 3 || mode != CUDNN_CROSS_CORRELATION) return CUDNN_STATUS_NOT_SUPPORTED;
  for (int i = 0; i < axes; ++i) {
    if (padding[i] < 0 || stride[i] < 1 || dilation[i] < 1) return CUDNN_STATUS_BAD_PARAM;
  }
  *window = {type, axes};
  std::copy_backward(padding, padding + axes, window->padding.end());
  std::copy_backward(stride, stride + axes, window->stride.end());
  std::copy_backward(dilation, dilation + axes, window->dilation.end());
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnSetConvolutionGroupCount(Window window, int groups) {
  window->groups = groups;
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnSetConvolutionMathType(Window window, cudnnMathType_t math) {
  window->math = math;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t, Tensor x, Filter w,
                                                     Window window, Tensor y, int room, int* found,
                                                     cudnnConvolutionFwdAlgoPerf_t* ranked) {
  return rank({kOutput, *x, *w, *y, *window}, room, found, ranked);
}
cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t, Filter w, Tensor y, Window window, Tensor x, int room, int* found,
    cudnnConvolutionBwdDataAlgoPerf_t* ranked) {
  return rank({kInput, *x, *w, *y, *window}, room, found, ranked);
}
cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t, Tensor x, Tensor y, Window window, Filter w, int room, int* found,
    cudnnConvolutionBwdFilterAlgoPerf_t* ranked) {
  return rank({kKernel, *x, *w, *y, *window}, room, found, ranked);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t, Tensor x, Filter w,
                                                      Window window, Tensor y,
                                                      cudnnConvolutionFwdAlgo_t algorithm,
                                                      size_t* bytes) {
  return size_work({kOutput, *x, *w, *y, *window}, algorithm, bytes);
}
cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t, Filter w, Tensor y,
                                                           Window window, Tensor x,
                                                           cudnnConvolutionBwdDataAlgo_t algorithm,
                                                           size_t* bytes) {
  return size_work({kInput, *x, *w, *y, *window}, algorithm, bytes);
}
cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t, Tensor x, Tensor y, Window window, Filter w,
    cudnnConvolutionBwdFilterAlgo_t algorithm, size_t* bytes) {
  return size_work({kKernel, *x, *w, *y, *window}, algorithm, bytes);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, Tensor x,
                                      const void* input, Filter w, const void* kernel,
                                      Window window, cudnnConvolutionFwdAlgo_t algorithm,
                                      void* work, size_t bytes, const void* beta, Tensor y,
                                      void* output) {
  return convolve(handle, {kOutput, *x, *w, *y, *window}, {input, kernel, output}, alpha, beta,
                  algorithm, work, bytes);
}
cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, Filter w,
                                           const void* kernel, Tensor y, const void* output,
                                           Window window, cudnnConvolutionBwdDataAlgo_t algorithm,
                                           void* work, size_t bytes, const void* beta, Tensor x,
                                           void* input) {
  return convolve(handle, {kInput, *x, *w, *y, *window}, {input, kernel, output}, alpha, beta,
                  algorithm, work, bytes);
}
cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, Tensor x,
                                             const void* input, Tensor y, const void* output,
                                             Window window,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void* work,
                                             size_t bytes, const void* beta, Filter w,
                                             void* kernel) {
  return convolve(handle, {kKernel, *x, *w, *y, *window}, {input, kernel, output}, alpha, beta,
                  algorithm, work, bytes);
}

}  // extern "C"

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace mock_driver
