#include "compiler/passes/shapes/binding.h"

#include <fmt/ranges.h>

#include <set>

#include "compiler/ir/callee.h"
#include "compiler/ir/shape_rules.h"
#include "compiler/passes/rewrite.h"

namespace tangram::passes {
namespace {

using ir::Extent;
using ir::Value;

class Substitution {
 public:
  Substitution(std::map<std::string, Extent> values, std::function<Extent()> new_count)
      : values_(std::move(values)), new_count_(std::move(new_count)) {}

  absl::StatusOr<ir::Type> of(const ir::Type& source) {
    ir::Type type = source;
    for (Extent& extent : type.shape) {
      for (const std::string& name : extent.names()) TG_RETURN_IF_ERROR(resolve(name));
      const auto mapped_value =
          extent.substituted([&](const std::string& name) { return values_.at(name); });
      if (!mapped_value) {
        const bool divides = format_as(extent).find('/') != std::string::npos;
        return error("{} would have {}more than 2^44 elements, where {}", source,
                     divides ? "an extent that is no whole number, or " : "", describe(extent));
      }
      if (mapped_value->bound().value_or(0) < 0) {
        return error("an axis is too short: the extent {} would be negative, where {}", extent,
                     describe(extent));
      }
      extent = *mapped_value;
    }
    TG_RETURN_IF_ERROR(validate(type));
    return type;
  }

 private:
  // The values of its names.
  std::string describe(const Extent& extent) const {
    std::vector<std::string> values;
    for (const std::string& name : extent.names())
      values.push_back(fmt::format("{} is {}", name, values_.at(name)));
    return fmt::format("{}", fmt::join(values, " and "));
  }

  absl::Status resolve(const std::string& name) {
    if (values_.contains(name)) return absl::OkStatus();
    if (!Extent::is_count(name))
      return error(
          "the extent {0} has no size\nhelp: give --extent {0}=N, or, to run it, inputs that have "
          "it",
          name);
    values_.emplace(name, new_count_ ? new_count_() : Extent::count(std::stoll(name.substr(1))));
    return absl::OkStatus();
  }

  std::map<std::string, Extent> values_;
  std::function<Extent()> new_count_;
};

bool fits(const Extent& given, const Extent& wanted) {
  if (!wanted.is_bounded()) return given == wanted;
  return given == wanted || least(given.capacity(), wanted.capacity()) == given.capacity();
}

// `x`, under the bounded extents of `shape`.
Value renamed(Value x, const ir::Shape& shape) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] == shape[axis]) continue;
    const Value count = extent_value(x.shape()[axis], DType::i64);
    x = dynamic_truncate(pad_to(x, axis, shape[axis].capacity()), axis, count, shape[axis]);
  }
  return x;
}

absl::Status check_names(const std::map<std::string, Extent>& values, ir::Function function) {
  const std::set<std::string> names = extent_names(function);
  for (const auto& [name, value] : values) {
    if (!names.contains(name) || Extent::is_count(name))
      return error("the graph has no extent called `{}`", name);
    if (value.bound().value_or(0) < 0) return error("the extent {} cannot be {}", name, value);
  }
  return absl::OkStatus();
}

}  // namespace

std::set<std::string> extent_names(ir::Function function) {
  std::set<std::string> names;
  for (const ir::Parameter& parameter : function.arguments()) {
    for (const Extent& extent : parameter.value.shape()) names.merge(extent.names());
  }
  return names;
}

absl::Status Binding::take(int64_t position, const ir::Type& type, const ir::Shape& shape) {
  if (std::ssize(shape) != type.rank()) return error("its shape is [{}]", fmt::join(shape, ", "));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Extent& extent = type.shape[axis];
    if (extent.is_static() && shape[axis] != extent)
      return error("its shape is [{}]", fmt::join(shape, ", "));
    // Only a name that stands alone takes its value from an argument.
    const std::string name = format_as(extent);
    if (!extent.names().contains(name)) continue;
    const Extent& known = values_.try_emplace(name, shape[axis]).first->second;
    if (known != shape[axis])
      return error("its shape is [{}], and {} is {} already", fmt::join(shape, ", "), name, known);
  }
  given_.insert_or_assign(position, shape);
  return absl::OkStatus();
}

absl::StatusOr<ir::Graph> Binding::apply(ir::Function function,
                                         const std::function<Extent()>& new_count) const {
  const std::vector<ir::Parameter> parameters = function.arguments();
  TG_RETURN_IF_ERROR(check_names(values_, function));
  Substitution substitution(values_, new_count);
  ir::Types wanted;
  ir::Types given;
  for (int64_t i = 0; i < std::ssize(parameters); ++i) {
    TG_ASSIGN_OR_RETURN(const ir::Type type, substitution.of(parameters[i].value.type()));
    wanted.push_back(type);
    given.push_back(given_.contains(i) ? ir::Type{type.dtype, given_.at(i)} : type.capacity());
    if (std::ranges::equal(given[i].shape, type.shape, fits)) continue;
    return error("{} has to be {}, which is {} here, but is {}", describe_argument(parameters, i),
                 parameters[i].value.type(), type, given[i]);
  }

  const auto enter = [&](int64_t i, const ir::Parameter& parameter) {
    return renamed(ir::Builder::current().add_argument(given[i], parameter.name, parameter.linear),
                   wanted[i].shape);
  };
  const auto bind_op = [&](ir::Op op, const ir::Values& operands) -> absl::StatusOr<Value> {
    if (op.kind() == ir::OpKind::Constant) return Value();
    ir::OpSpec spec = op.spec();
    TG_ASSIGN_OR_RETURN(spec.result, at(op.location().place(), substitution.of(spec.result)));
    // An extent such as min(#1, batch) is static where the batch is empty.
    if (ir::is_resize(op.kind())) {
      const int64_t axis = spec.get(ir::attr::axis);
      if (!spec.result.shape[axis].is_bounded() && !operands[0].shape()[axis].is_bounded())
        return pad_to(operands[0], axis, spec.result.shape[axis]);
    }
    const Value result = ir::Builder::current().create(spec, operands);
    if (const auto failure = ir::Builder::current().take_failure()) return failure->status();
    if (op.kind() != ir::OpKind::Pad || result.type() == spec.result) return result;
    return at(op.location().place(), error("{}", ir::kCannotSpreadEmptyAxis));
  };
  const auto bind_call = [&](ir::Op op, const ir::Values& operands) -> absl::StatusOr<ir::Values> {
    ir::OpSpec call = op.spec();
    for (ir::Type& type : call.results) {
      TG_ASSIGN_OR_RETURN(type, substitution.of(type));
    }
    absl::StatusOr<ir::Values> results = ir::Builder::current().create_call(call, operands);
    if (results.ok()) return results;
    return error("{} {}", name_for_users(op), results.status().message());
  };
  return rewrite(function, bind_op, {enter}, keep_control, bind_call);
}

absl::StatusOr<ir::Graph> with_counts_renumbered(ir::Function function) {
  Binding binding;
  const std::vector<ir::Parameter> parameters = function.arguments();
  for (int64_t i = 0; i < std::ssize(parameters); ++i)
    TG_RETURN_IF_ERROR(binding.take(i, parameters[i].value.type(), parameters[i].value.shape()));
  int64_t counts = 0;
  return binding.apply(function, [&] { return Extent::count(++counts); });
}

}  // namespace tangram::passes
