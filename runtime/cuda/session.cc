#include "runtime/cuda/session.h"

#include <atomic>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "runtime/cuda/conditions.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/plans.h"
#include "runtime/cuda/replays.h"
#include "runtime/cuda/shared_memory.h"

namespace tangram::runtime::cuda {
namespace {

Session* newest = nullptr;
std::atomic<bool> has_had_sessions;

// Tries again if it lacks memory, of which other calls may have left much idle.
template <typename Allocate>
void retry_if_full(Allocate allocate) {
  allocate();
  if (outcome() != Outcome::kNoMemory) return;
  start_afresh();
  SharedMemory::release();
  allocate();
}

// A program's kernels and its statics.
class Module {
 public:
  Module(const Program& program, Handle* kernels) {
    if (program.kernels > 0) api::load_module(&module_, program.ptx());
    for (int64_t i = 0; i < program.kernels; ++i) {
      std::array<char, 32> name;
      std::snprintf(name.data(), name.size(), "kernel%" PRId64, i);
      api::get_kernel(&kernels[i], module_, name.data());
    }
    if (is_well()) retry_if_full([&] { statics_ = Device::allocate(program.static_bytes); });
    api::copy(statics_, pointer_to(program.static_data()), program.static_bytes, Device::stream());
    api::synchronize(Device::stream());
  }
  ~Module() {
    if (statics_ != 0) api::release.clean_up(statics_);
    if (module_) api::unload_module.clean_up(module_);
  }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Pointer statics() const { return statics_; }

 private:
  Handle module_ = nullptr;
  Pointer statics_ = 0;
};

}  // namespace

class Session {
 public:
  // It lies in one allocation with its tables.
  static void create(const Program& program, Session** owner) {
    const int64_t memories = kFirstParameter + program.inputs + program.outputs;
    const int64_t words = program.kernels + (1 + Replays::kGraphs) * memories;
    void* const place = std::calloc(sizeof(Session) + words * sizeof(Pointer) + memories, 1);
    if (!has_host_memory(place)) return;
    has_had_sessions = true;
    newest = *owner = new (place) Session(program, memories, owner);
    if (!is_well()) newest->destroy();
  }

  void destroy() {
    // Those that remain take what they need again, which may be far less.
    if (has_grown_shared_memory_) SharedMemory::release();
    unlink();
    this->~Session();
    std::free(this);
  }

  // Where the driver has shut down, or the context is lost, and all on the device with it.
  void abandon() {
    unlink();
    std::free(this);
  }

  void run(const void* const* inputs, void* const* outputs, int64_t* failure) {
    const int64_t* const bytes = program_.parameter_bytes();
    const int64_t allocations = SharedMemory::allocations();
    Device::wait_for_default_stream();
    retry_if_full([&] {
      memories_[kWorkspace] = program_.workspace_bytes == 0
                                  ? 0
                                  : SharedMemory::for_call(kWorkspace, program_.workspace_bytes);
      for (int64_t i = 0; i < program_.inputs; ++i) place(i, inputs[i]);
      for (int64_t i = 0; i < program_.outputs; ++i) place(program_.inputs + i, outputs[i]);
      may_stage_ = may_stage_ && outcome() != Outcome::kNoMemory;
    });
    for (int64_t i = 0; i < program_.inputs; ++i) {
      if (const Pointer own = memories_[kFirstParameter + i]; own != pointer_to(inputs[i]))
        api::copy(own, pointer_to(inputs[i]), bytes[i], Device::stream());
    }
    replays_.issue({kernels_, memories_, plans_});
    for (int64_t i = 0, parameter = program_.inputs; i < program_.outputs; ++i, ++parameter) {
      if (const Pointer own = memories_[kFirstParameter + parameter]; own != pointer_to(outputs[i]))
        api::copy(pointer_to(outputs[i]), own, bytes[parameter], Device::stream());
    }
    if (program_.has_checks)
      api::copy(pointer_to(failure), memories_[kStatics], kFailureBytes, Device::stream());
    api::synchronize.clean_up(Device::stream());
    has_grown_shared_memory_ |= SharedMemory::allocations() != allocations;
  }

 private:
  Session(const Program& program, int64_t memories, Session** owner)
      : program_(program),
        owner_(owner),
        memories_(reinterpret_cast<Pointer*>(this + 1)),
        kernels_(reinterpret_cast<Handle*>(memories_ + (1 + Replays::kGraphs) * memories)),
        wanders_(reinterpret_cast<bool*>(kernels_ + program.kernels)),
        module_(program, kernels_),
        replays_(program, memories, memories_ + memories) {
    memories_[kStatics] = module_.statics();
    if (older_) older_->newer_ = this;
  }

  void unlink() {
    *owner_ = nullptr;
    (newer_ ? newer_->older_ : newest) = older_;
    if (older_) older_->newer_ = newer_;
  }

  // Where kernels find the tensor, or a copy of it.
  void place(int64_t parameter, const void* tensor) {
    const int64_t bytes = program_.parameter_bytes()[parameter];
    const int64_t memory = kFirstParameter + parameter;
    const bool has_whole_words = parameter < program_.inputs || bytes % kWordBytes == 0;
    const bool is_usable =
        has_whole_words && pointer_to(tensor) % kVectorBytes == 0 && Device::holds(tensor);
    if (is_usable && may_stage_ && !wanders_[memory] &&
        replays_.wanders(memory, pointer_to(tensor), staged_bytes_ + bytes)) {
      wanders_[memory] = true;
      staged_bytes_ += bytes;
    }
    const bool is_used_in_place = bytes == 0 || (is_usable && !(may_stage_ && wanders_[memory]));
    memories_[memory] =
        is_used_in_place ? pointer_to(tensor) : SharedMemory::for_call(memory, bytes);
  }

  const Program& program_;
  Session** owner_;
  Session* older_ = newest;
  Session* newer_ = nullptr;
  Pointer* memories_;  // Those of this call.
  Handle* kernels_;
  bool* wanders_;  // For each memory.
  Module module_;
  Plans plans_;
  Replays replays_;  // Last, since graphs refer to the others.
  bool has_grown_shared_memory_ = false;
  int64_t staged_bytes_ = 0;  // Of the parameters that wander.
  bool may_stage_ = true;     // Until memory has run out.
};

namespace {

template <typename Work>
Outcome with_device(Work work) {
  {
    const Device device;
    if (is_well()) work();
  }
  return outcome();
}

}  // namespace

Outcome load(const Program& program, Session** session) {
  return with_device([&] {
    if (!*session) Session::create(program, session);
  });
}

Outcome run(const Program& program, Session** session, const void* const* inputs,
            void* const* outputs, int64_t* failure) {
  return with_device([&] {
    if (!*session) Session::create(program, session);
    if (*session) (*session)->run(inputs, outputs, failure);
  });
}

void unload(Session** session) {
  if (!has_had_sessions) return;
  const Device device;
  if (!*session) return;
  return is_well() ? (*session)->destroy() : (*session)->abandon();
}

// These two fail only where all is gone already.
void unload_all() {
  if (!has_had_sessions) return;
  with_device([] {
    while (newest) newest->destroy();
    SharedMemory::release();
    Condition::unload();
    Device::destroy_handles();
  });
}

void release_managed(void* memory) {
  with_device([&] { api::release(pointer_to(memory)); });
}

int64_t device_bytes() {
  const Device device;
  return static_cast<int64_t>(Device::memory_bytes().total);
}

Outcome allocate_managed(int64_t bytes, void** memory) {
  return with_device([&] {
    retry_if_full(
        [&] { *memory = std::bit_cast<void*>(Device::allocate(bytes, /*is_managed=*/true)); });
  });
}

Outcome copy_to_managed(void* managed, const void* source, int64_t bytes) {
  return with_device([&] { Device::upload(pointer_to(managed), source, bytes); });
}

}  // namespace tangram::runtime::cuda
