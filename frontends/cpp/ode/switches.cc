#include "frontends/cpp/ode/switches.h"

#include <algorithm>
#include <array>
#include <vector>

#include "compiler/ad/custom.h"
#include "compiler/composites/marks.h"
#include "compiler/ir/flow.h"
#include "frontends/cpp/state.h"
#include "tangram/transforms.h"

namespace tangram::ode {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The ops of a rate that follow from the time or the state.
class MovingOps {
 public:
  explicit MovingOps(ir::Function rate) : ops_(rate.nested_ops()) {
    moving_ = ir::Flow(ops_).downstream(first_of(values_of(rate.arguments()), 2));
    for (ir::Op op : ops_) {
      for (Value operand : op.operands()) users_[operand].push_back(op);
    }
    std::erase_if(ops_, [&](ir::Op op) { return !moves(op); });
  }

  bool has(ir::OpKind kind) const { return std::ranges::count(ops_, kind, &ir::Op::kind) > 0; }
  bool any_may_jump() const {
    return std::ranges::any_of(ops_, [&](ir::Op op) { return is_switch(op) || may_jump(op); });
  }

  bool is_switch(ir::Op op) const {
    if (!moves(op) || op.operands().empty() || !is_float(op.operand(0).dtype())) return false;
    switch (op.kind()) {
      case Lt:
      case Le:
      case Gt:
      case Ge: return !only_rectifies(op);
      case Convert: return is_integer(op.result().dtype());
      case Bitcast:
        return all_users(op.result(),
                         [](ir::Op user) { return user.kind() == Lt && is_splat(user.rhs(), 0); });
      case Sign:
      case Floor:
      case Ceil:
      case Round:
      case Rem: return true;
      default: return false;
    }
  }

 private:
  bool moves(ir::Op op) const { return !positions_among(op.results(), moving_).empty(); }

  bool all_users(Value x, absl::FunctionRef<bool(ir::Op)> test) const {
    const auto found = users_.find(x);
    return found != users_.end() && std::ranges::all_of(found->second, test);
  }

  // Whether a comparison is a relu's. Its derivative chooses by the same one, and does jump.
  bool only_rectifies(ir::Op test) const {
    if (!has_role(test.lhs(), ir::Role::kKink) || note_of(test.lhs()).order > 0) return false;
    const auto rectifies = [&](ir::Op op) {
      return op.kind() == Select && op.operand(1) == test.rhs() &&
             op.operand(2) == test.lhs().producer().operand(0);
    };
    return all_users(test.result(), [&](ir::Op choice) {
      return choice.kind() == Mark && all_users(choice.result(), rectifies);
    });
  }

  // Those that have no column. A jump of theirs is seen only in the rate.
  static bool may_jump(ir::Op op) {
    constexpr std::array kAlways = {Atan2, Eq, Ne, Bitcast, ReducePrecision, CustomCall};
    // By a branch cut, or an order that looks at the real part first.
    constexpr std::array kIfComplex = {Log,       Log1p,  Sqrt,   Rsqrt,      Pow,       Asin,
                                       Acos,      Atan,   Asinh,  Acosh,      Atanh,     Lt,
                                       Le,        Gt,     Ge,     Max,        Min,       ReduceMax,
                                       ReduceMin, Cummax, Cummin, ScatterMax, ScatterMin};
    const ir::OpKind kind = op.kind();
    if (std::ranges::count(kIfComplex, kind) > 0) return is_complex(op.operand(0).dtype());
    if (kind == Convert) return is_inexact(op.input().dtype()) && !is_inexact(op.result().dtype());
    if (kind == Div) return op.rhs().is(Abs);
    return std::ranges::count(kAlways, kind) > 0;
  }

  std::vector<ir::Op> ops_;
  ir::ValueSet moving_;
  ir::ValueMap<std::vector<ir::Op>> users_;
};

// The columns of a switch that has been cloned as `result`.
Value columns_of(ir::OpKind kind, const Values& operands, Value result, DType dtype) {
  Value smooth = operands[0];
  if (kind == Rem) {
    smooth = operands[0] / operands[1];
    result = ir::apply(Round, {(operands[0] - result) / operands[1]});
  } else if (kind == Bitcast) {
    result = less(result, 0);
  } else if (kind == Sign) {
    result = kOutcomeOfZero * (result + 1);
  } else if (operands.size() == 2) {
    smooth = operands[0] - operands[1];
  }
  const ir::Shape row = {1, result.type().element_count()};
  return ir::concatenate(
      {reshape(convert(smooth, dtype), row), reshape(convert(result, dtype), row)}, 0);
}

absl::StatusOr<ir::Graph> graph_of_switches(ir::Function rate, const MovingOps& moving,
                                            bool has_only_time) {
  ir::Graph graph = ir::Graph::beside(rate);
  ir::Builder builder(graph.add_function("main", rate.location()));
  const ir::Builder::Scope scope(builder);
  const Values arguments = builder.add_arguments(rate.arguments());
  // reduce_precision passes tangents on, so to follow its jumps would count them twice. A time that
  // stands still is the cause of none.
  const Value time = moving.has(ReducePrecision) ? zeros_like(arguments[0]) : arguments[0];
  Values columns = {pad_axis(reshape(time, {1, 1}), Array::scalar(time.dtype(), 0), 0, 0, 1)};
  const auto copy = [&](ir::Op op, const Values& operands) -> absl::StatusOr<Values> {
    if (ir::is_effect(op.kind())) return first_of(operands, 1);
    Values results = builder.clone(op, operands);
    if (moving.is_switch(op) && op.result().type().is_static())
      columns.push_back(columns_of(op.kind(), operands, results[0], time.dtype()));
    return results;
  };
  if (!has_only_time) TG_RETURN_IF_ERROR(interpret(rate, arguments, copy).status());
  TG_RETURN_IF_ERROR(builder.finish({ir::Parameter{concatenate(columns, 1)}}));
  graph.entry().erase_unused_ops();
  return graph;
}

// The implicit derivative of a jump's time takes both.
bool has_both_modes(const Field& field, const Tensor& state) {
  const ir::Function function = field.closure.program->function;
  if (!ad::check_forward_mode(function).ok() || !ad::check_reverse_mode(function).ok())
    return false;
  const auto slopes = [&](const Tensor& time, const Tensor& own) {
    const auto at = [&](const Tensor& other) { return field(other, own); };
    return jvp(at, time, time).second + slopes_in_inputs(field, time, own, /*is_relative=*/false);
  };
  try {
    trace_field(slopes, state, {"the ODE's rate", field.site});
  } catch (const Error& refusal) {
    if (refusal.kind() != ErrorKind::no_derivative) throw;
    return false;
  }
  return true;
}

}  // namespace

std::optional<Field> switches_of(const Field& rate, const Tensor& state) {
  const ir::Function function = rate.closure.program->function;
  const MovingOps moving(function);
  if (!moving.any_may_jump()) return std::nullopt;
  const auto field_of = [&](bool has_only_time) {
    Field switches = rate;
    switches.closure.program = detail::program_of(
        detail::unwrap(graph_of_switches(function, moving, has_only_time), rate.site));
    return switches;
  };
  Field all = field_of(/*has_only_time=*/false);
  if (has_both_modes(rate, state) && has_both_modes(all, state)) return all;
  return field_of(/*has_only_time=*/true);
}

Tensor slopes_in_inputs(const Field& field, const Tensor& time, const Tensor& state,
                        bool is_relative) {
  const Tensors& captured = field.closure.captured;
  const Ints places = ir::positions_where(captured, [&](const Tensor& x) {
    return !x.state(field.site).array && is_inexact(x.dtype());
  });
  const Field fixed = field.frozen();
  const Tensors inputs = ir::concat(Tensors{state}, ir::pick(fixed.closure.captured, places));
  int64_t drawn = is_relative ? 1000 : 1;
  const auto draw = [&](const Tensor& x) {
    const Tensor sizes = solvers::irregular(x.shape(), DType::f64, drawn);
    drawn += x.size();
    return convert(sizes, real_of(x.dtype()));
  };
  Tensors direction;
  for (const Tensor& x : inputs) {
    Tensor own = draw(x);
    if (is_complex(x.dtype())) own = complex(own, draw(x));
    direction.push_back(is_relative ? own * select(is_finite(abs(x)) & (x != 0), x, 1) : own);
  }
  const auto at = [&](const Tensors& own) {
    Field bound = fixed;
    for (size_t i = 0; i < places.size(); ++i) bound.closure.captured[places[i]] = own[i + 1];
    return bound(time, own[0]);
  };
  return jvp(at, inputs, direction).second;
}

}  // namespace tangram::ode
