#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/cpp/ops/apply.h"

namespace tangram {
namespace {

using detail::Built;
using detail::Call;
using detail::common_shape;
using detail::with;
using ir::pick;
using ir::Values;

// The letters are their own labels. The axes of an ellipsis count down from here, the last first.
constexpr int64_t kLastOfEllipsis = -1;

// One operand's or the result's part of an equation.
struct Term {
  std::string_view text;
  Ints letters = {};
  std::optional<int64_t> ellipsis = std::nullopt;  // The number of letters before it.

  Ints labels(int64_t ellipsis_axes) const {
    Ints all = letters;
    const Ints hidden = ir::axes_between(kLastOfEllipsis + 1 - ellipsis_axes, kLastOfEllipsis + 1);
    if (ellipsis) all.insert(all.begin() + *ellipsis, hidden.begin(), hidden.end());
    return all;
  }
};

absl::StatusOr<Term> parse_term(std::string_view text) {
  Term term{absl::StripAsciiWhitespace(text)};
  for (std::string_view rest = term.text; !rest.empty(); rest.remove_prefix(1)) {
    if (rest.starts_with("...")) {
      if (term.ellipsis) return error("has a second `...` in `{}`", term.text);
      term.ellipsis = std::ssize(term.letters);
      rest.remove_prefix(2);
    } else if (absl::ascii_isalpha(rest[0])) {
      term.letters.push_back(rest[0]);
    } else if (rest[0] != ' ') {
      return error("cannot read `{}` in `{}`: an index is a letter from a to z or A to Z", rest,
                   term.text);
    }
  }
  return term;
}

// The labels that occur once, in ascending order, after those of the ellipsis.
Term implicit_result(const std::vector<Term>& terms) {
  std::map<int64_t, int> counts;
  for (const Term& term : terms) {
    for (int64_t letter : term.letters) ++counts[letter];
  }
  Term result{.text = "", .ellipsis = 0};
  for (const auto& [letter, count] : counts) {
    if (count == 1) result.letters.push_back(letter);
  }
  return result;
}

// `terms` has the labels of each operand, and then the result's. `spell` names a label.
Built contract(const Values& operands, const std::vector<Ints>& terms,
               absl::FunctionRef<std::string(int64_t)> spell) {
  if (operands.empty()) return error("needs at least one tensor");
  struct Use {
    ir::Extent extent;
    size_t operand;
  };
  std::map<int64_t, Use> uses;
  for (size_t i = 0; i < operands.size(); ++i) {
    const ir::Shape shape = operands[i].shape();
    if (shape.size() != terms[i].size())
      return error("has the labels {} for operand {}, which has {} axes", terms[i], i,
                   shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Use& first = uses.try_emplace(terms[i][axis], shape[axis], i).first->second;
      if (first.extent == shape[axis]) continue;
      return error("has {} with size {} in operand {}, but with size {} in operand {}",
                   spell(terms[i][axis]), first.extent, first.operand, shape[axis], i);
    }
  }

  ir::Shape shape;
  for (int64_t label : terms.back()) {
    if (!uses.contains(label))
      return error("has {} in its result, but in no operand", spell(label));
    if (std::ranges::count(terms.back(), label) > 1)
      return error("has {} twice in its result", spell(label));
    shape.push_back(uses.at(label).extent);
  }
  return einsum(operands, {terms, std::ssize(operands)}, shape);
}

Built contract(Values operands, std::string_view equation) {
  const std::vector<std::string_view> sides = absl::StrSplit(equation, absl::MaxSplits("->", 1));
  std::vector<Term> terms;
  for (std::string_view text : absl::StrSplit(sides[0], ',')) {
    TG_ASSIGN_OR_RETURN(terms.emplace_back(), parse_term(text));
  }
  if (terms.size() != operands.size())
    return error("needs one operand for each of the {} terms in `{}`, not {}", terms.size(),
                 sides[0], operands.size());
  TG_ASSIGN_OR_RETURN(const Term result,
                      sides.size() == 1 ? implicit_result(terms) : parse_term(sides[1]));

  std::vector<Ints> labels;
  ir::Shape hidden;  // What the ellipses broadcast to.
  for (size_t i = 0; i < terms.size(); ++i) {
    const int64_t spare = operands[i].rank() - std::ssize(terms[i].letters);
    if (spare < 0 || (spare > 0 && !terms[i].ellipsis)) {
      return error("has the term `{}` for operand {}, which has {} axes", terms[i].text, i,
                   operands[i].rank());
    }
    const int64_t first = terms[i].ellipsis.value_or(0);
    const absl::StatusOr<ir::Shape> common =
        common_shape(hidden, pick(operands[i].shape(), ir::axes_between(first, first + spare)));
    if (!common.ok())
      return error("{} in the `...` of `{}`", common.status().message(), terms[i].text);
    hidden = *common;
    labels.push_back(terms[i].labels(spare));
  }
  if (!hidden.empty() && !result.ellipsis)
    return error("needs `...` in its result, `{}`, too", result.text);

  // An axis that broadcasts is left out.
  for (size_t i = 0; i < terms.size(); ++i) {
    const ir::Shape shape = operands[i].shape();
    Ints kept = ir::all_axes(std::ssize(shape));
    std::erase_if(kept, [&](int64_t axis) {
      return labels[i][axis] < 0 && shape[axis] != hidden.end()[labels[i][axis]];
    });
    operands[i] = reshape(operands[i], pick(shape, kept));
    labels[i] = pick(labels[i], kept);
  }
  labels.push_back(result.labels(std::ssize(hidden)));
  return contract(operands, labels, [](int64_t label) {
    return fmt::format("the index `{}`", static_cast<char>(label));
  });
}

}  // namespace

Tensor einsum(const detail::TextAtSite& equation, const std::vector<Tensor>& operands) {
  const std::string name = fmt::format("einsum \"{}\"", equation.value);
  return Call(name, operands, equation.site)
      .one(with(equation.value),
           [](const Values& values, std::string_view text) { return contract(values, text); });
}

Tensor einsum(const std::vector<Labelled>& operands, const Ints& result, Site site) {
  detail::Tensors tensors;
  std::vector<Ints> terms;
  for (const auto& [tensor, labels] : operands) {
    tensors.push_back(tensor);
    terms.push_back(labels);
  }
  terms.push_back(result);
  return Call("einsum", tensors, site)
      .one(with(terms), [](const Values& values, const std::vector<Ints>& terms) {
        return contract(values, terms,
                        [](int64_t label) { return fmt::format("the label {}", label); });
      });
}

}  // namespace tangram
