#include "compiler/composites/small_factorizations.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/composites/element_matrix.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/ir/control.h"
#include "compiler/ir/scaling.h"

namespace tangram::ir {
namespace {

using enum OpKind;
using Matrix = ElementMatrix;

// ---- Elements

// Pairwise, so that the processor can overlap the steps.
Value folded(OpKind kind, Values terms) {
  for (size_t i = 0; i + 1 < terms.size(); i += 2)
    terms.push_back(apply(kind, {terms[i], terms[i + 1]}));
  return terms.back();
}

Value squared_size(Value x) {
  const Value real_square = real(x) * real(x);
  return is_complex(x.dtype()) ? real_square + imag(x) * imag(x) : real_square;
}

// aᴴ·b.
Value inner_product(const Values& a, const Values& b) {
  Value total = conj(a[0]) * b[0];
  for (size_t i = 1; i < a.size(); ++i) total = total + conj(a[i]) * b[i];
  return total;
}

Value squared_length(const Values& x) { return folded(Add, map(x, squared_size)); }

// For the largest of the real and the imaginary parts. It may pass over a NaN.
Value unit_scale_of(const Values& x) {
  Values sizes = map(x, [](Value element) { return abs(real(element)); });
  if (is_complex(x[0].dtype()))
    sizes = concat(sizes, map(x, [](Value element) { return abs(imag(element)); }));
  Value largest = sizes[0];
  for (Value size : all_after(sizes, 1)) largest = select(greater(size, largest), size, largest);
  return unit_scale(largest);
}

// Spoils the results of the matrices that have a NaN or an infinity.
class Failures {
 public:
  explicit Failures(const Matrix& a) {
    Value zero = a(0, 0) * 0;
    for (Value x : all_after(a.elements(), 1)) zero = zero + x * 0;
    is_sound_ = equal(zero, 0);
  }

  void require(Value condition) { is_sound_ = is_sound_ & condition; }
  Value is_sound() const { return is_sound_; }

  Value operator()(Value x) const {
    const Value nan = full_like(real(x), std::numeric_limits<double>::quiet_NaN());
    return select(is_sound_, x, is_complex(x.dtype()) ? complex(nan, nan) : nan);
  }

 private:
  Value is_sound_;
};

void swap_if(Value condition, Value& a, Value& b) {
  const Value first = select(condition, b, a);
  b = select(condition, a, b);
  a = first;
}

Matrix hermitian_part_of(const Matrix& a) {
  return Matrix::of(a.rows(), a.rows(), [&](int64_t i, int64_t j) {
    if (i == j) return convert(real(a(i, i)), a(i, i).dtype());
    const Value half = full_like(real(a(i, j)), 0.5);
    const auto [low, high] = std::minmax(i, j);
    const Value lower = rescaled(a(high, low), half) + rescaled(conj(a(low, high)), half);
    return i > j ? lower : conj(lower);
  });
}

// ---- Reflections

// As LAPACK's larfg: I − scale · v·vᴴ, whose adjoint takes a column to (beta, 0, …).
struct Reflection {
  explicit Reflection(const Values& column) {
    const DType dtype = column[0].dtype();
    if (column.size() == 1 && !is_complex(dtype)) {
      beta = column[0];
      return;
    }
    const Value unit = unit_scale_of(column);
    const Values x = map(column, [&](Value element) { return rescaled(element, unit); });
    Values off_axis = all_after(column, 1);
    if (is_complex(dtype)) off_axis.push_back(imag(column[0]));
    const Value is_done = folded(And, map(off_axis, [](Value y) { return equal(y, 0); }));
    const Value length = sqrt(squared_length(x));
    const Value is_negative = less(bitcast(real(x[0]), signed_of(size_of(length.dtype()))), 0);
    const Value own_beta = select(is_negative, length, -length);
    const Value gap = select(is_done, 1, x[0] - convert(own_beta, dtype));
    scale = select(is_done, 0, -rescaled(gap, 1 / own_beta));
    beta = select(is_done, column[0], convert(own_beta / unit, dtype));
    const Value inverse = 1 / gap;
    tail = map(all_after(x, 1), [&](Value element) { return element * inverse; });
  }

  // To a column of `a`, from row `first` on.
  void apply_to(Matrix& a, int64_t first, int64_t column, bool is_adjoint) const {
    if (!scale) return;
    Value weight = a(first, column);
    if (!tail.empty()) weight = weight + inner_product(tail, a.column(column, first + 1));
    weight = weight * (is_adjoint ? conj(scale) : scale);
    a(first, column) = a(first, column) - weight;
    for (int64_t i = 0; i < std::ssize(tail); ++i)
      a(first + 1 + i, column) = a(first + 1 + i, column) - tail[i] * weight;
  }

  Value beta;
  Value scale;  // Null for the identity.
  Values tail;  // Of v, which starts with 1.
};

std::pair<Matrix, Matrix> householder_qr(Matrix a) {
  const int64_t rank = std::min(a.rows(), a.columns());
  std::vector<Reflection> reflections;
  for (int64_t k = 0; k < rank; ++k) {
    const Reflection& h = reflections.emplace_back(a.column(k, k));
    a(k, k) = h.beta;
    for (int64_t j = k + 1; j < a.columns(); ++j) h.apply_to(a, k, j, /*is_adjoint=*/true);
  }
  Matrix q = Matrix::identity(a.rows(), rank, a(0, 0));
  for (int64_t k = rank - 1; k >= 0; --k) {
    for (int64_t j = k; j < rank; ++j) reflections[k].apply_to(q, k, j, /*is_adjoint=*/false);
  }
  return {q, Matrix::of(rank, a.columns(), [&](int64_t i, int64_t j) {
            return i <= j ? a(i, j) : zeros_like(a(0, 0));
          })};
}

// ---- Jacobi's method

// Matrices are scaled to this size, so that in f32 too the fourth power of an element is in range,
// down to the square of the rounding error.
constexpr double kWorkingSize = 0x1p20;

// A matrix whose largest element is about kWorkingSize.
struct WorkingMatrix {
  WorkingMatrix(const Matrix& given, const Failures& failures)
      : unit(unit_scale_of(given.elements())), matrix(given.mapped([&](Value x) {
          return select(failures.is_sound(),
                        rescaled(rescaled(x, unit), full_like(unit, kWorkingSize)), 0);
        })) {}

  Value undone(Value x) const { return x * (1 / kWorkingSize) / unit; }

  Value unit;
  Matrix matrix;
};

// The plane rotation that makes [alpha, gamma; conj(gamma), beta] diagonal. It is exactly the
// identity once gamma is negligible, so a matrix does not depend on how long the others take.
struct Rotation {
  Rotation(Value alpha, Value beta, Value gamma, double tolerance, double floor) {
    const Value square = squared_size(gamma);
    is_needed = greater(square, abs(alpha * beta) * (tolerance * tolerance) + floor);
    const Value half_gap = (beta - alpha) * 0.5;
    const Value radius = sqrt(half_gap * half_gap + square);
    const Value ratio =
        select(is_needed, 1 / (half_gap + select(less(half_gap, 0), -radius, radius)), 0);
    shift = square * ratio;
    cosine = 1 / sqrt(1 + shift * ratio);
    sine = rescaled(gamma, ratio * cosine);
  }

  void turn(Value& p, Value& q) const {
    const Value first = rescaled(p, cosine) - conj(sine) * q;
    q = sine * p + rescaled(q, cosine);
    p = first;
  }

  void turn_columns(Matrix& a, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < a.rows(); ++i) turn(a(i, p), a(i, q));
  }

  Value is_needed;
  Value shift;  // From alpha to beta.
  Value cosine;
  Value sine;
};

// Rotates each pair of columns, of `a` and of its vectors, until no matrix of the batch needs more.
// The carries are the sweeps that are left, each matrix's rotations in the last, and the elements.
absl::StatusOr<std::pair<Matrix, Matrix>> sweep_until_settled(
    const Matrix& a, Failures& failures,
    absl::FunctionRef<Rotation(Matrix&, int64_t p, int64_t q)> rotate) {
  constexpr int kMostSweeps = 40;  // Convergence is quadratic, and takes under ten.
  const int64_t n = a.columns();
  const Matrix identity = Matrix::identity(n, n, a(0, 0));
  if (n == 1) return std::pair(a, identity);
  const auto matrices_in = [&](const Values& carries) {
    const Values both = all_after(carries, 2);
    return std::pair(Matrix(n, first_of(both, a.elements().size())),
                     Matrix(n, all_after(both, a.elements().size())));
  };
  const auto sweep = [&](const Values& own) {
    auto [turned, vectors] = matrices_in(own);
    Values needs;
    // Pairs with one sum share no column, so the processor overlaps their rotations.
    for (int64_t round = 0; round < n; ++round) {
      for (int64_t p = 0; p < n; ++p) {
        const int64_t q = (round + n + 1 - p) % n;
        if (p >= q) continue;
        const Rotation rotation = rotate(turned, p, q);
        rotation.turn_columns(vectors, p, q);
        needs.push_back(convert(rotation.is_needed, rotation.shift.dtype()));
      }
    }
    const Value count = folded(Add, needs);
    const Value goes_on = greater(sum(count, all_axes(count.rank())), 0);
    return concat(Values{select(goes_on, own[0] - 1, 0), count}, turned.elements(),
                  vectors.elements());
  };
  TG_ASSIGN_OR_RETURN(
      const Values last,
      while_loop(concat(Values{full({DType::i32, {}}, kMostSweeps), zeros_like(real(a(0, 0)))},
                        a.elements(), identity.elements()),
                 std::nullopt, sweep,
                 [](const Values& own) { return Values{greater(own[0], 0)}; }));
  failures.require(equal(last[1], 0));
  return matrices_in(last);
}

// Puts `values` in order, and the columns of `matrices` with them.
void sort_columns(OpKind precedes, Values& values, const std::vector<Matrix*>& matrices) {
  const int64_t n = std::ssize(values);
  for (int64_t round = 0; round < n; ++round) {
    for (int64_t j = round % 2; j + 1 < n; j += 2) {
      const Value swaps = apply(precedes, {values[j + 1], values[j]});
      swap_if(swaps, values[j], values[j + 1]);
      for (Matrix* a : matrices) {
        for (int64_t i = 0; i < a->rows(); ++i) swap_if(swaps, (*a)(i, j), (*a)(i, j + 1));
      }
    }
  }
}

}  // namespace

// Rows change places by selects. Their numbers are floats, which fill the same lanes.
Values small_lu(Value given) {
  Matrix a = Matrix::of(given);
  const Failures failures(a);
  const auto size = [](Value x) {
    return is_complex(x.dtype()) ? abs(real(x)) + abs(imag(x)) : abs(x);
  };
  const Values numbers = map(all_axes(a.rows()), [&](int64_t i) {
    return full_like(real(a(0, 0)), static_cast<double>(i));
  });
  Values order = numbers;
  Values pivots;
  for (int64_t k = 0; k < std::min(a.rows(), a.columns()); ++k) {
    Value best = numbers[k];
    Value largest = size(a(k, k));
    for (int64_t i = k + 1; i < a.rows(); ++i) {
      const Value is_larger = greater(size(a(i, k)), largest);
      best = select(is_larger, numbers[i], best);
      largest = select(is_larger, size(a(i, k)), largest);
    }
    best = pivots.emplace_back(select(failures.is_sound(), best, numbers[k]));
    const auto swap_in = [&](auto element) {
      const Value top = element(k);
      for (int64_t i = k + 1; i < a.rows(); ++i) {
        element(k) = select(equal(best, numbers[i]), element(i), element(k));
        element(i) = select(equal(best, numbers[i]), top, element(i));
      }
    };
    swap_in([&](int64_t i) -> Value& { return order[i]; });
    for (int64_t j = 0; j < a.columns(); ++j) swap_in([&](int64_t i) -> Value& { return a(i, j); });

    const Value divisor = select(equal(a(k, k), 0), 1, a(k, k));
    for (int64_t i = k + 1; i < a.rows(); ++i) {
      a(i, k) = a(i, k) / divisor;
      for (int64_t j = k + 1; j < a.columns(); ++j) a(i, j) = a(i, j) - a(i, k) * a(k, j);
    }
  }
  const auto as_rows = [](const Values& floats) {
    return vector_of(map(floats, [](Value x) { return convert(x, DType::i32); }));
  };
  return {a.mapped(failures).tensor(), as_rows(pivots), as_rows(order)};
}

Values small_qr(Value given) {
  const Matrix a = Matrix::of(given);
  const Failures failures(a);
  const auto [q, r] = householder_qr(a);
  return {q.mapped(failures).tensor(), r.mapped(failures).tensor()};
}

absl::StatusOr<Values> small_eigh(Value given) {
  const Matrix whole = Matrix::of(given);
  Failures failures(whole);
  const WorkingMatrix scaled(hermitian_part_of(whole), failures);
  const double epsilon = epsilon_of(given.dtype());
  const double floor = std::pow(kWorkingSize * epsilon * epsilon, 2);
  // Only the upper triangle is read, so only that is carried.
  const auto rotate = [&](Matrix& a, int64_t p, int64_t q) {
    const Rotation rotation(real(a(p, p)), real(a(q, q)), a(p, q), epsilon, floor);
    for (int64_t i = 0; i < a.rows(); ++i) {
      if (i == p || i == q) continue;
      Value first = i < p ? a(i, p) : conj(a(p, i));
      Value second = i < q ? a(i, q) : conj(a(q, i));
      rotation.turn(first, second);
      a(std::min(i, p), std::max(i, p)) = i < p ? first : conj(first);
      a(std::min(i, q), std::max(i, q)) = i < q ? second : conj(second);
    }
    a(p, p) = convert(real(a(p, p)) - rotation.shift, given.dtype());
    a(q, q) = convert(real(a(q, q)) + rotation.shift, given.dtype());
    a(p, q) = select(rotation.is_needed, 0, a(p, q));
    return rotation;
  };
  TG_ASSIGN_OR_RETURN(auto settled, sweep_until_settled(scaled.matrix, failures, rotate));
  Values values = map(all_axes(whole.rows()), [&](int64_t i) { return real(settled.first(i, i)); });
  sort_columns(Lt, values, {&settled.second});
  return Values{vector_of(map(values, [&](Value x) { return failures(scaled.undone(x)); })),
                settled.second.mapped(failures).tensor()};
}

// Rotations make the columns orthogonal, and their lengths are then the singular values. U comes
// from reflections, which complete it where those are zero.
absl::StatusOr<Values> small_svd(Value given) {
  const bool is_wide = rows_of(given).size() < columns_of(given).size();
  const Matrix whole = is_wide ? Matrix::of(given).adjoint() : Matrix::of(given);
  Failures failures(whole);
  const WorkingMatrix scaled(whole, failures);
  const double epsilon = epsilon_of(given.dtype());
  const double tolerance = epsilon * std::sqrt(whole.rows() + 1);
  const double floor = std::pow(kWorkingSize * epsilon * epsilon, 4);
  const auto rotate = [&](Matrix& a, int64_t p, int64_t q) {
    const Rotation rotation(squared_length(a.column(p)), squared_length(a.column(q)),
                            inner_product(a.column(p), a.column(q)), tolerance, floor);
    rotation.turn_columns(a, p, q);
    return rotation;
  };
  TG_ASSIGN_OR_RETURN(auto settled, sweep_until_settled(scaled.matrix, failures, rotate));
  Matrix& columns = settled.first;
  Matrix& v = settled.second;
  Values values = map(all_axes(columns.columns()), [&](int64_t j) {
    const Value unit = unit_scale_of(columns.column(j));
    return sqrt(
               squared_length(map(columns.column(j), [&](Value x) { return rescaled(x, unit); }))) /
           unit;
  });
  sort_columns(Gt, values, {&columns, &v});
  const std::pair<Matrix, Matrix> qr = householder_qr(columns);
  const Matrix u = Matrix::of(columns.rows(), columns.columns(), [&](int64_t i, int64_t j) {
    return select(less(real(qr.second(j, j)), 0), -qr.first(i, j), qr.first(i, j));
  });
  return Values{(is_wide ? v : u).mapped(failures).tensor(),
                vector_of(map(values, [&](Value x) { return failures(scaled.undone(x)); })),
                (is_wide ? u : v).adjoint().mapped(failures).tensor()};
}

Value small_cholesky(Value given) {
  const Matrix whole = Matrix::of(given);
  Failures failures(whole);
  Matrix a = hermitian_part_of(whole);
  for (int64_t k = 0; k < a.rows(); ++k) {
    failures.require(greater(real(a(k, k)), 0));
    const Value root = sqrt(real(a(k, k)));
    a(k, k) = convert(root, given.dtype());
    for (int64_t i = k + 1; i < a.rows(); ++i) {
      a(i, k) = rescaled(a(i, k), 1 / root);
      a(k, i) = zeros_like(a(i, k));
      for (int64_t j = k + 1; j <= i; ++j) a(i, j) = a(i, j) - a(i, k) * conj(a(j, k));
    }
  }
  return a.mapped(failures).tensor();
}

// The columns of `b` join the batch.
Value small_solve(Value a, Triangle triangle, Value b) {
  const Matrix sides = Matrix::of(reshape(transposed(b), concat(transposed(b).shape(), Shape{1})));
  const Matrix matrix =
      Matrix::of(a).mapped([&](Value x) { return for_each_matrix(x, sides(0, 0).shape()); });
  Ints rows = all_axes(matrix.rows());
  if (!triangle.lower) std::ranges::reverse(rows);
  Values x = sides.elements();
  for (size_t step = 0; step < rows.size(); ++step) {
    const int64_t i = rows[step];
    for (int64_t k : first_of(rows, step)) x[i] = x[i] - matrix(i, k) * x[k];
    if (!triangle.unit) x[i] = x[i] / matrix(i, i);
  }
  return transposed(vector_of(x));
}

}  // namespace tangram::ir
