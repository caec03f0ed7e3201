#include "runtime/cuda/session.h"

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <utility>

#include "runtime/cuda/commands.h"
#include "runtime/cuda/device.h"

namespace tangram::runtime::cuda {
namespace {

constexpr int64_t kFailureBytes = 2 * sizeof(int64_t);
// A caller's tensors often alternate among a few places.
constexpr int64_t kReplays = 4;

}  // namespace

class Session {
 public:
  // It lies in one allocation with its tables.
  static Session* create(const Program& program) {
    const int64_t memories = 1 + program.inputs + program.outputs;
    const int64_t words = program.kernels + (2 + kReplays) * memories;
    void* const place = std::calloc(sizeof(Session) + words * sizeof(Pointer), 1);
    if (!place) {
      fail(Outcome::kNoMemory, "the host has too little free memory");
      return nullptr;
    }
    auto* session = new (place) Session(program, memories);
    if (is_well()) return session;
    session->destroy();
    return nullptr;
  }

  void destroy() {
    for (const Replay& replay : replays_) {
      if (replay.graph) api::destroy_replay.clean_up(replay.graph);
    }
    for (int64_t i = 0; i < count_; ++i) {
      if (owned_[i] != 0) api::release.clean_up(owned_[i]);
    }
    if (module_) api::unload_module.clean_up(module_);
    std::free(this);
  }

  void run(const void* const* inputs, void* const* outputs, int64_t* failure) {
    const int64_t* const bytes = program_.parameter_bytes();
    Device::wait_for_default_stream();
    for (int64_t i = 0; i < program_.inputs; ++i) {
      if (place(i, inputs[i]))
        api::copy(memories_[1 + i], pointer_to(inputs[i]), bytes[i], Device::stream());
    }
    for (int64_t i = 0; i < program_.outputs; ++i) place(program_.inputs + i, outputs[i]);
    if (program_.has_checks) api::fill(memories_[0], 0, kFailureBytes, Device::stream());
    issue_or_replay();
    for (int64_t i = 0, parameter = program_.inputs; i < program_.outputs; ++i, ++parameter) {
      if (memories_[1 + parameter] != pointer_to(outputs[i]))
        api::copy(pointer_to(outputs[i]), memories_[1 + parameter], bytes[parameter],
                  Device::stream());
    }
    if (program_.has_checks)
      api::copy(pointer_to(failure), memories_[0], kFailureBytes, Device::stream());
    api::synchronize.clean_up(Device::stream());
  }

 private:
  // A CUDA graph has its addresses built in.
  struct Replay {
    Pointer* memories = nullptr;
    Handle graph = nullptr;
  };

  Session(const Program& program, int64_t memories)
      : program_(program),
        count_(memories),
        memories_(reinterpret_cast<Pointer*>(this + 1)),
        owned_(memories_ + count_),
        kernels_(reinterpret_cast<Handle*>(owned_ + (1 + kReplays) * count_)) {
    for (int64_t i = 0; i < kReplays; ++i) replays_[i].memories = owned_ + (1 + i) * count_;
    if (program.kernels > 0) api::load_module(&module_, program.ptx());
    for (int64_t i = 0; i < program.kernels; ++i) {
      std::array<char, 32> name;
      std::snprintf(name.data(), name.size(), "kernel%" PRId64, i);
      api::get_kernel(&kernels_[i], module_, name.data());
    }
    memories_[0] = owned_[0] = Device::allocate(program.workspace_bytes);
    api::copy(memories_[0], pointer_to(program.static_data()), program.static_bytes,
              Device::stream());
    api::synchronize(Device::stream());
  }

  // Returns whether kernels get a copy.
  bool place(int64_t parameter, const void* tensor) {
    const int64_t bytes = program_.parameter_bytes()[parameter];
    memories_[1 + parameter] = pointer_to(tensor);
    const bool has_whole_words = parameter < program_.inputs || bytes % kWordBytes == 0;
    if (bytes == 0 ||
        (has_whole_words && pointer_to(tensor) % kVectorBytes == 0 && Device::holds(tensor)))
      return false;
    if (owned_[1 + parameter] == 0) owned_[1 + parameter] = Device::allocate(bytes);
    memories_[1 + parameter] = owned_[1 + parameter];
    return true;
  }

  // A graph is made the second time that its addresses are seen, so one call alone pays for none.
  void issue_or_replay() {
    if (!is_well()) return;
    if (!may_replay_) return issue_commands(program_, kernels_, memories_);
    for (Replay& replay : replays_) {
      if (!std::equal(memories_, memories_ + count_, replay.memories)) continue;
      if (!replay.graph) capture(replay);
      if (is_well()) return api::replay(replay.graph, Device::stream());
      // A library may refuse to be captured. Any other failure will happen again.
      may_replay_ = false;
      start_afresh();
      return issue_commands(program_, kernels_, memories_);
    }
    Replay& oldest = replays_[next_replay_++ % kReplays];
    if (oldest.graph) api::destroy_replay(std::exchange(oldest.graph, nullptr));
    issue_commands(program_, kernels_, memories_);
    if (is_well()) std::copy_n(memories_, count_, oldest.memories);
  }

  void capture(Replay& replay) const {
    api::begin_capture(Device::stream(), api::kCaptureThreadLocal);
    if (!is_well()) return;
    issue_commands(program_, kernels_, memories_);
    Handle graph = nullptr;
    api::end_capture.clean_up(Device::stream(), &graph);
    api::instantiate(&replay.graph, graph, 0);
    if (graph) api::destroy_graph.clean_up(graph);
  }

  const Program& program_;
  int64_t count_;      // Of memories.
  Pointer* memories_;  // Those of this call.
  Pointer* owned_;     // The workspace, and the copies that have been needed.
  Handle* kernels_;
  Handle module_ = nullptr;
  std::array<Replay, kReplays> replays_;
  int64_t next_replay_ = 0;
  bool may_replay_ = program_.is_replayable != 0;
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
    if (!*session) *session = Session::create(program);
  });
}

Outcome run(const Program& program, Session** session, const void* const* inputs,
            void* const* outputs, int64_t* failure) {
  return with_device([&] {
    if (!*session) *session = Session::create(program);
    if (*session) (*session)->run(inputs, outputs, failure);
  });
}

// These two fail only where the driver has shut down, or the context is lost, and all with it.
void unload(Session* session) {
  with_device([&] { session->destroy(); });
}

void release_managed(void* memory) {
  with_device([&] { api::release(pointer_to(memory)); });
}

Outcome allocate_managed(int64_t bytes, void** memory) {
  return with_device(
      [&] { *memory = std::bit_cast<void*>(Device::allocate(bytes, /*is_managed=*/true)); });
}

}  // namespace tangram::runtime::cuda
