#include "tangram/control.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <set>
#include <variant>

#include "compiler/composites/loops.h"
#include "compiler/ir/checks.h"
#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/varying.h"

namespace tangram::detail {
namespace {

// Only this NaN will do, since a negative integer has the bits of another.
template <typename Real>
bool is_quiet_nan(std::string_view bytes) {
  const Real nan = std::numeric_limits<Real>::quiet_NaN();
  return bytes == std::string_view(reinterpret_cast<const char*>(&nan), sizeof nan);
}

// A derivative's plain floats are NaN, and stand for any number.
bool plain_values_agree(const Leaves& a, const Leaves& b) {
  const auto take = [](std::string_view& rest) {
    size_t size = 0;
    const char* colon = std::from_chars(rest.begin(), rest.end(), size).ptr;
    rest = {colon + 1 + size, rest.end()};
    return std::string_view(colon + 1, size);
  };
  const auto is_open = [](std::string_view x) {
    return is_quiet_nan<float>(x) || is_quiet_nan<double>(x);
  };
  std::string_view first = a.plain_values;
  std::string_view second = b.plain_values;
  while (!first.empty() && !second.empty()) {
    const std::string_view x = take(first);
    const std::string_view y = take(second);
    if (x != y && !is_open(x) && !is_open(y)) return false;
  }
  return first == second;
}

using ir::Values;
using Bodies = std::vector<ir::Bound>;

ir::Extent length_of(const Outline& inputs, const ScanOptions& options, Site site) {
  const Tensors& tensors = inputs.leaves.tensors;
  if (!options.length && tensors.empty())
    fail(error("a loop over no tensor needs a `length`"), site);
  if (const int64_t given = options.length.value_or(0); given < 0 || given > ir::kMaxElements)
    fail(error("a loop's length has to be from 0 to 2^44, not {}", given), site);
  ir::Extent length = options.length ? *options.length : tensors[0].state(site).type.shape[0];
  if (options.checkpoint && !length.is_static())
    fail(error("a loop needs a static length to checkpoint, not {}\nhelp: tangram::checkpoint its "
               "body",
               length),
         site);
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].state(site).type.shape[0] == length) continue;
    fail(error("a loop of {} steps cannot go through the rows of {}, which is {}\nhelp: capture a "
               "tensor that all steps share",
               length, inputs.names[i], tensors[i].state(site).type),
         site);
  }
  return length;
}

ir::Types types_of(const Tensors& tensors, Site site) {
  return ir::map(tensors, [&](const Tensor& tensor) { return tensor.state(site).type; });
}

ir::Types result_types(const Closure& closure) {
  return types_of(values_of(closure.program->function.results()));
}

Varying varying_carries(const Closure& body, const Tensors& carries, Site site) {
  const ir::Types taken = types_of(values_of(body.program->function.arguments()));
  return Varying::between(types_of(carries, site), ir::first_of(taken, carries.size()));
}

// The rows of a stack have one shape, so each bounded extent has to come from outside the loop.
void check_rows(const Closure& body, const Varying& carries, Site site) {
  std::set<std::string> invariant;
  for (const ir::Type& type : types_of(values_of(body.program->function.arguments()))) {
    for (const ir::Extent& extent : type.shape) {
      if (std::ranges::count(carries.extents, extent) == 0) invariant.merge(extent.names());
    }
  }
  for (const ir::Parameter& row :
       ir::all_after(body.program->function.results(), carries.types.size())) {
    for (const ir::Extent& extent : row.value.shape()) {
      if (!extent.is_bounded() || std::ranges::includes(invariant, extent.names())) continue;
      fail(error("a scan cannot stack {}, whose shape may differ between iterations\n"
                 "help: truncate outside the loop, or stack its pad_to_match and its shape_of",
                 row.value.type()),
           site);
    }
  }
}

Varying varying_results(const std::vector<Closure>& closures, Site site) {
  return unwrap(Varying::over(ir::map(closures, result_types), &ir::Extent::is_bounded), site);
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
  std::vector<Outline> results = ir::map(branches, &Branch::result);
  for (const Branch& other : branches) {
    const Tensors& models = other.result.leaves.tensors;
    for (Outline& result : results) {
      Tensors& tensors = result.leaves.tensors;
      for (size_t i = 0; i < std::min(tensors.size(), models.size()); ++i) {
        const Tensor::State& own = tensors[i].state(site);
        const Tensor::State& model = models[i].state(site);
        if (!model.is_weak && gives_way_to(model.type.dtype, own))
          tensors[i] = example_like(model, own.type.shape);
      }
    }
  }
  return results;
}

}  // namespace

Closure trace_loop(const std::function<Closure(const Tensors&)>& trace_on, const Tensors& carries,
                   Site site) {
  // Enough for a bound that doubles with each iteration to reach its limit.
  constexpr int kMostTraces = 16;
  Varying assumed{types_of(carries, site), {}};
  for (int traces = 1;; ++traces) {
    Tensors examples;
    for (const Tensor& carry : carries) {
      // A carry keeps its precision between iterations, even if it starts as a C++ number.
      Tensor::State state = carry.state(site);
      state.is_weak = false;
      examples.push_back(example_like(state, assumed.types[examples.size()].shape));
    }
    Closure body = trace_on(examples);
    const ir::Types next = ir::first_of(result_types(body), carries.size());
    const auto is_assumed = [&](const ir::Extent& extent) {
      return std::ranges::count(assumed.extents, extent) > 0;
    };
    const Varying needed = unwrap(Varying::over({assumed.types, next}, is_assumed), site);
    if (needed.is_like(assumed)) return body;
    if (traces == kMostTraces) {
      fail(error("a loop's carry grows without a bound: from ({}) to ({}) in one iteration\n"
                 "help: dynamic_truncate it by a C++ number too",
                 fmt::join(assumed.types, ", "), fmt::join(next, ", ")),
           site);
    }
    assumed = needed;
  }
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
    rows.push_back(example_like(state, ir::all_after(state.type.shape, 1)));
  }
  return rows;
}

Tensors as_next_carry(const Outline& carry, const Outline& next, Site site) {
  const Outline adapted = yielding_to(carry, next, site);
  if (const std::string change =
          difference(carry, adapted, "before an iteration", "after it", site);
      !change.empty()) {
    fail(error("a loop's body changes the type of its carry: {}\n"
               "help: start with the shape and the element type that the body gives "
               "(tangram::broadcast_to, tangram::convert); "
               "what grows with each iteration belongs in a scan's outputs",
               change),
         site);
  }
  if (!plain_values_agree(carry.leaves, next.leaves)) {
    fail(error("a loop's body changes a plain C++ value in its carry, but is traced only "
               "once\nhelp: carry tangram::tensor(value) instead"),
         site);
  }
  return adapted.leaves.tensors;
}

Tensors run_scan(const Closure& body, const Tensors& carries, const Outline& inputs,
                 const ScanOptions& options, Site site) {
  const ir::Extent length = length_of(inputs, options, site);
  const Varying varying = varying_carries(body, carries, site);
  check_rows(body, varying, site);
  const auto build = [&](const Bodies& bodies, const Values& values) -> absl::StatusOr<Values> {
    const Values starts = varying.pack(first_of(values, carries.size()));
    const Values scanned = all_after(values, carries.size());
    const auto step = [&](const Values& own) {
      return varying.pack(bodies[0](varying.unpack(own)));
    };
    TG_ASSIGN_OR_RETURN(const Values results,
                        options.checkpoint
                            ? scan_in_blocks(starts, scanned, length.size(), options.reverse, step)
                            : ir::scan(starts, scanned, length, options.reverse, step));
    return varying.renamed().unpack(results);
  };
  return record_with({body}, ir::concat(carries, inputs.leaves.tensors), site, build);
}

Tensors run_while(const Closure& test, const Closure& body, const Tensors& carries,
                  const WhileOptions& options, Site site) {
  require_scalar("a loop's condition", test.program->function.results()[0].value.type(),
                 /*is_bool=*/true, site);
  if (options.max_trips.value_or(0) < 0) fail(error("`max_trips` cannot be negative"), site);
  const Varying varying = varying_carries(body, carries, site);
  const auto build = [&](const Bodies& bodies, const Values& starts) -> absl::StatusOr<Values> {
    const auto step = [&](const Values& own) {
      return varying.pack(bodies[0](varying.unpack(own)));
    };
    const auto goes_on = [&](const Values& own) { return bodies[1](varying.unpack(own)); };
    TG_ASSIGN_OR_RETURN(const Values results,
                        ir::while_loop(varying.pack(starts), options.max_trips, step, goes_on));
    return varying.renamed().unpack(results);
  };
  return record_with({body, test}, carries, site, build);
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
    if (!plain_values_agree(first.leaves, branches[i].result.leaves)) {
      fail(error("the branches return different plain C++ values, which nothing can choose between "
                 "at run time\nhelp: return tangram::tensor(value) instead"),
           site);
    }
  }
  const std::vector<Closure> closures = ir::map(branches, &Branch::closure);
  const Varying varying = varying_results(closures, site);
  const auto build = [&](const Bodies& bodies, const Values& values) -> absl::StatusOr<Values> {
    const auto run = [&](int64_t branch) {
      Values own = bodies[is_cond ? 1 - branch : branch](first_of(values, arguments.size()));
      for (size_t i = 0; i < own.size(); ++i)
        own[i] = convert(own[i], first.leaves.tensors[i].dtype());
      return varying.pack(own);
    };
    ir::Value chosen = values.back();
    if (!is_cond) {
      chosen = checked_each(
          chosen, chosen,
          {ir::extent_value(std::ssize(bodies), DType::i64), /*from_end=*/false,
           fmt::format("switch_case is out of range among {} branches", bodies.size())});
    }
    TG_ASSIGN_OR_RETURN(const Values packed, switch_on(chosen, std::ssize(bodies), run));
    return varying.unpack(packed);
  };
  return record_with(closures, ir::concat(arguments, Tensors{index}), site, build);
}

Tensors run_checkpoint(const Closure& closure, const Tensors& arguments, Site site) {
  const Varying varying = varying_results({closure}, site);
  const auto build = [&](const Bodies& bodies, const Values& values) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(const Values packed, ir::checkpoint(/*recomputes=*/false, [&] {
                          return varying.pack(bodies[0](values));
                        }));
    return varying.unpack(packed);
  };
  return record_with({closure}, arguments, site, build);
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
