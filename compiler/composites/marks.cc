#include "compiler/composites/marks.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <string_view>

namespace tangram::ir {
namespace {

// Saved graphs hold these.
constexpr std::array<std::string_view, 10> kRoleNames = {
    "kink",   "edge",  "cone",   "spectrum",       "gap",
    "source", "limit", "choice", "differentiated", "solution"};

std::string_view name_of(Role role) { return kRoleNames[static_cast<size_t>(role)]; }

}  // namespace

Value mark(Value x, Value corner, const Note& note) {
  const OpSpec spec{OpKind::Mark,
                    {{attr::role, std::string(name_of(note.role))},
                     {attr::order, note.order},
                     {attr::seed, note.seed}}};
  return Builder::current().create(spec, {{x, corner}});
}

bool has_role(Value x, Role role) {
  return x.is(OpKind::Mark) && (is_inexact(x.dtype()) || role >= Role::kChoice) &&
         x.producer().get(attr::role) == name_of(role);
}

Note note_of(Value mark) {
  // A file may hold any numbers.
  constexpr int64_t kMost = int64_t{1} << 30;
  const OpSpec spec = mark.producer().spec();
  return {
      static_cast<Role>(std::ranges::find(kRoleNames, spec.get(attr::role)) - kRoleNames.begin()),
      std::clamp<int64_t>(spec.get(attr::order), 0, kMost),
      std::clamp<int64_t>(spec.get(attr::seed), 0, kMost)};
}

Value at_cone(Value x, Value is_tip) {
  const Value nowhere = full_like(x, std::numeric_limits<double>::quiet_NaN());
  return mark(x, select(is_tip, 0, nowhere), {Role::kCone});
}

}  // namespace tangram::ir
