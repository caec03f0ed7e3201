// Stands in for NVIDIA's driver, and interprets the PTX that it is given. MOCK_CUDA_DEVICE may be
// `absent`, `old`, `full` or `graphless`.

#include <cuda.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "tests/gpu/mock_driver/grid.h"
#include "tests/gpu/mock_driver/memory.h"
#include "tests/gpu/mock_driver/stream.h"

namespace mock_driver {
namespace {

using Works = std::vector<std::function<void()>>;

constexpr size_t kMostBytes = size_t{4} << 30;

Works pending;
Works* captured = nullptr;
std::map<std::string, int64_t> counts;
bool is_initialized = false;
thread_local int contexts = 0;

bool device_is(std::string_view kind) {
  const char* device = std::getenv("MOCK_CUDA_DEVICE");
  return device != nullptr && device == kind;
}

// What nearly every function asks of its caller, around `action`.
template <typename Action>
CUresult in_context(bool is_valid, Action action, CUresult on_throw = CUDA_ERROR_ILLEGAL_ADDRESS) {
  if (!has_context()) return CUDA_ERROR_INVALID_CONTEXT;
  if (!is_valid) return CUDA_ERROR_INVALID_VALUE;
  try {
    action();
    return CUDA_SUCCESS;
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "the GPU's double: %s\n", fault.what());
    return on_throw;
  }
}

void finish_work() {
  for (const auto& work : std::exchange(pending, {})) work();
}

CUresult allocate_at(CUdeviceptr* address, size_t bytes, bool is_managed) {
  // A real driver would give too much managed memory, and might hang.
  if (bytes > kMostBytes || device_is("full"))
    return is_managed ? CUDA_ERROR_UNKNOWN : CUDA_ERROR_OUT_OF_MEMORY;
  return in_context(bytes > 0 && !captured, [&] {
    count("allocations");
    *address = allocate(bytes, is_managed);
  });
}

std::byte* view_of_any(uint64_t address, size_t bytes) {
  return place_of(address) == Place::kHost ? std::bit_cast<std::byte*>(address)
                                           : view(address, bytes);
}

}  // namespace

void enqueue(std::function<void()> work) {
  (captured ? *captured : pending).push_back(std::move(work));
}
bool is_capturing() { return captured != nullptr; }
bool has_context() { return contexts > 0; }
void count(const std::string& event, int64_t times) { counts[event] += times; }

extern "C" {

int64_t mock_driver_count(const char* event) { return counts[event]; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

CUresult cuInit(unsigned flags) {
  is_initialized = !device_is("absent");
  return is_initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult, const char** words) {
  *words = "see standard error";
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = 13'000;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return is_initialized ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const bool is_major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  const int capability = device_is("old") ? 75 : 80;
  *value = is_major ? capability / 10 : capability % 10;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  *context = reinterpret_cast<CUcontext>(&counts);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  contexts += context ? 1 : 0;
  return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent(CUcontext*) {
  return in_context(true, [] { --contexts; });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return in_context(flags == CU_STREAM_NON_BLOCKING,
                    [&] { *stream = reinterpret_cast<CUstream>(&pending); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return in_context(true, [&] { *event = reinterpret_cast<CUevent>(&counts); });
}

CUresult cuEventRecord(CUevent event, CUstream) {
  return in_context(event, [] {});
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return in_context(stream && event && !captured, [] {});
}

CUresult cuStreamSynchronize(CUstream stream) {
  count("waits");
  return in_context(stream && !captured, finish_work);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context(
      true,
      [&] { *module = reinterpret_cast<CUmodule>(new Module(static_cast<const char*>(image))); },
      CUDA_ERROR_INVALID_PTX);
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context(pending.empty(), [&] { delete reinterpret_cast<Module*>(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context(
      true,
      [&] {
        *function =
            reinterpret_cast<CUfunction>(&reinterpret_cast<Module*>(module)->functions.at(name));
      },
      CUDA_ERROR_NOT_FOUND);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return allocate_at(address, bytes, false);
}
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned) {
  return allocate_at(address, bytes, true);
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return in_context(true, [&] { *free = *total = device_is("full") ? 0 : kMostBytes; });
}

CUresult cuMemFree(CUdeviceptr address) {
  return in_context(pending.empty() && release(address), [] { count("allocations", -1); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return in_context(stream, [&] {
    if (place_of(to) == Place::kHost || place_of(from) == Place::kHost)
      count("bytes to or from the host", bytes);
    enqueue([=] { std::copy_n(view_of_any(from, bytes), bytes, view_of_any(to, bytes)); });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return in_context(stream, [&] { enqueue([=] { std::memset(view(to, bytes), value, bytes); }); });
}

CUresult cuPointerGetAttributes(unsigned size, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  const Place place = place_of(address);
  for (unsigned i = 0; i < size; ++i) {
    int& value = *static_cast<int*>(values[i]);
    switch (attributes[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        value = place == Place::kHost ? 0 : CU_MEMORYTYPE_DEVICE;
        break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED: value = place == Place::kManaged; break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        value = place == Place::kHost ? CU_DEVICE_INVALID : 0;
        break;
      default: return CUDA_ERROR_INVALID_VALUE;
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void** parameters, void**) {
  const auto* kernel = reinterpret_cast<const Function*>(function);
  const bool is_valid = stream && blocks > 0 && threads > 0 &&
                        std::cmp_less_equal(threads, kernel->most_threads) &&
                        blocks_y * blocks_z * threads_y * threads_z == 1 && shared_bytes == 0;
  return in_context(is_valid, [&] {
    count("launches");
    std::vector<uint64_t> values(kernel->parameters.size());
    for (size_t i = 0; i < values.size(); ++i)
      std::memcpy(&values[i], parameters[i], sizeof values[i]);
    enqueue([=] { run_grid(*kernel, blocks, threads, values); });
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return in_context(stream && !captured, [] { captured = new Works; });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return in_context(stream && captured,
                    [&] { *graph = reinterpret_cast<CUgraph>(std::exchange(captured, nullptr)); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* replay, CUgraph graph, unsigned long long) {
  return in_context(graph && !device_is("graphless"), [&] {
    count("graphs");
    *replay = reinterpret_cast<CUgraphExec>(new Works(*reinterpret_cast<Works*>(graph)));
  });
}

CUresult cuGraphLaunch(CUgraphExec replay, CUstream stream) {
  return in_context(replay && stream, [&] {
    count("replays");
    std::ranges::for_each(*reinterpret_cast<Works*>(replay), enqueue);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return in_context(graph, [&] { delete reinterpret_cast<Works*>(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec replay) {
  return in_context(replay, [&] {
    count("graphs", -1);
    delete reinterpret_cast<Works*>(replay);
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

}  // extern "C"
}  // namespace mock_driver
