#ifndef COMPILER_LOOP_IR_OPTIMIZE_FRONTIER_H_
#define COMPILER_LOOP_IR_OPTIMIZE_FRONTIER_H_

#include <absl/container/btree_set.h>

#include <tuple>
#include <vector>

#include "compiler/loop_ir/program.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

// Hands out a block's statements from last to first, each once all its consumers are placed.
class Frontier {
 public:
  Frontier(const Block& block, const FusionTuning& tuning);

  // The most urgent first.
  Ints ready(size_t most) const;
  const absl::btree_set<int64_t>& ready_readers(int64_t buffer) const {
    return ready_readers_[buffer];
  }
  // Returns the producers that this makes ready.
  Ints place(int64_t id);

 private:
  struct Entry {
    Ints inputs;
    Ints producers;
    int64_t consumers_left = 0;
    int64_t level = 0;  // The longest chain of producers.
    bool is_matmul = false;
    bool is_light = false;
  };
  using Priority = std::tuple<bool, int64_t, bool, int64_t>;

  void link(const Block& block);
  void weigh(const Block& block, const FusionTuning& tuning);
  void delay_starts(const Entry& step);
  Priority priority(int64_t id) const;
  void make_ready(int64_t id);

  std::vector<Entry> entries_;
  absl::btree_set<Priority> ready_;
  std::vector<absl::btree_set<int64_t>> ready_readers_;
};

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_OPTIMIZE_FRONTIER_H_
