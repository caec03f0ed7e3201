#include "tangram/fields.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/support/status.h"
#include "frontends/cpp/state.h"

namespace tangram::detail {

std::string Path::spell(std::string_view root) const {
  if (!parent) return std::string(root);
  const std::string head = parent->spell(root);
  if (!field.empty()) return fmt::format("{}{}{}", head, head.empty() ? "" : ".", field);
  return head.empty() ? fmt::format("arg{}", index) : fmt::format("{}[{}]", head, index);
}

Tensor unset_member(const Path& path) {
  if (!path.parent) return {};
  return Tensor(std::make_shared<Tensor::State>(
      Tensor::State{.type = {}, .shape = {}, .name = path.spell(""), .is_unset = true}));
}

void require_same_structure(const Leaves& a, const Leaves& b, Site site) {
  if (a.lengths == b.lengths) return;
  fail(error("the structures differ: one has vectors of lengths {}, and the other of {}", a.lengths,
             b.lengths),
       site);
}

Tensor with_name(const Tensor& tensor, std::string name, Site site) {
  if (!tensor.has_state())
    fail(error("the Tensor {} is empty: nothing has been assigned to it", name), site);
  auto state = std::make_shared<Tensor::State>(tensor.state(site));
  state->name = std::move(name);
  return Tensor(std::move(state));
}

Tensor sum_of_all(const std::vector<Tensor>& tensors, Site site) {
  if (tensors.empty()) return zeros({}, DType::f64, site);
  const DType first = tensors[0].dtype(site);
  const bool agree =
      std::ranges::all_of(tensors, [&](const Tensor& x) { return x.dtype(site) == first; });
  const auto sum_of = [&](const Tensor& x) {
    const DType widest = is_complex(x.dtype(site)) ? DType::c128 : DType::f64;
    return Operand(sum({agree ? x : convert({x, site}, widest), site}), site);
  };
  Operand total = sum_of(tensors[0]);
  for (const Tensor& tensor : std::span(tensors).subspan(1)) total.value = total + sum_of(tensor);
  return std::get<Tensor>(total.value);
}

}  // namespace tangram::detail
