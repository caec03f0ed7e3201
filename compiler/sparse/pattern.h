// Runs a function on facts, through its loops and branches. No number is ever tried in place of an
// unknown one, so what it finds holds for all inputs.

#ifndef COMPILER_SPARSE_PATTERN_H_
#define COMPILER_SPARSE_PATTERN_H_

#include <absl/container/node_hash_map.h>
#include <absl/status/statusor.h>

#include <optional>
#include <vector>

#include "compiler/sparse/facts.h"

namespace tangram::sparse {

// The error for a derivative that is past the limits.
absl::Status too_dense();
bool is_too_dense(const absl::Status& status);

class PatternFinder {
 public:
  explicit PatternFinder(int64_t columns) : pool_(columns) {}

  absl::StatusOr<Facts> run(ir::Function function, Facts arguments);
  absl::StatusOr<Facts> run_control(ir::Op op, Facts operands);
  IndexSets& pool() { return pool_; }

 private:
  // An op, with the places of its operands and results among its function's facts.
  struct Step {
    ir::Op op;
    std::optional<PlainRule> rule;
    Ints operands;
    std::vector<bool> is_last_use;
    Ints results;
  };
  struct Program {
    std::vector<Step> steps;
    Ints results;
    int64_t values;
  };

  Program& program_of(ir::Function function);
  absl::StatusOr<Facts> run_scan(ir::Op op, ir::Roles<Fact> operands);
  // For a scan's body, results that hold for each of the next `steps`, given rows that hold for
  // each.
  absl::StatusOr<Facts> run_widened(ir::Function body, const Facts& invariants, Facts carries,
                                    const Facts& rows, int64_t steps);
  // A fact that holds for each of a scan's rows from `first` up to `end`.
  Fact any_row_of(const Fact& all, const ir::Type& row, int64_t first, int64_t end);
  absl::StatusOr<Facts> run_while(ir::Op op, ir::Roles<Fact> operands);
  absl::StatusOr<Facts> run_switch(ir::Op op, const ir::Roles<Fact>& operands);
  // Makes `fact` hold for the `other` case too, and returns whether that changed it.
  bool widen(Fact& fact, const Fact& other);

  IndexSets pool_;
  absl::node_hash_map<const void*, Program> programs_;
  int64_t work_ = 0;
};

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_PATTERN_H_
