#include "tangram/debug.h"

#include <string>

#include "compiler/ir/checks.h"
#include "frontends/cpp/ops/apply.h"

namespace tangram {

using ir::Values;

void check(const Operand& condition, std::string_view message) {
  detail::Call("check", {condition}).all([&](const Values& v) -> absl::StatusOr<Values> {
    if (v[0].dtype() != DType::boolean)
      return error("needs a condition of bools, such as `x > 0`, not {}", v[0].type());
    fail_if(logical_not(v[0]), std::string(message));
    return Values();
  });
}

void detail::print_line(const TextAtSite& format, const std::vector<Operand>& values) {
  // Each value keeps its own type, so none is the other's peer.
  Call("debug_print", {Operand(true, format.site)}, values).all([&](const Values& v) {
    print(v[0], std::string(format.value), all_after(v, 1));
    return Values();
  });
}

}  // namespace tangram
