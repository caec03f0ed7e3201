#ifndef RUNTIME_ARRAY_H_
#define RUNTIME_ARRAY_H_

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tangram/dtype.h"

namespace tangram {

using Ints = std::vector<int64_t>;

// A cache line, which is also the widest vector.
inline constexpr int64_t kAlignment = 64;

// Uninitialized, and aligned to kAlignment. Throws a std::bad_alloc that gives the size.
std::shared_ptr<std::byte> allocate_bytes(int64_t count);

int64_t product(std::span<const int64_t> values);
Ints row_major_strides(std::span<const int64_t> shape);

// Elements in row-major order. Copies share them.
class Array {
 public:
  Array() = default;
  Array(DType dtype, Ints shape, std::shared_ptr<std::byte> data);
  static Array uninitialized(DType dtype, Ints shape);
  static Array copy_of(DType dtype, Ints shape, const void* elements);
  static Array scalar(DType dtype, double value);

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  int64_t size() const { return product(shape_); }
  int64_t byte_size() const { return size() * size_of(dtype_); }
  std::byte* data() const { return data_.get(); }
  Array reshaped(Ints shape) const { return Array(dtype_, std::move(shape), data_); }

  // The same bytes as elements of another type, in one axis.
  Array reinterpreted(DType dtype) const {
    return Array(dtype, {byte_size() / size_of(dtype)}, data_);
  }

  // These convert as `tg.convert` does: integers wrap, a float becomes an integer by truncation,
  // saturating, with NaN as 0, and a complex number gives its real part. A u64 passes as its bits.
  std::complex<double> complex(int64_t position) const;
  double real(int64_t position) const;
  int64_t integer(int64_t position) const;
  void set_complex(int64_t position, std::complex<double> value);
  void set_real(int64_t position, double value) { set_complex(position, value); }
  void set_integer(int64_t position, int64_t value);
  void set_from(int64_t position, const Array& source, int64_t source_position);

 private:
  template <typename T>
  T& element(int64_t position) const {
    return reinterpret_cast<T*>(data_.get())[position];
  }

  DType dtype_ = DType::f64;
  Ints shape_;
  std::shared_ptr<std::byte> data_;
};

}  // namespace tangram

#endif  // RUNTIME_ARRAY_H_
