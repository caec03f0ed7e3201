#include "tangram/control.h"

#include <algorithm>
#include <variant>

#include "compiler/ir/loops.h"
#include "frontends/cpp/ops/apply.h"

namespace tangram::detail {
namespace {

using ir::Values;
using Bodies = std::vector<ir::Bound>;

int64_t length_of(const Outline& inputs, const ScanOptions& options, Site site) {
  const Tensors& tensors = inputs.leaves.tensors;
  if (!options.length && tensors.empty())
    fail(error("a loop over no tensor needs a `length`"), site);
  const int64_t length = options.length ? *options.length : tensors[0].extent(0, site);
  if (length < 0 || length > ir::kMaxElements)
    fail(error("a loop's length has to be from 0 to 2^44, not {}", length), site);
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].extent(0, site) == length) continue;
    fail(error("a loop of {} steps cannot go through the rows of {}, which is {}\nhelp: capture a "
               "tensor that all steps share",
               length, inputs.names[i], tensors[i].state(site).type),
         site);
  }
  return length;
}

void require_scalar(std::string_view what, const ir::Type& type, bool is_bool, Site site) {
  if (type.rank() == 0 && (is_bool ? type.dtype == DType::boolean : is_integer(type.dtype))) return;
  std::string_view help = "tangram::vmap makes one choice for each element";
  if (is_bool)
    help =
        "reduce it with tangram::any or tangram::all; to decide for each element, use "
        "tangram::select or tangram::vmap";
  if (type.rank() == 0) help = is_bool ? "compare it, as in `x != 0`" : "tangram::convert it";
  fail(error("{} has to be {} scalar, not {}\nhelp: {}", what, is_bool ? "a bool" : "an integer",
             type, help),
       site);
}

// A number becomes an i64.
Tensor as_integer(std::string_view what, const Operand& operand) {
  Tensor tensor = as_tensor(operand, DType::i64);
  require_scalar(what, tensor.state(operand.site).type, /*is_bool=*/false, operand.site);
  return tensor;
}

// The branches' results, where a precision that comes from C++ numbers alone gives way to another
// branch's.
std::vector<Outline> in_one_precision(const std::vector<Branch>& branches, Site site) {
  std::vector<Outline> results = ir::each(branches, &Branch::result);
  for (const Branch& other : branches) {
    const Tensors& models = other.result.leaves.tensors;
    for (Outline& result : results) {
      Tensors& tensors = result.leaves.tensors;
      for (size_t i = 0; i < std::min(tensors.size(), models.size()); ++i) {
        const Tensor::State& own = tensors[i].state(site);
        const Tensor::State& model = models[i].state(site);
        if (!model.is_weak && gives_way_to(model.type.dtype, own))
          tensors[i] = example_like(model, own.shape);
      }
    }
  }
  return results;
}

}  // namespace

// A carry keeps its precision from trip to trip, even if it starts as a C++ number.
Tensors carry_examples(const Tensors& carries, Site site) {
  return ir::each(carries, [&](const Tensor& carry) {
    Tensor::State state = carry.state(site);
    state.is_weak = false;
    return example_like(state, state.shape);
  });
}

Tensors row_examples(const Outline& inputs, Site site) {
  Tensors rows;
  for (const Tensor& input : inputs.leaves.tensors) {
    const Tensor::State& state = input.state(site);
    if (state.shape.empty()) {
      fail(error("a loop cannot go through the rows of {}, which is {}\nhelp: capture a tensor "
                 "that all steps share",
                 inputs.names[rows.size()], state.type),
           site);
    }
    rows.push_back(example_like(state, ir::all_after(state.shape, 1)));
  }
  return rows;
}

Tensors as_next_carry(const Outline& carry, const Outline& next, Site site) {
  const Outline adapted = yielding_to(carry, next, site);
  if (const std::string change = difference(carry, adapted, "before a trip", "after it", site);
      !change.empty()) {
    fail(error("a loop's body changes the type of its carry: {}\n"
               "help: start with the shape and the element type that the body gives "
               "(tangram::broadcast_to, tangram::convert); "
               "what grows with each trip belongs in a scan's outputs",
               change),
         site);
  }
  if (carry.leaves.plain_values != next.leaves.plain_values) {
    fail(error("a loop's body changes a plain C++ value in its carry, but is traced only "
               "once\nhelp: carry tangram::tensor(value) instead"),
         site);
  }
  return adapted.leaves.tensors;
}

Tensors run_scan(const Closure& body, const Tensors& carries, const Outline& inputs,
                 const ScanOptions& options, Site site) {
  const int64_t length = length_of(inputs, options, site);
  return record_with({body}, ir::join(carries, inputs.leaves.tensors), site,
                     [&](const Bodies& bodies, const Values& values) {
                       const Values starts = first_of(values, carries.size());
                       const Values stacks = all_after(values, carries.size());
                       return options.checkpoint
                                  ? scan_in_blocks(starts, stacks, length, options.reverse,
                                                   bodies[0])
                                  : ir::scan(starts, stacks, length, options.reverse, bodies[0]);
                     });
}

Tensors run_while(const Closure& test, const Closure& body, const Tensors& carries,
                  const WhileOptions& options, Site site) {
  require_scalar("a loop's condition", test.program->function.results()[0].value.type(),
                 /*is_bool=*/true, site);
  if (options.max_trips.value_or(0) < 0) fail(error("`max_trips` cannot be negative"), site);
  return record_with({body, test}, carries, site, [&](const Bodies& bodies, const Values& starts) {
    return ir::while_loop(starts, options.max_trips, bodies[0], bodies[1]);
  });
}

Tensors run_branch(Choice choice, const Operand& selector, const std::vector<Branch>& branches,
                   const Tensors& arguments) {
  const Site site = selector.site;
  const bool is_cond = choice == Choice::by_condition;
  const Tensor index = is_cond ? as_tensor(selector, DType::boolean)
                               : as_integer("the index of a switch_case", selector);
  if (is_cond)
    require_scalar("the condition of a cond", index.state(site).type, /*is_bool=*/true, site);

  const std::vector<Outline> results = in_one_precision(branches, site);
  const Outline& first = results[0];
  for (size_t i = 1; i < branches.size(); ++i) {
    const std::string change =
        difference(first, results[i], is_cond ? "if true" : "in branch 0",
                   is_cond ? "if false" : fmt::format("in branch {}", i), site);
    if (!change.empty()) {
      fail(error("the branches disagree: {}\nhelp: give them one shape and one element type "
                 "(tangram::broadcast_to, tangram::convert, tangram::zeros_like)",
                 change),
           site);
    }
    if (first.leaves.plain_values != branches[i].result.leaves.plain_values) {
      fail(error("the branches return different plain C++ values, which nothing can choose between "
                 "at run time\nhelp: return tangram::tensor(value) instead"),
           site);
    }
  }
  return record_with(
      ir::each(branches, &Branch::closure), ir::join(arguments, Tensors{index}), site,
      [&](const Bodies& bodies, const Values& values) {
        return switch_on(values.back(), std::ssize(bodies), [&](int64_t branch) {
          Values own = bodies[is_cond ? 1 - branch : branch](first_of(values, arguments.size()));
          for (size_t i = 0; i < own.size(); ++i)
            own[i] = convert(own[i], first.leaves.tensors[i].dtype());
          return own;
        });
      });
}

Tensors run_checkpoint(const Closure& closure, const Tensors& arguments, Site site) {
  return record_with({closure}, arguments, site, [](const Bodies& bodies, const Values& values) {
    return ir::checkpoint(/*recomputes=*/false, [&] { return bodies[0](values); });
  });
}

std::pair<Tensor, std::optional<int64_t>> count_from(const Operand& begin, const Operand& end,
                                                     const ForOptions& options) {
  const Tensor first = as_integer("the start of a for_loop", begin);
  const Tensor last = as_integer("the end of a for_loop", end);
  if (std::holds_alternative<Tensor>(begin.value) || std::holds_alternative<Tensor>(end.value)) {
    if (options.checkpoint)
      fail(error("a for_loop needs C++ numbers as its bounds to checkpoint"), begin.site);
    return {convert({first, begin.site}, DType::i64), std::nullopt};
  }
  // As unsigned numbers, whose difference cannot overflow.
  const uint64_t distance =
      std::min<uint64_t>(last.item<uint64_t>() - first.item<uint64_t>(), INT64_MAX);
  return {first, last.item<int64_t>() > first.item<int64_t>() ? static_cast<int64_t>(distance) : 0};
}

}  // namespace tangram::detail
