// Notes that a graph keeps for its derivatives. A tg.mark is the identity of its first operand.

#ifndef COMPILER_COMPOSITES_MARKS_H_
#define COMPILER_COMPOSITES_MARKS_H_

#include <cstdint>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

enum class Role : uint8_t {
  kKink,      // Where it equals the second operand, what follows has a corner, as abs has.
  kEdge,      // A kink that a rectifier's may cancel, after one derivative.
  kCone,      // The same for a length, whose curvature grows without bound towards the corner.
  kSpectrum,  // The matrix of an eigh or an svd whose vectors have been differentiated.
  kGap,       // A distance between two values of a spectrum.
  kSource,    // An argument, from which the ways off the corners are found.
  kLimit,     // A plain derivative. A with_tangent puts its limit in its place.
  kChoice,    // A condition: see `choose`.
  kDifferentiated,  // A 0 that becomes 1 when the custom_jvp around it is differentiated.
  kSolution,        // A solver's answer, in a linear_map that is a linear solve.
};

struct Note {
  Role role;
  int64_t order = 0;  // How often what it marks has been differentiated.
  int64_t seed = 0;   // Tells marks of one role apart.
};

Value mark(Value x, Value corner, const Note& note);
inline Value mark(Value x, const Note& note) { return mark(x, x, note); }
bool has_role(Value x, Role role);
// Of a mark that has a role.
Note note_of(Value mark);

// `x`, as the operand of a length that is zero where `is_tip` holds.
Value at_cone(Value x, Value is_tip);

// A select between numbers that are all sound, as a rectifier's or a triangle's is. Reverse mode
// spares itself the cost of taking its mask through gathers and products.
inline Value choose(Value condition, Value on_true, Value on_false) {
  return select(mark(condition, {Role::kChoice}), on_true, on_false);
}

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_MARKS_H_
