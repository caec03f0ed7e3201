// A program's CUDA graphs. The caller has the Device.

#ifndef RUNTIME_CUDA_REPLAYS_H_
#define RUNTIME_CUDA_REPLAYS_H_

#include "runtime/cuda/commands.h"

namespace tangram::runtime::cuda {

class Replays {
 public:
  // A graph has its addresses built in, and a caller's tensors often alternate among a few places.
  static constexpr int64_t kGraphs = 4;

  // `table` has room for `memories` addresses for each graph.
  Replays(const Program& program, int64_t memories, Pointer* table);
  ~Replays();
  Replays(const Replays&) = delete;
  Replays& operator=(const Replays&) = delete;

  // Puts one call on the stream: as a graph from the second time that its addresses are seen, so
  // that one call alone pays for none.
  void issue(const Resources& resources);

 private:
  struct Replay {
    Pointer* memories = nullptr;
    Handle graph = nullptr;
    int64_t releases = 0;  // Of shared memory, when it was captured.
  };

  void issue_anew(const Resources& resources, Issuing issuing) const;
  void capture(Replay& replay, const Resources& resources) const;

  const Program& program_;
  int64_t memories_;
  std::array<Replay, kGraphs> replays_;
  int64_t next_ = 0;
  bool may_replay_ = program_.is_replayable != 0;
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_REPLAYS_H_
