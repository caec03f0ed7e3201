// Stands in for cuFFT, by the definition of the transform.

#include <cufft.h>

#include <algorithm>
#include <complex>
#include <limits>
#include <map>
#include <numbers>
#include <vector>

#include "tests/gpu/mock_driver/memory.h"
#include "tests/gpu/mock_driver/stream.h"

namespace mock_driver {
namespace {

using Signal = std::vector<std::complex<double>>;

struct Plan {
  int64_t work_bytes() const { return length * count; }

  cufftType type = CUFFT_C2C;
  int64_t length = 0;
  int64_t count = 0;
  cudaStream_t stream = nullptr;
  bool allocates = true;
  char* work = nullptr;
};

std::map<cufftHandle, Plan> plans;
cufftHandle last_handle = 0;

Signal transformed(const Signal& x, int sign) {
  const int64_t n = std::ssize(x);
  Signal roots(n);
  for (int64_t k = 0; k < n; ++k) roots[k] = std::polar(1.0, sign * 2 * std::numbers::pi * k / n);
  Signal y(n);
  for (int64_t k = 0; k < n; ++k) {
    for (int64_t j = 0; j < n; ++j) y[k] += x[j] * roots[j * k % n];
  }
  return y;
}

template <typename In, typename Out>
void transform_rows(const Plan& plan, In* input, Out* output, int sign) {
  const int64_t n = plan.length;
  const int64_t in_length = std::is_floating_point_v<Out> ? n / 2 + 1 : n;
  const int64_t out_length = std::is_floating_point_v<In> ? n / 2 + 1 : n;
  for (int64_t row = 0; row < plan.count; ++row) {
    In* const from = elements(input + row * in_length, in_length);
    Out* const to = elements(output + row * out_length, out_length);
    Signal x(from, from + in_length);
    for (int64_t k = in_length; k < n; ++k) x.push_back(std::conj(x[n - k]));
    const Signal y = transformed(x, sign);
    if constexpr (std::is_floating_point_v<Out>) {
      // cuFFT leaves the result undefined unless the input is that of real numbers, and destroys
      // it.
      const bool is_hermitian = x[0].imag() == 0 && (n % 2 == 1 || x[n / 2].imag() == 0);
      const Out nan = std::numeric_limits<Out>::quiet_NaN();
      for (int64_t k = 0; k < n; ++k) to[k] = is_hermitian ? y[k].real() : nan;
      std::fill_n(from, in_length, nan);
    } else {
      for (int64_t k = 0; k < out_length; ++k) to[k] = Out(y[k]);
    }
  }
}

template <typename In, typename Out>
cufftResult execute(cufftHandle handle, cufftType type, void* input, void* output, int sign) {
  const auto plan = plans.find(handle);
  if (plan == plans.end() || plan->second.type != type) return CUFFT_INVALID_PLAN;
  if (!has_context() || !plan->second.stream) return CUFFT_EXEC_FAILED;
  const uint64_t addresses = reinterpret_cast<uint64_t>(input) | reinterpret_cast<uint64_t>(output);
  if (addresses % std::max(sizeof(In), sizeof(Out)) != 0) return CUFFT_INVALID_VALUE;
  count("cuFFT");
  enqueue([=, work = plan->second.work] {
    if (!plans.at(handle).allocates) elements(work, plans.at(handle).work_bytes());
    transform_rows(plans.at(handle), static_cast<In*>(input), static_cast<Out*>(output), sign);
  });
  return CUFFT_SUCCESS;
}

using C64 = std::complex<float>;
using C128 = std::complex<double>;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

extern "C" {

cufftResult cufftCreate(cufftHandle* handle) {
  if (!has_context() || is_capturing()) return CUFFT_SETUP_FAILED;
  plans[*handle = ++last_handle] = {};
  count("library objects");
  return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  if (!plans.contains(handle) || plans[handle].length > 0) return CUFFT_INVALID_PLAN;
  plans[handle].allocates = allocates != 0;
  return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany(cufftHandle handle, int rank, int* lengths, int* input_layout, int,
                              int, int* output_layout, int, int, cufftType type, int count,
                              size_t* work_bytes) {
  if (!plans.contains(handle)) return CUFFT_INVALID_PLAN;
  if (rank != 1 || input_layout || output_layout) return CUFFT_NOT_SUPPORTED;
  if (lengths[0] < 1 || count < 1) return CUFFT_INVALID_SIZE;
  plans[handle] = {type, lengths[0], count, nullptr, plans[handle].allocates};
  *work_bytes = plans[handle].work_bytes();
  return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* work) {
  if (!plans.contains(handle)) return CUFFT_INVALID_PLAN;
  plans[handle].work = static_cast<char*>(work);
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  if (!plans.contains(handle)) return CUFFT_INVALID_PLAN;
  plans[handle].stream = stream;
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
  count("library objects", -1);
  return plans.erase(handle) == 1 ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* input, cufftComplex* output, int sign) {
  return execute<C64, C64>(plan, CUFFT_C2C, input, output, sign);
}
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* input, cufftDoubleComplex* output,
                         int sign) {
  return execute<C128, C128>(plan, CUFFT_Z2Z, input, output, sign);
}
cufftResult cufftExecR2C(cufftHandle plan, float* input, cufftComplex* output) {
  return execute<float, C64>(plan, CUFFT_R2C, input, output, CUFFT_FORWARD);
}
cufftResult cufftExecD2Z(cufftHandle plan, double* input, cufftDoubleComplex* output) {
  return execute<double, C128>(plan, CUFFT_D2Z, input, output, CUFFT_FORWARD);
}
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* input, float* output) {
  return execute<C64, float>(plan, CUFFT_C2R, input, output, CUFFT_INVERSE);
}
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* input, double* output) {
  return execute<C128, double>(plan, CUFFT_Z2D, input, output, CUFFT_INVERSE);
}

}  // extern "C"

// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

}  // namespace mock_driver
