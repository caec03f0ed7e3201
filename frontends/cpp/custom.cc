#include "tangram/custom.h"

#include <algorithm>

#include "compiler/ad/custom.h"
#include "frontends/cpp/state.h"

namespace tangram::detail {

Tensors as_derivative(Rule rule, const Outline& wanted, const Outline& given, Site site) {
  const Outline adapted = yielding_to(wanted, given, site);
  const bool is_forward = rule == Rule::jvp;
  const std::string change = difference(wanted, adapted, "in the function", "in the rule", site);
  const auto type_of = [&](const Tensor& tensor) { return tensor.state(site).type; };
  if (change.empty() &&
      !std::ranges::equal(wanted.leaves.tensors, adapted.leaves.tensors, {}, type_of, type_of)) {
    fail(error("a custom rule has to keep the bounded extents of its function's arguments\n"
               "help: truncate and pad outside the function"),
         site);
  }
  if (change.empty()) return adapted.leaves.tensors;
  fail(error("the rule of a {} has to give a {} like each {}: {}\nhelp: tangram::zeros_like gives "
             "one that is zero",
             is_forward ? "custom_jvp" : "custom_vjp", is_forward ? "tangent" : "cotangent",
             is_forward ? "result" : "argument", change),
       site);
}

Tensors result_examples(const Closure& closure) {
  return map(types_of(values_of(closure.program->function.results())), [](const ir::Type& type) {
    return example_like({.type = type, .shape = {}}, type.shape);
  });
}

Tensors run_with_rules(const Closure& closure, const Closure& rule, const Closure& pullback,
                       const Tensors& arguments, Site site) {
  std::vector closures = {closure, rule, pullback};
  std::erase_if(closures, [](const Closure& one) { return !one.program; });
  return record_with(
      closures, arguments, site, [&](const std::vector<ir::Bound>& bodies, const ir::Values& x) {
        if (rule.program && pullback.program)
          return ad::custom_jvp_and_vjp(x, bodies[0], bodies[1], bodies[2]);
        return (rule.program ? ad::custom_jvp : ad::custom_vjp)(x, bodies[0], bodies[1]);
      });
}

}  // namespace tangram::detail
