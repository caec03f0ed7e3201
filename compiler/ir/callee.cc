#include "compiler/ir/callee.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <string>

namespace tangram::ir {
namespace {

std::map<std::string_view, const Callee*>& registry() {
  static auto* const callees = new std::map<std::string_view, const Callee*>;
  return *callees;
}

bool is_of_the_op(const Attribute& attribute) {
  return attribute.name == attr::callee.name || attribute.name == attr::split.name ||
         attribute.name == attr::interleaved.name;
}

bool is_made_real(const OpSpec& call) {
  return call.find(attr::split.name) || call.find(attr::interleaved.name);
}

absl::Status check_attributes(const OpSpec& call, const std::vector<Attribute>& wanted) {
  constexpr std::array kTypes = {"an i64", "an array of i64", "a string", "an f64"};
  for (const auto& [name, model] : wanted) {
    if (const Attribute* given = call.find(name); !given || given->value.index() != model.index())
      return error("needs {} as its attribute `{}`", kTypes[model.index()], name);
  }
  // Ignoring an attribute from a later release could change what the call means.
  for (const Attribute& given : call.attributes) {
    if (!is_of_the_op(given) && std::ranges::count(wanted, given.name, &Attribute::name) == 0)
      return error("has no attribute \"{}\"", given.name);
  }
  return absl::OkStatus();
}

// `reals`, with a complex type at each position that the call lists. They start at `first`.
absl::StatusOr<Types> with_complex(const OpSpec& call, const Types& reals, int64_t first) {
  const bool is_split = call.find(attr::split.name) != nullptr;
  if (!is_made_real(call)) return reals;
  const Ints& positions = call.get(is_split ? attr::split : attr::interleaved);
  Types types;
  for (auto next = reals.begin(); next != reals.end(); ++next) {
    Type& type = types.emplace_back(*next);
    if (!contains(positions, first + std::ssize(types) - 1)) continue;
    if (is_split) ++next;
    const bool has_parts =
        is_split ? next != reals.end() && *next == type : type.rank() > 0 && type.shape.back() == 2;
    if (!has_parts || (type.dtype != DType::f32 && type.dtype != DType::f64))
      return error("lacks the real and imaginary parts of a complex tensor");
    if (!is_split) type.shape.pop_back();
    type.dtype = complex_of(type.dtype);
  }
  return types;
}

}  // namespace

void register_callee(const Callee& callee) { registry()[callee.traits().name] = &callee; }

std::vector<const Callee*> all_callees() {
  const auto callees = std::views::values(registry());
  return {callees.begin(), callees.end()};
}

const Callee& callee_of(const OpSpec& call) { return *registry().at(call.get(attr::callee)); }

OpSpec call_spec(std::string_view callee, std::vector<Attribute> attributes, Types results) {
  attributes.emplace_back(attr::callee, std::string(callee));
  return {.kind = OpKind::CustomCall,
          .attributes = std::move(attributes),
          .results = std::move(results)};
}

bool calls(Op op, std::string_view callee) {
  return op && op.kind() == OpKind::CustomCall && op.get(attr::callee) == callee;
}

std::string_view name_for_users(Op op) {
  return op.kind() == OpKind::CustomCall ? callee_of(op.spec()).traits().name : op.name();
}

absl::StatusOr<CallTypes> CallTypes::of(const OpSpec& call, const Types& operands) {
  CallTypes types;
  TG_ASSIGN_OR_RETURN(types.operands, with_complex(call, operands, 0));
  TG_ASSIGN_OR_RETURN(types.results, with_complex(call, call.results, std::ssize(types.operands)));
  return types;
}

absl::Status require_complex_whole(const OpSpec& call) {
  if (!is_made_real(call)) return absl::OkStatus();
  return error(
      "the call of {} has `split` or `interleaved`, so it is only for the passes after "
      "split-complex",
      call.get(attr::callee));
}

absl::StatusOr<Types> infer_call(const OpSpec& call, const Types& operands) {
  if (!registry().contains(call.get(attr::callee)))
    return error("is not a callee; there are {}", fmt::join(std::views::keys(registry()), ", "));
  const Callee& callee = callee_of(call);
  TG_RETURN_IF_ERROR(check_attributes(call, callee.traits().attributes));
  TG_ASSIGN_OR_RETURN(const CallTypes types, CallTypes::of(call, operands));
  OpSpec whole = call;
  whole.results = types.results;
  TG_ASSIGN_OR_RETURN(const Types results, callee.infer(whole, types.operands));
  for (const Type& type : results) {
    if (const absl::Status status = validate(type); !status.ok())
      return error("cannot make its result: {}", status.message());
  }
  return is_made_real(call) && results == types.results ? call.results : results;
}

}  // namespace tangram::ir
