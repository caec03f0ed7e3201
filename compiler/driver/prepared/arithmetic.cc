#include "compiler/driver/prepared/arithmetic.h"

#include <concepts>
#include <functional>
#include <type_traits>

#include "compiler/reference/scalar.h"

namespace tangram::driver {
namespace {

using ir::OpSpec;
using enum ir::OpKind;

// `make` gets a number of the C++ type for `dtype`.
template <typename Make>
Kernel for_type(DType dtype, Make make) {
  switch (dtype) {
    case DType::boolean: return make(bool{});
    case DType::i32: return make(int32_t{});
    case DType::i64: return make(int64_t{});
    case DType::u32: return make(uint32_t{});
    case DType::u64: return make(uint64_t{});
    case DType::f32: return make(float{});
    case DType::f64: return make(double{});
    default: return nullptr;
  }
}

template <typename T>
T load(const std::byte* elements, int64_t position) {
  // In the caller's memory, any byte but 0 is true.
  if constexpr (std::same_as<T, bool>) return elements[position] != std::byte{0};
  return reinterpret_cast<const T*>(elements)[position];
}

template <typename T>
void store(std::byte* elements, int64_t position, T value) {
  reinterpret_cast<T*>(elements)[position] = value;
}

// What an op on T works in, and a sum of them. Integers wrap.
template <typename T>
using Working = std::conditional_t<std::floating_point<T>, double, uint64_t>;
template <typename T>
using Total = std::conditional_t<std::floating_point<T>, long double, uint64_t>;

template <typename T>
T rounded(Total<T> total) {
  return static_cast<T>(static_cast<Working<T>>(total));
}

// The elementwise op, as a function of two T.
template <typename T>
auto meaning_of(const OpSpec& spec) {
  return [spec](T a, T b) {
    if constexpr (std::floating_point<T>) {
      return reference::apply_to_floats(spec, a, b, dtype_of<T>());
    } else {
      return reference::apply_to_integers(spec.kind, a, b, dtype_of<T>());
    }
  };
}

// `function` gets elements of the first and of the `last` operand, as Argument.
template <typename T, typename Argument, typename Result, typename Function>
Kernel loop(int64_t count, int64_t last, const Function& function) {
  return [=](const std::byte* const* operands, std::byte* result) {
    const std::byte* const a = operands[0];
    const std::byte* const b = operands[last];
    // A bound that no store can change lets the loop be vectorized.
    for (int64_t i = 0, end = count; i < end; ++i) {
      store(result, i,
            static_cast<Result>(function(static_cast<Argument>(load<T>(a, i)),
                                         static_cast<Argument>(load<T>(b, i)))));
    }
  };
}

template <typename T>
Kernel convert(DType to, int64_t count) {
  return for_type(to, [&]<typename Result>(Result) -> Kernel {
    // That saturates, as no cast does.
    if constexpr (std::floating_point<T> && is_integer(dtype_of<Result>())) {
      return nullptr;
    } else {
      return loop<T, T, Result>(count, 0, [](T x, T) { return x; });
    }
  });
}

template <typename T>
Kernel elementwise(const OpSpec& spec, int64_t last) {
  const int64_t count = spec.result.element_count();
  const auto compute = [&](auto function) { return loop<T, Working<T>, T>(count, last, function); };
  const auto compare = [&](const auto& function) {
    return loop<T, T, bool>(count, last, function);
  };
  // For these, a call would cost many times as much as the op.
  switch (spec.kind) {
    case Convert: return convert<T>(spec.result.dtype, count);
    case Add: return compute(std::plus());
    case Sub: return compute(std::minus());
    case Mul: return compute(std::multiplies());
    case Eq: return compare(std::equal_to());
    case Ne: return compare(std::not_equal_to());
    case Lt: return compare(std::less());
    case Le: return compare(std::less_equal());
    case Gt: return compare(std::greater());
    case Ge: return compare(std::greater_equal());
    default: break;
  }
  if constexpr (std::floating_point<T>) {
    if (spec.kind == Div) return compute(std::divides());
    if (spec.kind == IsFinite) return compare(meaning_of<T>(spec));
  }
  if (spec.result.dtype != dtype_of<T>()) return nullptr;
  return loop<T, T, T>(count, last, meaning_of<T>(spec));
}

template <typename T>
Kernel sum(int64_t rows, int64_t terms) {
  return [=](const std::byte* const* operands, std::byte* result) {
    for (int64_t row = 0; row < rows; ++row) {
      Total<T> total = 0;
      for (int64_t k = 0; k < terms; ++k) total += load<T>(operands[0], row * terms + k);
      store(result, row, rounded<T>(total));
    }
  };
}

template <typename T>
Kernel extremum(ir::OpKind kind, int64_t rows, int64_t terms) {
  const T identity = load<T>(ir::identity_of(kind, dtype_of<T>()).data(), 0);
  const auto combine = meaning_of<T>({ir::combiner_of(kind)});
  return [=](const std::byte* const* operands, std::byte* result) {
    for (int64_t row = 0; row < rows; ++row) {
      T best = identity;
      for (int64_t k = 0; k < terms; ++k)
        best = static_cast<T>(combine(best, load<T>(operands[0], row * terms + k)));
      store(result, row, best);
    }
  };
}

template <typename T>
Kernel matrix_products(ProductSizes sizes) {
  return [sizes](const std::byte* const* operands, std::byte* result) {
    const auto [batches, rows, terms, columns] = sizes;
    for (int64_t batch = 0; batch < batches; ++batch) {
      for (int64_t row = batch * rows; row < (batch + 1) * rows; ++row) {
        for (int64_t column = 0; column < columns; ++column) {
          Total<T> total = 0;
          for (int64_t k = 0; k < terms; ++k) {
            total += static_cast<Total<T>>(load<T>(operands[0], row * terms + k)) *
                     load<T>(operands[1], (batch * terms + k) * columns + column);
          }
          store(result, row * columns + column, rounded<T>(total));
        }
      }
    }
  };
}

template <typename Index>
Kernel check(bool from_end, int64_t count) {
  return [=](const std::byte* const* operands, std::byte* result) {
    const auto size = load<int64_t>(operands[2], 0);
    bool is_inside = true;
    for (int64_t i = 0; i < count; ++i) {
      const auto index = load<Index>(operands[1], i);
      is_inside &= index >= (from_end ? -size : 0) && index < size;
    }
    store(result, 0, is_inside);
  };
}

}  // namespace

Kernel elementwise_kernel(const OpSpec& spec, const ir::Types& operands) {
  return for_type(operands[0].dtype,
                  [&]<typename T>(T) { return elementwise<T>(spec, std::ssize(operands) - 1); });
}

Kernel reducing_kernel(ir::OpKind kind, DType dtype, int64_t rows, int64_t terms) {
  if (kind == ReduceProd) return nullptr;
  return for_type(dtype, [&]<typename T>(T) {
    return kind == ReduceSum ? sum<T>(rows, terms) : extremum<T>(kind, rows, terms);
  });
}

Kernel product_kernel(DType dtype, ProductSizes sizes) {
  return for_type(dtype, [&]<typename T>(T) { return matrix_products<T>(sizes); });
}

Kernel checking_kernel(const OpSpec& spec, const ir::Type& index) {
  const auto make = index.dtype == DType::i64 ? check<int64_t> : check<int32_t>;
  return make(spec.get(ir::attr::from_end) != 0, index.element_count());
}

}  // namespace tangram::driver
