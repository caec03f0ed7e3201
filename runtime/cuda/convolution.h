// Convolutions and their cotangents, by cuDNN. The caller has the Device.

#ifndef RUNTIME_CUDA_CONVOLUTION_H_
#define RUNTIME_CUDA_CONVOLUTION_H_

#include "runtime/cuda/plans.h"
#include "runtime/cuda/program.h"

namespace tangram::runtime::cuda {

// `tensors` has the operands, and then the result.
void convolve(const ConvolutionJob& job, bool allows_tf32, Plans& plans,
              const std::array<Pointer, 3>& tensors, Pointer scratch);
void prepare(const ConvolutionJob& job, bool allows_tf32, Plans& plans);

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_CONVOLUTION_H_
