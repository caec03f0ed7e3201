// Moves matrices between the tensors and LAPACK's column-major copies.

#ifndef RUNTIME_CPU_LAPACK_BATCH_H_
#define RUNTIME_CPU_LAPACK_BATCH_H_

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "runtime/matrix_job.h"

namespace tangram::runtime {

template <typename T>
using Real = decltype(std::abs(T()));
template <typename T>
inline constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;

// A number of rows or of columns: that of the tensors, and that of the block which is factored.
struct Side {
  int64_t stored;
  int64_t used = stored;

  // As the distance between columns, which LAPACK wants positive.
  int64_t step() const { return std::max<int64_t>(used, 1); }
};

inline constexpr Side kOne{1};

// The batch elements from `first` to `end`, one after another.
// Without scratch, it only adds up how much of that a routine takes.
template <typename T>
class Batch {
 public:
  Batch(const MatrixJob& job, const void* const* operands, void* const* results, void* scratch,
        int64_t first, int64_t end)
      : job_(job),
        operands_(operands),
        results_(results),
        scratch_(static_cast<std::byte*>(scratch)),
        rows_{job.rows},
        columns_{job.columns},
        lesser_{std::min(job.rows, job.columns)},
        batch_index_(first - 1),
        end_(end) {}

  // These follow the batch elements.
  const Side& rows() const { return rows_; }
  const Side& columns() const { return columns_; }
  const Side& lesser() const { return lesser_; }

  const MatrixJob& job() const { return job_; }
  int64_t bytes() const { return bytes_; }

  template <typename U = T>
  U* take(int64_t count) {
    constexpr int64_t kCacheLine = 64;
    U* const first = scratch_ ? reinterpret_cast<U*>(scratch_ + bytes_) : nullptr;
    bytes_ += (count * static_cast<int64_t>(sizeof(U)) / kCacheLine + 1) * kCacheLine;
    return first;
  }

  // `routine(work, size)` with the workspace that it asks for, and `spare` elements more.
  template <typename Routine>
  auto with_work(Routine routine, int64_t spare = 0) {
    T wanted = 0;
    routine(&wanted, -1);
    // As a float, the size may have been rounded down.
    return with_work_of(routine, static_cast<int64_t>(std::real(wanted) * 1.001) + 1 + spare);
  }

  template <typename Routine>
  auto with_work_of(Routine routine, int64_t wanted) {
    const auto size =
        static_cast<int32_t>(std::clamp<int64_t>(wanted, 1, std::numeric_limits<int32_t>::max()));
    return [routine, size, work = take(size)] { return routine(work, size); };
  }

  // Moves to the next matrix, if there is one.
  bool next() {
    next_result_ = 0;
    has_failed_ = false;
    if (!scratch_ || ++batch_index_ == end_) return false;
    if (job_.has_sizes == 0) return true;
    const auto* sizes =
        static_cast<const int64_t*>(operands_[kIsComplex<T> ? 2 : 1]) + 2 * batch_index_;
    const bool is_square =
        job_.routine == MatrixRoutine::kEigh || job_.routine == MatrixRoutine::kEig;
    rows_.used = std::clamp<int64_t>(sizes[0], 0, rows_.stored);
    columns_.used = std::clamp<int64_t>(sizes[is_square ? 0 : 1], 0, columns_.stored);
    lesser_.used = std::min(rows_.used, columns_.used);
    return true;
  }
  void fail_unless(bool is_well) { has_failed_ = has_failed_ || !is_well; }
  bool has_failed() const { return has_failed_; }

  // Returns whether all elements are finite.
  bool read(int64_t operand, Side rows, Side columns, T* copy) const {
    const auto part = [&](int64_t which) {
      return static_cast<const Real<T>*>(operands_[which]) +
             batch_index_ * rows.stored * columns.stored;
    };
    bool is_finite = true;
    for (int64_t i = 0; i < rows.used; ++i) {
      for (int64_t j = 0; j < columns.used; ++j) {
        T& x = copy[i + j * rows.used];
        const int64_t place = i * columns.stored + j;
        if constexpr (kIsComplex<T>) {
          x = {part(2 * operand)[place], part(2 * operand + 1)[place]};
        } else {
          x = part(operand)[place];
        }
        is_finite = is_finite && std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
      }
    }
    return is_finite;
  }

  // The lower triangle of the first operand's Hermitian part.
  bool read_hermitian(T* copy) const {
    const int64_t n = rows_.used;
    const bool is_finite = read(0, rows_, rows_, copy);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = j; i < n; ++i) {
        T mirror = copy[j + i * n];
        if constexpr (kIsComplex<T>) mirror = std::conj(mirror);
        copy[i + j * n] = copy[i + j * n] / Real<T>(2) + mirror / Real<T>(2);
      }
    }
    return is_finite;
  }

  // The next result. After a failure its floats are NaN.
  template <typename Element>
  void write(Side rows, Side columns, Element element) {
    using U = decltype(element(0, 0));
    if constexpr (kIsComplex<U>) {
      write(rows, columns, [&](int64_t i, int64_t j) { return element(i, j).real(); });
      write(rows, columns, [&](int64_t i, int64_t j) { return element(i, j).imag(); });
    } else {
      write_real<U>(rows, columns, element);
    }
  }
  template <typename U>
  void write_stored(Side rows, Side columns, const U* copy) {
    write(rows, columns, [=](int64_t i, int64_t j) { return copy[i + j * rows.used]; });
  }

 private:
  template <typename U, typename Element>
  void write_real(Side rows, Side columns, const Element& element) {
    const int64_t size = rows.stored * columns.stored;
    U* const first = static_cast<U*>(results_[next_result_++]) + batch_index_ * size;
    if (job_.has_sizes != 0) std::fill_n(first, size, U(0));
    const bool is_nan = has_failed_ && std::is_floating_point_v<U>;
    for (int64_t i = 0; i < rows.used; ++i) {
      for (int64_t j = 0; j < columns.used; ++j)
        first[i * columns.stored + j] =
            is_nan ? std::numeric_limits<U>::quiet_NaN() : element(i, j);
    }
  }

  const MatrixJob& job_;
  const void* const* operands_;
  void* const* results_;
  std::byte* scratch_;
  Side rows_;
  Side columns_;
  Side lesser_;
  int64_t batch_index_;
  int64_t end_;
  int64_t bytes_ = 0;
  int64_t next_result_ = 0;
  bool has_failed_ = false;
};

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_LAPACK_BATCH_H_
