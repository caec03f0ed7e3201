#include "compiler/ir/flow.h"

#include "compiler/ir/control.h"

namespace tangram::ir {

std::vector<Link> links_of_regions(Op op) {
  using enum OpKind;
  const Control control(op);
  const Values operands = op.operands();
  const Values results = op.results();
  std::vector<Link> links;
  const auto in_order = [&](const Values& from, const Values& to) {
    for (size_t i = 0; i < std::min(from.size(), to.size()); ++i)
      links.emplace_back(from[i], to[i]);
  };
  const auto to_each = [&](Value from, const Values& to) {
    for (Value value : to) links.emplace_back(from, value);
  };
  const auto arguments = [&](int64_t region) {
    return values_of(control.regions[region].arguments());
  };

  if (has_rule(op.kind())) {
    if (op.kind() == CustomJvp) in_order(operands, arguments(0));
    for (Value value : concat(operands, results, yielded(op, 0), yielded(op, 1)))
      links.emplace_back(value, results[0]);
    to_each(results[0], results);
  } else if (is_loop(op.kind())) {
    const size_t count = control.carries.size();
    const Values carries = first_of(own_arguments(op, 0), count);
    in_order(operands, arguments(0));
    in_order(yielded(op, 0), carries);
    in_order(concat(carries, all_after(yielded(op, 0), count)), results);
    if (op.kind() == While) {
      in_order(arguments(0), arguments(1));
      to_each(yielded(op, 1)[0], carries);
    }
  } else {
    for (Function region : control.regions) {
      in_order(operands, values_of(region.arguments()));
      in_order(values_of(region.results()), results);
    }
    if (op.kind() == Switch) to_each(control.inputs[0], results);
  }
  return links;
}

void Flow::link(Value from, Value to) {
  users_[from].push_back(to);
  sources_[to].push_back(from);
}

void Flow::add(const std::vector<Op>& ops) {
  for (Op op : ops) {
    if (!is_control(op.kind())) {
      for (Value result : op.results()) {
        for (Value operand : op.operands()) link(operand, result);
      }
      continue;
    }
    for (const auto& [from, to] : links_of_regions(op)) link(from, to);
    for (Function region : op.regions()) add(region.ops());
  }
}

ValueSet Flow::search(const ValueMap<Values>& links, Values pending) {
  ValueSet found;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    const auto next = links.find(value);
    if (found.insert(value).second && next != links.end())
      pending.insert(pending.end(), next->second.begin(), next->second.end());
  }
  return found;
}

}  // namespace tangram::ir
