#include "compiler/ir/control_rules.h"

#include <fmt/ranges.h>

#include <string_view>

#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

using enum OpKind;

absl::Status check_scanned_inputs(const OpSpec& scan, const Types& inputs) {
  const int64_t length = scan.get(attr::length);
  const bool is_named = length == -1 && !inputs.empty() && inputs[0].rank() > 0;
  if (!is_named && (length < 0 || length > kMaxElements))
    return error("needs a length from 0 to 2^44, not {}", length);
  for (const Type& input : inputs) {
    if (input.rank() > 0 && input.shape[0] == scan_length(scan, inputs)) continue;
    return error("needs inputs whose first extent is {}, not {}", scan_length(scan, inputs), input);
  }
  return absl::OkStatus();
}

absl::Status check_roles(const OpSpec& spec, const Roles<Type>& operands) {
  const Types& inputs = operands.inputs;
  if (!is_loop(spec.kind) && !operands.carries.empty()) return error("takes no carries");
  if ((spec.kind == While || spec.kind == Checkpoint) && !inputs.empty())
    return error("takes no inputs");
  if (spec.kind == Scan) return check_scanned_inputs(spec, inputs);
  if (spec.kind == While &&
      (spec.get(attr::max_trips) < -1 || spec.get(attr::max_trips) >= kMaxElements))
    return error("needs a bound on its trip count from 0 to under 2^44, not {}",
                 spec.get(attr::max_trips));
  if (spec.kind == Switch && inputs != Types{{DType::i32, {}}} && inputs != Types{{DType::i64, {}}})
    return error("needs a scalar of i32 or i64 as its index, not ({})", fmt::join(inputs, ", "));
  return absl::OkStatus();
}

absl::Status check_same(std::string_view region, const Types& given, const Types& wanted) {
  if (given == wanted) return absl::OkStatus();
  return error("needs {} to give ({}), not ({})", region, fmt::join(wanted, ", "),
               fmt::join(given, ", "));
}

absl::StatusOr<Types> scan_results(const OpSpec& scan, const Roles<Type>& operands, Types results) {
  const size_t carries = operands.carries.size();
  TG_RETURN_IF_ERROR(check_same("its body's first results",
                                first_of(results, std::min(carries, results.size())),
                                operands.carries));
  for (Type& scanned_tensor : std::span(results).subspan(carries)) {
    scanned_tensor.shape.insert(scanned_tensor.shape.begin(), scan_length(scan, operands.inputs));
    if (const absl::Status status = validate(scanned_tensor); !status.ok())
      return error("cannot stack its results: {}", status.message());
  }
  return results;
}

}  // namespace

Extent scan_length(const OpSpec& scan, const Types& inputs) {
  return scan.get(attr::length) < 0 ? inputs[0].shape[0] : scan.get(attr::length);
}

absl::StatusOr<Types> own_arguments(const OpSpec& spec, const Roles<Type>& operands, int64_t region,
                                    const Types& first_results) {
  TG_RETURN_IF_ERROR(check_roles(spec, operands));
  const Types& inputs = operands.inputs;
  const Types& outputs = first_results;
  const auto row_of = [](const Type& scanned_tensor) {
    return Type{scanned_tensor.dtype, all_after(scanned_tensor.shape, 1)};
  };
  switch (spec.kind) {
    case Scan: return concat(operands.carries, map(inputs, row_of));
    case CustomJvp: return region == 0 ? inputs : concat(inputs, outputs, inputs);
    case LinearMap: return region == 0 ? inputs : outputs;
    default: return operands.carries;
  }
}

absl::StatusOr<Types> infer_results(const OpSpec& spec, const Roles<Type>& operands,
                                    const std::vector<Types>& yielded) {
  TG_RETURN_IF_ERROR(check_roles(spec, operands));
  if (yielded.empty()) return error("needs a region");
  const size_t regions = spec.kind == While || has_rule(spec.kind) ? 2 : 1;
  if (spec.kind != Switch && yielded.size() != regions)
    return error("takes {} regions, not {}", regions, yielded.size());
  switch (spec.kind) {
    case Scan: return scan_results(spec, operands, yielded[0]);
    case While:
      TG_RETURN_IF_ERROR(check_same("its body", yielded[0], operands.carries));
      TG_RETURN_IF_ERROR(check_same("its condition", yielded[1], {{DType::boolean, {}}}));
      break;
    case LinearMap:
      TG_RETURN_IF_ERROR(check_same("its transpose", yielded[1], operands.inputs));
      break;
    default:
      for (const Types& other : yielded)
        TG_RETURN_IF_ERROR(check_same("every region", other, yielded[0]));
  }
  return yielded[0];
}

}  // namespace tangram::ir
