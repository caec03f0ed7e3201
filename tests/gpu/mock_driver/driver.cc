// Stands in for NVIDIA's driver, and interprets the PTX that it is given. MOCK_CUDA_DEVICE may be
// `absent`, `old`, `full`, `graphless`, or `unconditional` for graphs without conditional nodes.

#include <cuda.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "tests/gpu/mock_driver/graph.h"
#include "tests/gpu/mock_driver/grid.h"
#include "tests/gpu/mock_driver/memory.h"
#include "tests/gpu/mock_driver/stream.h"

namespace mock_driver {
namespace {

constexpr size_t kMostBytes = size_t{4} << 30;

Works pending;
Graph* captured = nullptr;
std::vector<Graph::Node> last_captured;
std::map<uint64_t, size_t> sizes;  // Of the allocations.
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
    count("bytes allocated", bytes);
    *address = allocate(bytes, is_managed);
    sizes[*address] = bytes;
  });
}

std::byte* view_of_any(uint64_t address, size_t bytes) {
  return place_of(address) == Place::kHost ? std::bit_cast<std::byte*>(address)
                                           : view(address, bytes);
}

std::vector<Graph::Node> nodes_of(const CUgraphNode* nodes, size_t size) {
  const auto* const first = reinterpret_cast<const Graph::Node*>(nodes);
  return {first, first + size};
}

Graph* graph_of(CUgraph graph) { return reinterpret_cast<Graph*>(graph); }

}  // namespace

void enqueue(std::function<void()> work) {
  if (!captured) return pending.push_back(std::move(work));
  last_captured = {captured->add(last_captured, std::move(work))};
}
bool is_capturing() { return captured != nullptr; }
bool is_in_body() { return captured != nullptr && captured->is_body(); }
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
  if (attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) {
    *value = 1;
    return CUDA_SUCCESS;
  }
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
      !captured,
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
  return in_context(pending.empty() && !captured && release(address), [&] {
    count("allocations", -1);
    count("bytes allocated", -static_cast<int64_t>(sizes.extract(address).mapped()));
  });
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream) {
  return in_context(stream && device == 0 && place_of(address) == Place::kManaged, [&] {
    view(address, bytes);
    count("bytes prefetched", bytes);
  });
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

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t words, CUstream stream) {
  return in_context(stream && to % 4 == 0, [&] {
    enqueue([=] { std::fill_n(elements(std::bit_cast<unsigned*>(to), words), words, value); });
  });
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
  return in_context(stream && !captured, [] {
    captured = new Graph;
    last_captured.clear();
  });
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode* after,
                                     const CUgraphEdgeData*, size_t size, CUstreamCaptureMode) {
  return in_context(stream && graph && !captured, [&] {
    captured = graph_of(graph);
    last_captured = nodes_of(after, size);
  });
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*,
                                CUgraph* graph, const CUgraphNode** last, size_t* size) {
  return in_context(stream && captured, [&] {
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *graph = reinterpret_cast<CUgraph>(captured);
    *last = reinterpret_cast<const CUgraphNode*>(last_captured.data());
    *size = last_captured.size();
  });
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* last, size_t size,
                                           unsigned flags) {
  return in_context(stream && captured && flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES,
                    [&] { last_captured = nodes_of(last, size); });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* condition, CUgraph graph,
                                        CUcontext context, unsigned, unsigned flags) {
  if (device_is("unconditional")) return CUDA_ERROR_NOT_SUPPORTED;
  return in_context(graph && context && flags == 0,
                    [&] { *condition = graph_of(graph)->add_condition(); });
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t size,
                        CUgraphNodeParams* parameters) {
  CUDA_CONDITIONAL_NODE_PARAMS& own = parameters->conditional;
  const bool is_valid = graph && parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL && own.ctx &&
                        own.size == 1 && own.type != CU_GRAPH_COND_TYPE_SWITCH;
  return in_context(is_valid, [&] {
    count("conditional nodes");
    *node = std::bit_cast<CUgraphNode>(graph_of(graph)->add_conditional(
        nodes_of(after, size), own.handle, own.type == CU_GRAPH_COND_TYPE_WHILE,
        reinterpret_cast<Graph***>(&own.phGraph_out)));
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return in_context(stream && captured,
                    [&] { *graph = reinterpret_cast<CUgraph>(std::exchange(captured, nullptr)); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* replay, CUgraph graph, unsigned long long) {
  return in_context(graph && !graph_of(graph)->is_body() && !device_is("graphless"), [&] {
    *replay = reinterpret_cast<CUgraphExec>(new Works(graph_of(graph)->works()));
    count("graphs");
  });
}

CUresult cuGraphLaunch(CUgraphExec replay, CUstream stream) {
  return in_context(replay && stream, [&] {
    count("replays");
    std::ranges::for_each(*reinterpret_cast<Works*>(replay), enqueue);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return in_context(graph && !graph_of(graph)->is_body(), [&] { delete graph_of(graph); });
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
