#include "runtime/cuda/api.h"

#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>

namespace tangram::runtime::cuda {
namespace {

struct Loaded {
  const char* name;
  std::array<const char*, 2> files;  // For CUDA 13 and 12.
  int out_of_memory;
  void* handle = nullptr;
};

std::array<Loaded, 6> libraries = {{
    {"NVIDIA's driver", {nullptr, "libcuda.so.1"}, api::kOutOfMemory},
    {"cuBLAS", {"libcublas.so.13", "libcublas.so.12"}, api::kBlasOutOfMemory},
    {"cuSOLVER", {"libcusolver.so.12", "libcusolver.so.11"}, api::kSolverOutOfMemory},
    {"cuFFT", {"libcufft.so.12", "libcufft.so.11"}, api::kFftOutOfMemory},
    {"cuDNN 9", {"libcudnn.so.9", "libcudnn.so.9"}, api::kDnnOutOfMemory},
    {"NCCL", {"libnccl.so.2", "libnccl.so.2"}, 0},
}};

thread_local Outcome first_outcome = Outcome::kOk;
thread_local std::array<char, 512> message;

}  // namespace

const char* last_error() { return message.data(); }
void start_afresh() { first_outcome = Outcome::kOk; }
Outcome outcome() { return first_outcome; }

void fail(Outcome outcome, const char* format, ...) {  // NOLINT(modernize-avoid-variadic-functions)
  if (!is_well()) return;
  first_outcome = outcome;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
}

void* find_symbol(Library library, const char* name) {
  Loaded& loaded = libraries[static_cast<size_t>(library)];
  int version = 0;
  if (!loaded.handle && library != Library::kDriver) api::driver_version(&version);
  // A library that is newer than the driver would load, but not start.
  for (size_t i = version >= 13'000 ? 0 : 1; !loaded.handle && i < loaded.files.size(); ++i)
    loaded.handle = dlopen(loaded.files[i], RTLD_NOW);
  void* const address = loaded.handle ? dlsym(loaded.handle, name) : nullptr;
  if (!loaded.handle) {
    fail(Outcome::kUnsuitableMachine, "the GPU target needs %s, which cannot be loaded: %s",
         loaded.name, dlerror());
  } else if (!address) {
    fail(Outcome::kUnsuitableMachine, "%s is too old: it has no %s", loaded.name, name);
  }
  return address;
}

void check_status(Library library, const char* name, int status) {
  if (status == 0) return;
  const Loaded& loaded = libraries[static_cast<size_t>(library)];
  const bool is_driver = library == Library::kDriver;
  if (status == loaded.out_of_memory)
    return fail(Outcome::kNoMemory, "the GPU has too little free memory (in %s)", name);
  if (is_driver && status == api::kNoDevice)
    return fail(Outcome::kUnsuitableMachine, "NVIDIA's driver finds no GPU");
  const char* words = nullptr;
  if (name == api::join_ranks.name && status == api::kRanksMisuse)
    words = "each rank needs a GPU of its own; give each another CUDA_VISIBLE_DEVICES";
  for (const char* const start : {api::create_blas.name, api::create_solver.name,
                                  api::create_fft.name, api::create_dnn.name}) {
    if (name == start) words = "the library does not start; it may not suit the driver";
  }
  if (is_driver && name != api::error_string.name) api::error_string.clean_up(status, &words);
  fail(name == api::init.name ? Outcome::kUnsuitableMachine : Outcome::kDeviceFailure,
       "%s failed with status %d%s%s", name, status, words ? ": " : "", words ? words : "");
}

}  // namespace tangram::runtime::cuda
