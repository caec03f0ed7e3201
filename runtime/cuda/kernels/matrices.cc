// A matrix op on one batch element: from the tensors to scratch, through its factorization, and
// back. The job is a constant of the kernel, so all other routines fold away.

#include "runtime/cuda/kernels/spectra.h"
#include "runtime/cuda/matrix_scratch.h"

namespace tangram::device {
namespace {

using runtime::MatrixJob;
using runtime::cuda::MatrixPhase;
using runtime::cuda::MatrixScratch;
using runtime::cuda::MatrixStatus;
using enum runtime::MatrixRoutine;

// A number of rows or of columns: that of the tensors, and that of the block which is factored.
struct Side {
  int stored;
  int used = stored;
};

template <typename T>
class BatchElement {
 public:
  using R = Real<T>;

  // `tensors` has the operands, and then the results.
  BatchElement(const MatrixJob& job, void* const* tensors, char* scratch, int64_t batch_index,
               Team team)
      : job_(job),
        tensors_(tensors),
        next_result_((job.routine == kTriangularSolve ? 2 : 1) * kParts + (job.has_sizes ? 1 : 0)),
        layout_(job, batch_index),
        scratch_(scratch + layout_.shift),
        status_(reinterpret_cast<MatrixStatus*>(scratch)[batch_index]),
        batch_index_(batch_index),
        team_(team),
        m_{static_cast<int>(job.rows)},
        n_{static_cast<int>(job.columns)} {
    if (job.has_sizes) {
      const auto* sizes = static_cast<const int64_t*>(tensors[kParts]) + 2 * batch_index;
      const bool is_square = job.routine == kEigh || job.routine == kEig;
      m_.used = lesser(greater(sizes[0], int64_t{0}), job.rows);
      n_.used = lesser(greater(sizes[is_square ? 0 : 1], int64_t{0}), job.columns);
    }
    k_ = {lesser(m_.stored, n_.stored), lesser(m_.used, n_.used)};
  }

  void run(MatrixPhase phase) {
    if (phase == MatrixPhase::kLoad) return load();
    if (phase == MatrixPhase::kWhole) {
      together(1, [&](int) { status_ = {}; });
      load();
      barrier();
      if (!factor()) status_.info = 1;
      barrier();
    }
    store();
  }

 private:
  static constexpr int kParts = kIsComplex<T> ? 2 : 1;

  template <typename U = T>
  U* at(int64_t offset) const {
    return reinterpret_cast<U*>(scratch_ + offset);
  }
  bool is_turned() const { return job_.routine == kSvd && m_.used < n_.used; }
  template <typename U = T>
  Matrix<U> matrix() const {
    return {at<U>(layout_.matrix), is_turned() ? n_.used : m_.used,
            is_turned() ? m_.used : n_.used};
  }
  Matrix<T> basis() const { return {at(layout_.basis), matrix().rows, k_.used}; }
  Matrix<T> triangle() const { return {at(layout_.triangle), m_.used, m_.used}; }
  template <typename U = T>
  Matrix<U> square(int64_t offset) const {
    return {at<U>(offset), k_.used, k_.used};
  }

  T read(int operand, Side columns, int i, int j) const {
    const int64_t place = (batch_index_ * m_.stored + i) * columns.stored + j;
    const auto part = [&](int which) {
      return static_cast<const R*>(tensors_[operand * kParts + which])[place];
    };
    if constexpr (kIsComplex<T>) {
      return {part(0), part(1)};
    } else {
      return part(0);
    }
  }

  void load() const {
    if (job_.routine == kTriangularSolve) {
      team_.share_squares(m_.used, n_.used,
                          [&](int i, int j) { matrix()(i, j) = read(0, n_, i, j); });
      team_.share_squares(m_.used, m_.used,
                          [&](int i, int j) { triangle()(i, j) = read(1, m_, i, j); });
      return;
    }
    team_.share_squares(m_.used, n_.used, [&](int i, int j) {
      T x = read(0, n_, i, j);
      if (job_.routine == kCholesky || job_.routine == kEigh)
        x = x / R(2) + conj(read(0, n_, j, i)) / R(2);
      if (!is_finite(x)) {
        status_.is_not_finite = 1;
        x = 0;
      }
      if (job_.routine == kEig) {
        matrix<Complex<R>>()(i, j) = x;
      } else if (is_turned()) {
        matrix()(j, i) = conj(x);
      } else {
        matrix()(i, j) = x;
      }
    });
  }

  bool factor() const {
    using C = Complex<R>;
    T* const scalars = at(layout_.scalars);
    switch (job_.routine) {
      case kCholesky: return cholesky(matrix());
      case kTriangularSolve: triangular_solve(triangle(), matrix(), job_.lower, job_.unit); break;
      case kLu: lu(matrix(), at<int>(layout_.scalars)); break;
      case kQr: qr(matrix(), basis(), scalars); break;
      case kSvd:
        return svd(matrix(), basis(), at<R>(layout_.values), square(layout_.right),
                   square(layout_.rotations), scalars, &status_.has_rotated);
      case kEigh:
        return eigh(matrix(), at<R>(layout_.values), square(layout_.rotations), scalars,
                    &status_.has_rotated);
      case kEig:
        return eig(matrix<C>(), at<C>(layout_.values), square<C>(layout_.rotations),
                   square<C>(layout_.right), at<C>(layout_.scalars));
      case kSchur:
      case kCholeskyTangent:
      case kCholeskyCotangent: return false;  // This target is never asked for these.
    }
    return true;
  }

  bool has_failed() const {
    return status_.is_not_finite != 0 || (status_.info != 0 && job_.routine != kLu);
  }

  // The next result. After a failure it is NaN.
  template <typename Element>
  void write(Side rows, Side columns, Element element) {
    using U = decltype(element(0, 0));
    const int64_t first = batch_index_ * rows.stored * columns.stored;
    R* const reals = static_cast<R*>(tensors_[next_result_++]) + first;
    R* const imags = kIsComplex<U> ? static_cast<R*>(tensors_[next_result_++]) + first : nullptr;
    const bool is_nan = has_failed();
    team_.share_squares(columns.stored, rows.stored, [&](int j, int i) {
      const bool is_used = i < rows.used && j < columns.used;
      const U x = is_used ? element(i, j) : U(0);
      reals[i * columns.stored + j] = is_used && is_nan ? __builtin_nanf("") : real(x);
      if (kIsComplex<U>)
        imags[i * columns.stored + j] = is_used && is_nan ? __builtin_nanf("") : imag(x);
    });
  }

  template <typename U>
  void write(Side rows, Side columns, Matrix<U> copy) {
    write(rows, columns, [&](int i, int j) { return copy(i, j); });
  }
  template <typename U>
  void write_values() {
    write(Side{1}, k_, Matrix<U>{at<U>(layout_.values), 1, k_.used});
  }

  void write_pivots() const {
    int* const pivots = static_cast<int*>(tensors_[next_result_]) + batch_index_ * k_.stored;
    int* const order = static_cast<int*>(tensors_[next_result_ + 1]) + batch_index_ * m_.stored;
    for (int i = 0; i < m_.stored; ++i) order[i] = i < m_.used ? i : 0;
    for (int i = k_.used; i < k_.stored; ++i) pivots[i] = 0;
    for (int i = 0; i < k_.used; ++i) {
      pivots[i] = has_failed() ? i : at<int>(layout_.scalars)[i] - 1;
      swap(order[i], order[pivots[i]]);
    }
  }

  void store() {
    const Matrix<T> a = matrix();
    const Matrix<T> vh = square(layout_.right);
    switch (job_.routine) {
      case kCholesky: return write(m_, n_, [&](int i, int j) { return i >= j ? a(i, j) : T(0); });
      case kTriangularSolve: return write(m_, n_, a);
      case kLu: write(m_, n_, a); return team_.share(1, [&](int) { write_pivots(); });
      case kQr:
        write(m_, k_, basis());
        return write(k_, n_, [&](int i, int j) { return i <= j ? a(i, j) : T(0); });
      case kSvd:
        write(m_, k_, [&](int i, int j) { return is_turned() ? conj(vh(j, i)) : basis()(i, j); });
        write_values<R>();
        return write(k_, n_,
                     [&](int i, int j) { return is_turned() ? conj(basis()(j, i)) : vh(i, j); });
      case kEigh: write_values<R>(); return write(m_, n_, a);
      case kEig: write_values<Complex<R>>(); return write(m_, n_, matrix<Complex<R>>());
      case kSchur:
      case kCholeskyTangent:
      case kCholeskyCotangent: return;
    }
  }

  const MatrixJob& job_;
  void* const* tensors_;
  int next_result_;
  MatrixScratch layout_;
  char* scratch_;
  MatrixStatus& status_;
  int64_t batch_index_;
  Team team_;
  Side m_;
  Side n_;
  Side k_{0};
};

// `numbers` has the phase, the blocks that share a batch element, and then the job.
template <typename T>
void run(const int64_t* numbers, void* const* pointers, int64_t block) {
  const auto& job = *reinterpret_cast<const MatrixJob*>(numbers + 2);
  const int blocks = static_cast<int>(numbers[1]);
  const Team team{static_cast<int>(block % blocks) * block_size() + thread_number(),
                  blocks * block_size()};
  BatchElement<T>(job, pointers + 1, static_cast<char*>(pointers[0]), block / blocks, team)
      .run(static_cast<MatrixPhase>(numbers[0]));
}

}  // namespace

// `pointers` has the scratch, the operands and the results.
extern "C" {
void tangram_matrix_f32(const int64_t* numbers, void* const* pointers, int64_t block) {
  run<float>(numbers, pointers, block);
}
void tangram_matrix_f64(const int64_t* numbers, void* const* pointers, int64_t block) {
  run<double>(numbers, pointers, block);
}
void tangram_matrix_c64(const int64_t* numbers, void* const* pointers, int64_t block) {
  run<Complex<float>>(numbers, pointers, block);
}
void tangram_matrix_c128(const int64_t* numbers, void* const* pointers, int64_t block) {
  run<Complex<double>>(numbers, pointers, block);
}
}

}  // namespace tangram::device
