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

  // Whether a parameter is better copied to a fixed place, since calls keep missing their graphs as
  // it moves among many: a batch of a data set, say, or a result that is kept. The call
  // would then copy `staged_bytes` for that reason.
  bool wanders(int64_t memory, Pointer address, int64_t staged_bytes) const;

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
  int64_t misses_ = 0;  // In a row.
  bool may_replay_ = program_.replayed_launches > 0;
  bool is_required_ = false;
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_REPLAYS_H_
