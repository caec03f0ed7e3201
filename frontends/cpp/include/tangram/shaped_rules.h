// What the rules of shaped tensors are written with. A rule is a constexpr function from an
// operation's parameters and its operands' types to the type of its result.

#ifndef TANGRAM_SHAPED_RULES_H_
#define TANGRAM_SHAPED_RULES_H_

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "tangram/dtype.h"
#include "tangram/shaped_dim.h"
#include "tangram/shaped_misfit.h"

namespace tangram::detail::rules {

inline constexpr int kMostAxes = 12;

// Axes or sizes, as a template argument. It counts those that it has no room for.
struct Numbers {
  constexpr Numbers() = default;
  constexpr Numbers(std::int64_t one) : Numbers({one}) {}
  constexpr Numbers(std::initializer_list<std::int64_t> all) {
    for (const std::int64_t value : all) {
      if (count < kMostAxes) values[count] = value;
      ++count;
    }
  }

  std::vector<std::int64_t> list() const {
    return {values.begin(), values.begin() + (count < kMostAxes ? count : kMostAxes)};
  }

  int count = 0;
  std::array<std::int64_t, kMostAxes> values = {};
};

// The element types that an operation takes.
enum class Takes : std::uint8_t {
  any,
  numbers,       // No bools.
  reals,         // No complex numbers.
  real_numbers,  // Neither.
  bits,          // Bools and integers.
  integers,
  inexact,
  floats,
  factorable,  // f32, f64, c64 and c128.
};

// The element type of its result.
enum class Gives : std::uint8_t { same, bools, real_part, complex, total, positions };

// The type of a shaped tensor or of a C++ number, or the first reason why there is none.
struct Type {
  constexpr explicit Type(DType dtype, std::initializer_list<Dim> extents = {}) : dtype(dtype) {
    for (const Dim& extent : extents) push(extent);
  }

  constexpr bool is_valid() const { return misfit == Misfit::none; }
  // A negative axis counts from the last.
  constexpr const Dim& operator[](int axis) const { return dims[axis < 0 ? axis + rank : axis]; }

  constexpr Type& refuse(Misfit reason, const Dim& a = dynamic, const Dim& b = dynamic) {
    if (!is_valid()) return *this;
    misfit = reason;
    one = a;
    other = b;
    return *this;
  }

  constexpr Type& push(const Dim& extent) {
    if (extent.size < -1) return refuse(Misfit::extent, extent);
    if (rank == kMostAxes) return refuse(Misfit::too_many_axes);
    dims[rank++] = extent;
    return *this;
  }
  // The axes of `x` from `first` up to `end`.
  constexpr Type& append(const Type& x, int first, int end) {
    for (int axis = first; axis < end; ++axis) push(x[axis]);
    return *this;
  }
  constexpr Type& append(const Type& x) { return append(x, 0, x.rank); }

  // The extent of two axes that have to be equal.
  constexpr Dim unify(const Dim& a, const Dim& b, Misfit reason) {
    if (a.is_dynamic()) return b;
    if (!b.is_dynamic() && a != b) refuse(reason, a, b);
    return a;
  }

  constexpr Dim stretch(const Dim& a, const Dim& b) {
    if (a.size == 1 || b.size == 1) return a.size == 1 ? b : a;
    return unify(a, b, Misfit::broadcast);
  }
  // Broadcasts the axes so far with those of `x` from `first` up to `end`.
  constexpr Type& broadcast(const Type& x, int first, int end) {
    const int added = end - first - rank;
    if (added > 0) {
      for (int axis = end - first - 1; axis >= 0; --axis)
        dims[axis] = axis < added ? Dim(1) : dims[axis - added];
      rank += added;
    }
    for (int back = 1; back <= end - first; ++back)
      dims[rank - back] = stretch(dims[rank - back], x[end - back]);
    return *this;
  }

  // `axis`, counted from the first of `count`.
  constexpr int resolve(std::int64_t axis, int count) {
    if (axis >= -count && axis < count) return static_cast<int>(axis < 0 ? axis + count : axis);
    refuse(Misfit::no_axis, axis, count);
    return 0;
  }
  // A bit for each of `axes`.
  constexpr std::uint32_t resolve(const Numbers& axes, int count) {
    if (axes.count > kMostAxes) refuse(Misfit::too_many_axes);
    std::uint32_t chosen = 0;
    for (int i = 0; i < axes.count && is_valid(); ++i) {
      const int axis = resolve(axes.values[i], count);
      if ((chosen >> axis & 1U) != 0) refuse(Misfit::axis_twice, axis);
      chosen |= 1U << axis;
    }
    return chosen;
  }

  DType dtype;
  bool is_number = false;
  int rank = 0;
  std::array<Dim, kMostAxes> dims = {};

  Misfit misfit = Misfit::none;
  Dim one, other;
};

using Types = std::span<const Type>;

// The extent of all the axes of `x` from `first` up to `end`, as one.
constexpr Dim joined(const Type& x, int first, int end) {
  Dim all = 1;
  for (int axis = first; axis < end; ++axis) {
    if (all.is_number() && x[axis].is_number()) {
      all.size *= x[axis].size;
    } else if (x[axis].size != 1) {
      all = all.size == 1 ? x[axis] : dynamic;
    }
  }
  return all;
}

// ---- Element types: docs/types.md

constexpr int kind_of(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? 3 : 2;
  return is_integer(dtype) ? 1 : 0;
}

constexpr DType promoted(DType a, DType b) {
  if (kind_of(a) > kind_of(b)) return promoted(b, a);
  if (is_float(a) && is_complex(b)) return complex_of(promoted(a, real_of(b)));
  if (a == b || kind_of(a) != kind_of(b)) return b;
  if (is_unsigned(b) && !is_unsigned(a)) return promoted(b, a);
  if (is_unsigned(a) && !is_unsigned(b))
    return a == DType::u64 ? DType::f64 : promoted(signed_of(2 * size_of(a)), b);
  if (is_half(a) && is_half(b)) return DType::f32;
  return size_of(a) > size_of(b) ? a : b;
}

// A C++ number counts only for its kind.
constexpr DType promoted(Types operands) {
  DType strong = DType::boolean;
  DType weak = DType::boolean;
  for (const Type& operand : operands) {
    DType& own = operand.is_number ? weak : strong;
    own = promoted(own, operand.dtype);
  }
  if (kind_of(weak) <= kind_of(strong)) return strong;
  return is_float(strong) ? complex_of(strong) : weak;
}

constexpr Misfit misfit_of(Takes takes, DType dtype) {
  using enum Takes;
  if ((takes == bits || takes == integers) && is_inexact(dtype)) return Misfit::not_integers;
  if (takes >= inexact && !is_inexact(dtype)) return Misfit::not_floats;
  if (takes == factorable && is_half(dtype)) return Misfit::halves;
  if ((takes == reals || takes == real_numbers || takes == floats) && is_complex(dtype))
    return Misfit::complex;
  if (takes != any && takes != reals && takes != bits && dtype == DType::boolean)
    return Misfit::bools;
  return Misfit::none;
}

// The start of a result, without axes yet.
constexpr Type elements(Takes takes, Gives gives, DType dtype) {
  Type result(dtype);
  result.misfit = misfit_of(takes, dtype);
  switch (gives) {
    case Gives::same: break;
    case Gives::bools: result.dtype = DType::boolean; break;
    case Gives::real_part: result.dtype = real_of(dtype); break;
    case Gives::complex: result.dtype = complex_of(dtype); break;
    case Gives::total: result.dtype = dtype == DType::boolean ? DType::i64 : dtype; break;
    case Gives::positions: result.dtype = DType::i64; break;
  }
  return result;
}

constexpr Type elementwise(Takes takes, Gives gives, Types operands) {
  Type result = elements(takes, gives, promoted(operands));
  for (const Type& operand : operands) result.broadcast(operand, 0, operand.rank);
  return result;
}

// ---- Conversions

// `to`, unless no tensor of type `from` has it. If `is_certain`, every one has to.
constexpr Type conversion(bool is_certain, const Type& to, const Type& from) {
  Type result = to;
  if (to.dtype != from.dtype) return result.refuse(Misfit::other_element);
  if (to.rank != from.rank) return result.refuse(Misfit::other_rank, from.rank, to.rank);
  for (int axis = 0; axis < to.rank; ++axis) {
    // A name stands for the extent of the first axis that has it.
    int first = 0;
    while (first < axis && !(to[axis].is_name() && to[first] == to[axis])) ++first;
    const Dim& wanted = first < axis ? from[first] : to[axis];
    const Dim& given = from[axis];
    if (wanted.is_number() && given.is_number() && wanted != given)
      result.refuse(Misfit::other_extent, given, wanted);
    const bool names_number = first == axis && wanted.is_name() && given.is_number();
    if (is_certain && !to[axis].is_dynamic() && !names_number &&
        (wanted != given || given.is_dynamic()))
      result.refuse(Misfit::unchecked_extent, given, wanted);
  }
  return result;
}

}  // namespace tangram::detail::rules

#endif  // TANGRAM_SHAPED_RULES_H_
