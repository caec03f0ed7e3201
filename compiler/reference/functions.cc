// The order in which ops run: functions, loops and branches.

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "compiler/ir/checks.h"
#include "compiler/ir/control.h"
#include "compiler/ir/lower_checks.h"
#include "compiler/reference/callee_meaning.h"
#include "compiler/reference/evaluator.h"
#include "compiler/reference/nans.h"

namespace tangram::reference {
namespace {

using ir::concat;
using ir::map;
using Arrays = std::vector<Array>;
using Values = std::vector<Evaluated>;
using enum ir::OpKind;

absl::StatusOr<Arrays> compute(ir::Op op, const Arrays& operands) {
  if (op.kind() == Constant) return Arrays{op.elements()};
  // By now the checks are requires, or else the compiled code has made them.
  if (op.kind() == CheckIndex || ir::is_effect(op.kind())) return Arrays{operands[0]};
  if (op.kind() == Require) {
    if (operands[1].integer(0) != 0) return Arrays{operands[0]};
    const std::string detail =
        operands.size() > 2 ? fmt::format(" {}", operands[2].integer(0)) : "";
    return at(op.location().place(),
              error(ErrorKind::failed_check, "{}{}", op.get(ir::attr::message), detail));
  }
  if (op.kind() == CustomCall) {
    const ir::OpSpec call = op.spec();
    return at(op.location().place(), ir::callee_as<CalleeMeaning>(call).evaluate(call, operands));
  }
  return Arrays{evaluate(op.spec(), operands)};
}

std::byte* start_of_row(const Array& scanned_tensor, int64_t row) {
  return scanned_tensor.data() + row * (scanned_tensor.byte_size() / scanned_tensor.shape()[0]);
}

Array row_of(const Array& scanned_tensor, int64_t row) {
  return Array::copy_of(scanned_tensor.dtype(), ir::all_after(scanned_tensor.shape(), 1),
                        start_of_row(scanned_tensor, row));
}

void set_row(const Array& scanned_tensor, int64_t row, const Array& elements) {
  std::copy_n(elements.data(), elements.byte_size(), start_of_row(scanned_tensor, row));
}

class Evaluation {
 public:
  explicit Evaluation(NanCauses* nans = nullptr) : nans_(nans) {}

  absl::StatusOr<Values> call(ir::Function function, const Values& arguments) const {
    const ir::Values results = ir::values_of(function.results());
    ir::ValueMap<int64_t> uses_left;
    for (ir::Value result : results) ++uses_left[result];
    // The ops that the results need, from last to first.
    std::vector<ir::Op> needed;
    const std::vector<ir::Op> ops = function.ops();
    for (ir::Op op : std::views::reverse(ops)) {
      const bool is_used =
          std::ranges::any_of(op.results(), [&](ir::Value x) { return uses_left.contains(x); });
      // A search for a NaN repeats a call, but not its effects.
      if (!is_used && (nans_ || !ir::is_effect(op.kind()))) continue;
      needed.push_back(op);
      for (ir::Value operand : op.operands()) ++uses_left[operand];
    }

    ir::ValueMap<Evaluated> values;
    assign(values, values_of(function.arguments()), arguments);
    for (ir::Op op : std::views::reverse(needed)) {
      const ir::Values operands = op.operands();
      TG_ASSIGN_OR_RETURN(const Values computed, run(op, ir::lookup(values, operands)));
      assign(values, op.results(), computed);
      for (ir::Value operand : operands) {
        if (--uses_left[operand] == 0) values.erase(operand);
      }
    }
    return ir::lookup(values, results);
  }

 private:
  absl::StatusOr<Values> run(ir::Op op, const Values& operands) const {
    if (op.kind() == Print && !nans_)
      ir::write_line(op.get(ir::attr::message), map(ir::all_after(operands, 1), &Evaluated::array));
    if (!ir::is_control(op.kind())) {
      TG_ASSIGN_OR_RETURN(const Arrays results, compute(op, map(operands, &Evaluated::array)));
      return map(results, [&](const Array& result) {
        return nans_ ? nans_->of_result(op, operands, result) : Evaluated{result};
      });
    }
    const ir::Control control(op);
    const ir::Roles<Evaluated> roles = control.cut(operands);
    if (op.kind() == Scan) return scan(control, roles);
    if (op.kind() == While) return repeat(control, roles);
    if (op.kind() != Switch) return call(control.regions[0], operands);
    const int64_t branch =
        std::clamp<int64_t>(roles.inputs[0].array.integer(0), 0, std::ssize(control.regions) - 1);
    return call(control.regions[branch], roles.invariants);
  }

  absl::StatusOr<Values> scan(const ir::Control& loop, ir::Roles<Evaluated> operands) const {
    const size_t carries = operands.carries.size();
    const int64_t length = loop.length().size();
    const Values scanned =
        map(all_after(loop.op.results(), carries), [&](ir::Value scanned_tensor) {
          const Ints shape = scanned_tensor.type().sizes();
          return Evaluated{Array::uninitialized(scanned_tensor.dtype(), shape),
                           nans_ ? Array::uninitialized(DType::i64, shape) : Array()};
        });
    for (int64_t step = 0; step < length; ++step) {
      const int64_t row = loop.is_reversed() ? length - 1 - step : step;
      const Values rows = map(operands.inputs, [&](const Evaluated& scanned_tensor) {
        return Evaluated{row_of(scanned_tensor.array, row),
                         nans_ ? row_of(scanned_tensor.causes, row) : Array()};
      });
      TG_ASSIGN_OR_RETURN(
          const Values results,
          call(loop.regions[0], concat(operands.invariants, operands.carries, rows)));
      operands.carries = ir::first_of(results, carries);
      for (size_t i = 0; i < scanned.size(); ++i) {
        set_row(scanned[i].array, row, results[carries + i].array);
        if (nans_) set_row(scanned[i].causes, row, results[carries + i].causes);
      }
    }
    return concat(operands.carries, scanned);
  }

  absl::StatusOr<Values> repeat(const ir::Control& loop, ir::Roles<Evaluated> operands) const {
    for (;;) {
      TG_ASSIGN_OR_RETURN(const Values goes_on, call(loop.regions[1], operands.all()));
      if (goes_on[0].array.integer(0) == 0) return operands.carries;
      TG_ASSIGN_OR_RETURN(operands.carries, call(loop.regions[0], operands.all()));
    }
  }

  NanCauses* nans_;  // Null unless NaNs are followed.
};

}  // namespace

absl::StatusOr<Arrays> evaluate(ir::Function function, std::span<const Array> arguments) {
  std::optional<ir::Graph> lowered;
  if (has_checks(function)) {
    TG_ASSIGN_OR_RETURN(ir::Graph graph, lower_checks(function));
    function = lowered.emplace(std::move(graph)).entry();
  }
  Values values;
  for (const Array& argument : arguments) values.push_back({argument});
  TG_ASSIGN_OR_RETURN(values, Evaluation().call(function, values));
  return map(values, &Evaluated::array);
}

absl::Status explain_nans(ir::Function function, std::span<const Array> arguments,
                          std::span<const Array> results) {
  const auto has_nan = [](const Array& array) { return first_nan(array).has_value(); };
  const size_t spoilt = std::ranges::find_if(results, has_nan) - results.begin();
  if (spoilt == results.size()) return absl::OkStatus();

  const std::vector<ir::Parameter> parameters = function.arguments();
  NanCauses nans;
  Values values;
  for (const Array& argument : arguments)
    values.push_back(nans.of_argument(argument, describe_argument(parameters, std::ssize(values))));
  TG_ASSIGN_OR_RETURN(values, Evaluation(&nans).call(function, values));
  absl::Status origin = nans.explain(values[spoilt]);
  origin.Update(
      error("the compiled code makes a NaN that the reference evaluator does not; a sum may "
            "overflow or round in one and not in the other"));
  const std::string name = function.results()[spoilt].name;
  return reworded(as_kind(ErrorKind::failed_check, origin),
                  fmt::format("{}\nnote: the NaN reaches result {}{}", origin.message(), spoilt,
                              name.empty() ? "" : fmt::format(" ({})", name)));
}

}  // namespace tangram::reference
