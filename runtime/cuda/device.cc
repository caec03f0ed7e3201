#include "runtime/cuda/device.h"

#include <pthread.h>

#include <cinttypes>
#include <utility>

namespace tangram::runtime::cuda {
namespace {

constexpr int kOldestMajor = 8;
// What cuBLAS recommends for the newest devices.
constexpr int64_t kBlasWorkBytes = 32 << 20;

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
Handle the_context = nullptr;
int can_prefetch = 0;
Handle the_stream = nullptr;
Handle default_work = nullptr;
Handle the_blas = nullptr;
Handle the_solver = nullptr;
Handle the_dnn = nullptr;
Pointer blas_work = 0;

void open_context() {
  int device = 0;
  int major = 0;
  int minor = 0;
  api::init(0);
  api::get_device(&device, 0);
  api::get_attribute(&major, api::kComputeMajor, device);
  api::get_attribute(&minor, api::kComputeMinor, device);
  if (major < kOldestMajor) {
    fail(Outcome::kUnsuitableMachine,
         "the GPU is too old: it has compute capability %d.%d, and Tangram needs %d.0", major,
         minor, kOldestMajor);
  }
  api::get_attribute(&can_prefetch, api::kCanPrefetch, device);
  api::retain_context(&the_context, device);
}

Handle on_stream(Handle& handle, const Function<Handle*>& create,
                 const Function<Handle, Handle>& set_stream) {
  if (handle) return handle;
  Handle created = nullptr;
  create(&created);
  set_stream(created, the_stream);
  return handle = is_well() ? created : nullptr;
}

}  // namespace

Device::Device() {
  pthread_mutex_lock(&mutex);
  start_afresh();
  if (!the_context) open_context();
  api::push_context(the_context);
  has_context_ = is_well();
  // Capturing a blocking stream would make the default one fail for every other thread.
  if (!the_stream) api::create_stream(&the_stream, api::kNonBlocking);
}

Device::~Device() {
  Handle popped = nullptr;
  if (has_context_) api::pop_context.clean_up(&popped);
  pthread_mutex_unlock(&mutex);
}

Handle Device::context() { return the_context; }
Handle Device::stream() { return the_stream; }
void Device::wait_for_default_stream() {
  if (!default_work) api::create_event(&default_work, api::kWithoutTiming);
  api::record_event(default_work, nullptr);
  api::await_event(the_stream, default_work, 0);
}

// Without memory of ours, cuBLAS allocates in a graph, which the body of a loop or a branch may
// not.
Handle Device::blas() {
  if (the_blas) return the_blas;
  if (blas_work == 0) blas_work = allocate(kBlasWorkBytes);
  on_stream(the_blas, api::create_blas, api::set_blas_stream);
  api::set_blas_work(the_blas, blas_work, kBlasWorkBytes);
  return the_blas;
}

Handle Device::dnn() { return on_stream(the_dnn, api::create_dnn, api::set_dnn_stream); }
Handle Device::solver() {
  return on_stream(the_solver, api::create_solver, api::set_solver_stream);
}

void Device::destroy_handles() {
  if (the_blas) api::destroy_blas.clean_up(std::exchange(the_blas, nullptr));
  if (the_solver) api::destroy_solver.clean_up(std::exchange(the_solver, nullptr));
  if (the_dnn) api::destroy_dnn.clean_up(std::exchange(the_dnn, nullptr));
  if (blas_work != 0) api::release.clean_up(std::exchange(blas_work, 0));
}

Device::MemoryBytes Device::memory_bytes() {
  MemoryBytes bytes;
  api::free_memory(&bytes.free, &bytes.total);
  return bytes;
}

Pointer Device::allocate(int64_t bytes, bool is_managed) {
  if (!is_well()) return 0;
  Pointer memory = 0;
  const size_t size = (bytes + kWordBytes - 1) / kWordBytes * kWordBytes;
  if (is_managed) {
    // The driver would give more than the device has, and page. Touching it makes it count as used.
    if (size > memory_bytes().free) fail(Outcome::kNoMemory, "too little");
    api::allocate_managed(&memory, size, api::kAttachGlobal);
    if (can_prefetch != 0) api::prefetch(memory, bytes, 0, the_stream);
    api::fill(memory, 0xff, bytes, the_stream);
    api::synchronize(the_stream);
  } else {
    api::allocate(&memory, size);
  }
  if (outcome() == Outcome::kNoMemory) {
    start_afresh();
    fail(Outcome::kNoMemory, "the GPU has too little free memory for %" PRId64 " more bytes",
         bytes);
  }
  return is_well() ? memory : 0;
}

void Device::upload(Pointer managed, const void* source, int64_t bytes) {
  wait_for_default_stream();
  api::copy(managed, pointer_to(source), bytes, the_stream);
  // The driver may have copied with the CPU. Where it cannot prefetch, each launch moves the pages.
  if (can_prefetch != 0) api::prefetch(managed, bytes, 0, the_stream);
  api::synchronize(the_stream);
}

void Device::read(void* host, Pointer source, int64_t bytes) {
  api::copy(pointer_to(host), source, bytes, the_stream);
  api::synchronize(the_stream);
}

bool Device::holds(const void* memory) {
  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  std::array asked = {api::kMemoryType, api::kIsManaged, api::kDeviceOrdinal};
  std::array<void*, 3> answers = {&type, &is_managed, &ordinal};
  api::describe_pointer(asked.size(), asked.data(), answers.data(), pointer_to(memory));
  return is_managed != 0 || (type == api::kDeviceMemory && ordinal == 0);
}

}  // namespace tangram::runtime::cuda
