#include "runtime/cuda/replays.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/cuda/conditions.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/shared_memory.h"

namespace tangram::runtime::cuda {
namespace {

void destroy(Handle& graph) {
  if (graph) api::destroy_replay.clean_up(std::exchange(graph, nullptr));
}

}  // namespace

Replays::Replays(const Program& program, int64_t memories, Pointer* table)
    : program_(program), memories_(memories) {
  for (int64_t i = 0; i < kGraphs; ++i) replays_[i].memories = table + i * memories;
  const char* const asked = std::getenv("TANGRAM_CUDA_GRAPHS");
  if (!asked || *asked == '\0') return;
  is_required_ = std::strcmp(asked, "required") == 0;
  may_replay_ = may_replay_ && is_required_;
  if (!is_required_ && std::strcmp(asked, "off") != 0)
    fail(Outcome::kUnsuitableMachine, "TANGRAM_CUDA_GRAPHS is `%s`, not `required` or `off`",
         asked);
}

Replays::~Replays() {
  for (Replay& replay : replays_) destroy(replay.graph);
}

void Replays::issue(const Resources& resources) {
  if (!is_well()) return;
  if (!may_replay_) return issue_anew(resources, Issuing::kRunning);
  for (Replay& replay : replays_) {
    if (!std::equal(resources.memories, resources.memories + memories_, replay.memories)) continue;
    misses_ = 0;
    if (replay.releases != SharedMemory::releases()) destroy(replay.graph);
    if (!replay.graph) capture(replay, resources);
    if (is_well()) return api::replay(replay.graph, Device::stream());
    if (is_required_) return;
    // A library may refuse to be captured, and an older driver has no conditional nodes. Any other
    // failure will happen again.
    may_replay_ = outcome() == Outcome::kNoMemory;
    start_afresh();
    return issue_anew(resources, Issuing::kRunning);
  }
  ++misses_;
  Replay& oldest = replays_[next_++ % kGraphs];
  destroy(oldest.graph);
  issue_anew(resources, Issuing::kRunning);
  if (is_well()) std::copy_n(resources.memories, memories_, oldest.memories);
}

bool Replays::wanders(int64_t memory, Pointer address, int64_t staged_bytes) const {
  // A launch costs the host as much as a copy does, and the device as much as a copy of this size.
  constexpr int64_t kBytesPerLaunch = 1 << 20;
  constexpr int64_t kFewestLaunches = 8;
  const int64_t launches = program_.replayed_launches;
  if (!may_replay_ || misses_ <= kGraphs || launches < kFewestLaunches ||
      staged_bytes > launches * kBytesPerLaunch)
    return false;
  // One that only alternates has had this address twice.
  return std::ranges::count(replays_, address,
                            [&](const Replay& replay) { return replay.memories[memory]; }) < 2;
}

void Replays::issue_anew(const Resources& resources, Issuing issuing) const {
  if (program_.has_checks)
    api::fill(resources.memories[kStatics], 0, kFailureBytes, Device::stream());
  issue_commands(program_, resources, issuing);
}

void Replays::capture(Replay& replay, const Resources& resources) const {
  issue_commands(program_, resources, Issuing::kPreparing);
  replay.releases = SharedMemory::releases();
  api::begin_capture(Device::stream(), api::kCaptureThreadLocal);
  if (!is_well()) return;
  Handle whole = captured_graph();
  issue_anew(resources, Issuing::kCapturing);
  Handle ended = nullptr;
  api::end_capture.clean_up(Device::stream(), &ended);
  api::instantiate(&replay.graph, whole, 0);
  // A failure may have left the capture in a body. If the driver gives no graph, it has cleared up.
  if (ended && whole) api::destroy_graph.clean_up(whole);
}

}  // namespace tangram::runtime::cuda
