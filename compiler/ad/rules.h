// Each op's derivative. The passes own zeros, activity, accumulation and locations, so that a
// rule reads like its formula.

#ifndef COMPILER_AD_RULES_H_
#define COMPILER_AD_RULES_H_

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <functional>
#include <optional>
#include <utility>

#include "compiler/ad/cotangent.h"
#include "compiler/ad/tangent.h"
#include "compiler/ir/control.h"

namespace tangram::ad {

// An op of a linear function, as a transpose rule sees it.
struct LinearOp {
  struct Operand {
    ir::Type type;
    // For an operand that is not linear: its value in the transposed function.
    ir::Value coefficient;
    // For one that is.
    Accumulator* accumulator = nullptr;
    // Whether its cotangent goes straight to memory, so that a part of it is best added in place.
    bool is_stored = false;

    bool is_linear() const { return accumulator != nullptr; }
  };

  ir::OpSpec spec;
  std::vector<Operand> operands;

  // Those of the operands from `first` on, which are not linear.
  ir::Values coefficients_from(int64_t first) const;

  // Adds `cotangent()` to an operand's accumulator, if it has one.
  template <typename Make>
  void send(int64_t position, Make cotangent) const {
    if (operands[position].is_linear()) *operands[position].accumulator += cotangent();
  }
};

class Rules {
 public:
  // Called only for an inexact result, and if some operand's tangent is not zero.
  using Linearize = std::function<absl::StatusOr<Tangent>(ir::Op, const Tangents&)>;

  using Transpose = std::function<void(const LinearOp&, const Cotangent&)>;

  static const Rules& all();

  // Null if there is none.
  const Linearize* find_linearize(ir::OpKind kind) const;
  const Transpose* find_transpose(ir::OpKind kind) const;
  bool is_flat(ir::OpKind kind, int64_t operand) const { return flat_.contains({kind, operand}); }

  // The op's derivative in this operand is zero, so no tangent passes that way.
  void flat(ir::OpKind kind, int64_t operand) { flat_.emplace(kind, operand); }
  void linearize(ir::OpKind kind, Linearize rule);
  void linearize(ir::OpKind kind, Tangent (*rule)(ir::Op, const Tangent&));
  void linearize(ir::OpKind kind, Tangent (*rule)(ir::Op, const Tangent&, const Tangent&));
  // For each op that its ODS declares linear in any way.
  void transpose(ir::OpKind kind, Transpose rule) { transpose_[kind] = std::move(rule); }

  // An op that is linear in all its inexact operands is its own derivative, and needs only a
  // transpose.
  void linear(ir::OpKind kind, Transpose rule);
  // The same for one operand, whose cotangent the rule returns.
  void linear(ir::OpKind kind,
              Cotangent (*rule)(const ir::OpSpec&, const ir::Type& input, const Cotangent&));

 private:
  absl::flat_hash_map<ir::OpKind, Linearize> linearize_;
  absl::flat_hash_map<ir::OpKind, Transpose> transpose_;
  absl::flat_hash_set<std::pair<ir::OpKind, int64_t>> flat_;
};

// One for each family of plain ops in rules/.
void add_elementwise_rules(Rules& rules);
void add_check_rules(Rules& rules);
void add_contraction_rules(Rules& rules);
void add_indexing_rules(Rules& rules);

void add_reduction_rules(Rules& rules);

void add_structure_rules(Rules& rules);

// ---- Ops with regions, whose rules call the passes again

struct ControlFragment {
  ir::Values results;  // Of the primal op.
  Ints wrt;            // The operands whose tangents it takes,
  Ints of;             // and the results whose tangents it gives.
  // Builds in the linear function.
  std::function<absl::StatusOr<ir::Values>(LinearFunction&, const ir::Values& tangents)> tangents;
};

// Builds the primal op, with its residuals. `active` has the values, in the op's source and its
// regions, whose tangents are needed and may not be zero.
absl::StatusOr<ControlFragment> linearize_control(const ir::Control& op, const ir::ValueSet& active,
                                                  LinearFunction& linear);

using Cotangents = std::vector<std::optional<Cotangent>>;

// `linear` has the linear values, of the regions too.
absl::Status transpose_control(ir::Op op, const std::vector<LinearOp::Operand>& operands,
                               const Cotangents& results, const ir::ValueSet& linear);

}  // namespace tangram::ad

#endif  // COMPILER_AD_RULES_H_
