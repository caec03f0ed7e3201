// einsum<"ij,jk->ik">(a, b), whose equation is read by the C++ compiler.

#ifndef TANGRAM_SHAPED_EINSUM_H_
#define TANGRAM_SHAPED_EINSUM_H_

#include <array>
#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tangram/shaped_tensor.h"

namespace tangram {
namespace detail::rules {

template <std::size_t kBytes>
struct Equation {
  // NOLINTBEGIN(modernize-avoid-c-arrays): compilers print these as strings.
  constexpr Equation(const char (&given)[kBytes]) {
    for (std::size_t i = 0; i < kBytes; ++i) text[i] = given[i];
  }
  constexpr operator std::string_view() const { return {text, kBytes - 1}; }

  char text[kBytes] = {};
  // NOLINTEND(modernize-avoid-c-arrays)
};

// One operand's or the result's part of an equation.
struct Term {
  constexpr Term(std::string_view text, Type& result) {
    for (; !text.empty(); text.remove_prefix(1)) {
      const char letter = text[0];
      if (text.starts_with("...") && ellipsis < 0) {
        ellipsis = count;
        text.remove_prefix(2);
      } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
        push(letter, result);
      } else if (letter != ' ') {
        result.refuse(Misfit::equation_text);
      }
    }
  }

  constexpr void push(char letter, Type& result) {
    if (count == kMostAxes)
      result.refuse(Misfit::too_many_axes);
    else
      letters[count++] = letter - 'A';
  }

  std::array<int, kMostAxes> letters = {};  // From 0 for A.
  int count = 0;
  int ellipsis = -1;  // The number of letters before it, if there is one.
};

// What the operands of an equation say of its letters.
struct Letters {
  static constexpr int kCount = 'z' - 'A' + 1;

  constexpr void read(const Term& term, const Type& operand) {
    const int spare = operand.rank - term.count;
    if (spare < 0 || (spare > 0 && term.ellipsis < 0)) {
      hidden.refuse(Misfit::equation_rank, term.count, operand.rank);
      return;
    }
    if (spare > 0) hidden.broadcast(operand, term.ellipsis, term.ellipsis + spare);
    for (int i = 0; i < term.count; ++i) {
      Dim& extent = extents[term.letters[i]];
      extent =
          hidden.unify(extent, operand[i < term.ellipsis ? i : i + spare], Misfit::equation_extent);
      ++uses[term.letters[i]];
    }
  }

  Type hidden;  // What the ellipses broadcast to.
  std::array<Dim, kCount> extents = {};
  std::array<int, kCount> uses = {};
};

constexpr Type einsum(std::string_view equation, Types operands) {
  Type result = elements(Takes::numbers, Gives::same, promoted(operands));
  const std::size_t arrow = equation.find("->");
  Letters letters{Type(result.dtype)};
  std::string_view rest = equation.substr(0, arrow);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::size_t comma = rest.find(',');
    if ((comma == std::string_view::npos) != (i + 1 == operands.size()))
      return result.refuse(Misfit::equation_terms);
    letters.read(Term(rest.substr(0, comma), result), operands[i]);
    rest.remove_prefix(comma + 1);
  }
  const Type& hidden = letters.hidden;
  result.refuse(hidden.misfit, hidden.one, hidden.other);

  // Without an arrow, the result has the letters that occur once.
  const bool is_implicit = arrow == std::string_view::npos;
  Term term(is_implicit ? "..." : equation.substr(arrow + 2), result);
  for (int letter = 0; is_implicit && letter < Letters::kCount; ++letter) {
    if (letters.uses[letter] == 1) term.push(static_cast<char>('A' + letter), result);
  }
  if (hidden.rank > 0 && term.ellipsis < 0) result.refuse(Misfit::equation_result);
  for (int i = 0; i <= term.count; ++i) {
    if (i == term.ellipsis) result.append(hidden);
    if (i == term.count) break;
    if (std::exchange(letters.uses[term.letters[i]], 0) == 0)
      result.refuse(Misfit::equation_result);
    result.push(letters.extents[term.letters[i]]);
  }
  return result;
}

}  // namespace detail::rules

namespace detail {

struct AnyShaped {
  template <ShapedTensor X>
  AnyShaped(const X&) {}
};

}  // namespace detail

template <detail::rules::Equation kEquation, ShapedTensor A, ShapedTensor B>
auto einsum(const A& a, const B& b, Site site = Site::current()) {
  return detail::typed<detail::rules::einsum, kEquation>(
      einsum({kEquation.text, site}, a.tensor(), b.tensor()), site, a, b);
}

// With any other number of operands there is no room for the caller's line.
template <detail::rules::Equation kEquation, ShapedTensor... Operands>
  requires(sizeof...(Operands) != 2 && sizeof...(Operands) > 0)
auto einsum(const Operands&... operands) {
  return detail::typed<detail::rules::einsum, kEquation>(
      einsum({kEquation.text, Site()}, operands.tensor()...), {}, operands...);
}

// These stop einsum("ij,jk", a, b) and einsum("ij,jk", {a, b}), which would lose the shapes.
template <typename... Operands>
  requires(ShapedTensor<Operands> || ...)
detail::Misfitted einsum(const detail::TextAtSite&, const Operands&...) {
  detail::report<detail::misfit_for<detail::Misfit::no_shaped_form, Operands...>>();
  return {};
}

template <typename Unused = void>
detail::Misfitted einsum(const detail::TextAtSite&, std::initializer_list<detail::AnyShaped>) {
  detail::report<detail::misfit_for<detail::Misfit::no_shaped_form, Unused>>();
  return {};
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_EINSUM_H_
