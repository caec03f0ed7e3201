#include "frontends/cpp/ops/apply.h"

#include <algorithm>
#include <array>
#include <complex>
#include <string>
#include <utility>
#include <variant>

#include "compiler/ir/callee.h"
#include "frontends/cpp/remembered.h"
#include "frontends/cpp/tracer.h"
#include "frontends/files/array_text.h"
#include "runtime/float_format.h"

namespace tangram {
namespace {

enum class Kind { kBool, kInteger, kFloat, kComplex };

Kind kind_of(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? Kind::kComplex : Kind::kFloat;
  return is_integer(dtype) ? Kind::kInteger : Kind::kBool;
}

}  // namespace

DType promote_types(DType a, DType b) {
  if (kind_of(a) > kind_of(b)) std::swap(a, b);
  if (is_float(a) && is_complex(b)) return complex_of(promote_types(a, real_of(b)));
  if (a == b || kind_of(a) != kind_of(b)) return b;
  if (is_unsigned(a) != is_unsigned(b)) {
    if (is_unsigned(b)) std::swap(a, b);
    return a == DType::u64 ? DType::f64 : signed_of(std::max(2 * size_of(a), size_of(b)));
  }
  if (is_half(a) && is_half(b)) return DType::f32;
  return size_of(a) > size_of(b) ? a : b;
}

namespace detail {
namespace {

using ir::Value;
using ir::Values;

// That of a number is the widest of its kind.
DType own_dtype(const Operand& operand) {
  if (const auto* tensor = std::get_if<Tensor>(&operand.value)) return tensor->dtype(operand.site);
  return std::array{DType::boolean, DType::i64, DType::u64, DType::f64,
                    DType::c128}[operand.value.index() - 1];
}

bool gives_way(const Operand& operand) {
  const auto* tensor = std::get_if<Tensor>(&operand.value);
  return !tensor || tensor->state(operand.site).is_weak;
}

// Whether `dtype`, which is f16 or bf16, could not hold the operand.
bool would_round(const Operand& operand, DType dtype) {
  if (std::holds_alternative<Tensor>(operand.value))
    return own_dtype(operand) != dtype && size_of(own_dtype(operand)) > 1;
  const double number = array_of(as_tensor(operand, DType::f64), operand.site).real(0);
  return Array::scalar(dtype, number).real(0) != number;
}

std::string list_operands(const Tensors& operands, bool are_peers, Site site) {
  std::string text;
  for (size_t i = 0; i < operands.size(); ++i) {
    std::string role = operands.size() == 1 ? "input:" : fmt::format("operand {}:", i);
    if (operands.size() == 2 && are_peers) role = i == 0 ? "left: " : "right:";
    text += fmt::format("\n  {} {}", role, describe(operands[i].state(site)));
  }
  return text;
}

}  // namespace

Tensor as_tensor(const Operand& operand, DType dtype) {
  if (const auto* tensor = std::get_if<Tensor>(&operand.value)) return *tensor;
  Array number;
  std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (Element<T>) number = Array::copy_of(dtype_of<T>(), {}, &value);
      },
      operand.value);
  Array scalar = Array::uninitialized(dtype, {});
  scalar.set_from(0, number, 0);

  const auto text = [&] { return files::format_element(number, 0); };
  if (is_inexact(number.dtype()) && kind_of(number.dtype()) > kind_of(dtype)) {
    fail(error("the {} number {} cannot be used as {}",
               is_float(number.dtype()) ? "floating-point" : "complex", text(), name_of(dtype)),
         operand.site);
  }
  if (!is_inexact(dtype) && scalar.real(0) != number.real(0)) {
    fail(error("the number {} does not fit {}\nhelp: tangram::convert the tensor to a wider type",
               text(), name_of(dtype)),
         operand.site);
  }
  return tensor_of(std::move(scalar), /*is_literal=*/true);
}

Call::Call(std::string_view name, const std::vector<Operand>& peers,
           const std::vector<Operand>& others)
    : name_(name), site_(peers[0].site) {
  operands_.reserve(peers.size() + others.size());
  promote(peers);
  for (const Operand& other : others) operands_.push_back(as_tensor(other, own_dtype(other)));
}

Call::Call(std::string_view name, const Tensors& peers, Site site) : name_(name), site_(site) {
  std::vector<Operand> operands;
  for (const Tensor& tensor : peers) operands.emplace_back(tensor, site);
  promote(operands);
}

void Call::promote(const std::vector<Operand>& peers) {
  DType strong = DType::boolean;
  DType weak = DType::boolean;
  for (const Operand& peer : peers) {
    DType& own = gives_way(peer) ? weak : strong;
    own = gives_way(peer) ? std::max(own, own_dtype(peer)) : promote_types(own, own_dtype(peer));
  }
  // Numbers count only for their kind, unless no tensor has a precision to go by.
  dtype_ = strong;
  if (kind_of(weak) > kind_of(strong)) dtype_ = is_float(strong) ? complex_of(strong) : weak;
  is_weak_ = is_inexact(dtype_) && !is_inexact(strong);

  is_widened_ = is_half(dtype_) && std::ranges::any_of(peers, [&](const Operand& peer) {
                  return would_round(peer, dtype_);
                });

  peers_ = peers.size();
  for (const Operand& peer : peers) operands_.push_back(as_tensor(peer, working_dtype()));
}

DType Call::working_dtype() const { return is_widened_ ? accumulator_of(dtype_) : dtype_; }

Call&& Call::typed() && {
  is_weak_ = false;
  is_widened_ = false;
  return std::move(*this);
}

Tensors Call::make_all(OpKey&& key, absl::FunctionRef<AllBuilt(const Values&)> build) const {
  const auto build_promoted = [&](Values values) {
    for (Value& value : std::span(values).first(peers_)) value = convert(value, working_dtype());
    absl::StatusOr<Values> built = build(values);
    if (const auto failure = ir::Builder::current().take_failure()) built = failure->cause;
    if (built.ok()) {
      return map(*built, [&](Value result) {
        return is_widened_ && is_float(result.dtype()) ? convert(result, dtype_) : result;
      });
    }
    fail(reworded(built.status(), fmt::format("{} {}{}", name_, built.status().message(),
                                              list_operands(operands_, peers_ == 2, site_))),
         site_);
  };
  const auto is_weak = [&](DType dtype) { return is_weak_ && is_inexact(dtype); };

  Tensors results;
  key.add(peers_, dtype_, is_widened_);
  if (auto arrays = compute_remembered(key, operands_, site_, build_promoted)) {
    for (Array& array : *arrays) {
      const bool gives_way = is_weak(array.dtype());
      results.push_back(tensor_of(std::move(array), /*is_literal=*/false, gives_way));
    }
    return results;
  }
  results = record(operands_, site_, build_promoted);
  for (Tensor& result : results) {
    if (is_weak(result.dtype())) result = weakened(result, site_);
  }
  return results;
}

Tensor Call::make_one(OpKey&& key, bool broadcasts,
                      absl::FunctionRef<Built(const Values&)> build) const {
  key.add(broadcasts);
  // NOLINTNEXTLINE(performance-move-const-arg): it binds a reference.
  Tensors results = make_all(std::move(key), [&](Values values) -> AllBuilt {
    if (broadcasts) {
      ir::Shape shape;
      for (Value value : values) {
        TG_ASSIGN_OR_RETURN(shape, common_shape(shape, value.shape()));
      }
      for (Value& value : values) value = stretch(value, shape);
    }
    TG_ASSIGN_OR_RETURN(const Value result, build(values));
    return Values{result};
  });
  return std::move(results[0]);
}

Tensors call_builtin(std::string_view callee, const std::vector<Operand>& operands,
                     const CallAttributes& attributes) {
  const auto typed = [](const auto& given) {
    return std::visit(
        [&]<typename T>(T value) { return ir::Attribute(ir::Key<T>{given.first}, value); },
        given.second);
  };
  const ir::OpSpec spec = ir::call_spec(callee, ir::map(attributes, typed));
  return Call(callee, operands).all([&](const Values& values) {
    return ir::Builder::current().create_call(spec, values);
  });
}

absl::StatusOr<Ints> resolve_axes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, rank));
  }
  return axes;
}

absl::StatusOr<Ints> resolve_axes(const Axes& axes, Value x) {
  TG_ASSIGN_OR_RETURN(Ints list,
                      resolve_axes(axes.list.value_or(ir::all_axes(x.rank())), x.rank()));
  TG_RETURN_IF_ERROR(check_axes(list, x.type()));
  return list;
}

absl::StatusOr<ir::Shape> common_shape(ir::Shape a, ir::Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t i = 1; i <= b.size(); ++i) {
    ir::Extent& extent = a[a.size() - i];
    const ir::Extent& other = b[b.size() - i];
    if (extent == 1) extent = other;
    if (other != 1 && other != extent) {
      return error(
          "cannot broadcast an axis of size {} with one of size {}{}", extent, other,
          extent.is_bounded() || other.is_bounded()
              ? "\nhelp: truncate axes of one extent by one count, or pad_to_match the shorter"
              : "");
    }
  }
  return a;
}

Value stretch(Value x, const ir::Shape& shape) {
  Ints axes = ir::all_axes(x.rank());
  for (int64_t& axis : axes) axis += std::ssize(shape) - x.rank();
  return broadcast_in_dim(x, shape, axes);
}

absl::Status require_inexact(DType dtype) {
  return is_inexact(dtype)
             ? absl::OkStatus()
             : error("needs floating-point elements, not {}; tangram::convert gives them",
                     name_of(dtype));
}

absl::Status require_possible(const ir::Type& type) {
  const absl::Status status = validate(type);
  return status.ok() ? status : error("cannot make its result: {}", status.message());
}

absl::Status require_few_parts(int64_t count) {
  constexpr int64_t kMostParts = 1 << 20;
  if (count <= kMostParts) return absl::OkStatus();
  return error(
      "cannot make {} separate tensors; the limit is 2^20\n"
      "help: tangram::vmap and tangram::scan go through the rows of one",
      count);
}

Built as_elements_of(Value x, Value written) {
  if (kind_of(written.dtype()) <= kind_of(x.dtype())) return convert(written, x.dtype());
  return error("cannot write {} into {} unless it is converted first", name_of(written.dtype()),
               name_of(x.dtype()));
}

Operand written_into(const Operand& x, const Operand& written) {
  return {as_tensor(written, own_dtype(x)), x.site};
}

std::optional<ir::OpKind> combiner_for(Combine combine) {
  switch (combine) {
    case Combine::add: return ir::OpKind::Add;
    case Combine::mul: return ir::OpKind::Mul;
    case Combine::min: return ir::OpKind::Min;
    case Combine::max: return ir::OpKind::Max;
    case Combine::set: break;
  }
  return std::nullopt;
}

}  // namespace detail

}  // namespace tangram
