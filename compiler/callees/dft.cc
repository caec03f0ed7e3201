// Discrete Fourier transforms along one axis, without normalization. The complex side of a real one
// has only the frequencies from 0 through half the length.

#include <algorithm>
#include <array>
#include <complex>
#include <numbers>
#include <ranges>

#include "compiler/callees/callee.h"
#include "compiler/composites/fourier.h"
#include "compiler/support/words.h"
#include "runtime/cpu/fft/fft.h"
#include "runtime/cuda/fft.h"

namespace tangram::callees {
namespace {

using ir::OpSpec;
using ir::Type;
using ir::Types;
using ir::Value;
using ir::Values;

using runtime::FftKind;
using enum FftKind;

// In one call of cuFFT, which counts them in 32 bits.
constexpr int64_t kMostTransforms = int64_t{1} << 30;

struct Kernel {
  std::string_view symbol;
  void (*function)(const runtime::FftJob*, const void* const*, void* const*, void*);
};
// By width, and then by precision.
constexpr std::array<std::array<Kernel, 2>, 2> kKernels = {{
    {{{"tangram_fft_f32_128", runtime::tangram_fft_f32_128},
      {"tangram_fft_f64_128", runtime::tangram_fft_f64_128}}},
    {{{"tangram_fft_f32_256", runtime::tangram_fft_f32_256},
      {"tangram_fft_f64_256", runtime::tangram_fft_f64_256}}},
}};

// Whether each element of half a spectrum stands for itself alone, and so has no imaginary part.
Value is_own_conjugate(const ir::Shape& shape, int64_t axis, int64_t length) {
  const Value frequency = ir::iota({DType::i32, shape}, axis);
  return length % 2 == 0 ? equal(frequency, 0) | equal(frequency * 2, length) : equal(frequency, 0);
}

// Each of half a spectrum, times `weight` if it also stands for its conjugate.
Value with_pairs_weighted(Value half, int64_t axis, int64_t length, double weight) {
  const Value weights = select(is_own_conjugate(half.shape(), axis, length), 1,
                               ir::full(half.type().with(real_of(half.dtype())), weight));
  return complex(real(half) * weights, imag(half) * weights);
}

using Signal = std::vector<std::complex<long double>>;

// The definition, with the terms grouped by their place modulo the least factor of the length.
// `roots` are the powers of a root of unity whose order is a multiple of that length.
Signal reference_dft(const Signal& x, const Signal& roots) {
  const size_t n = x.size();
  if (n == 1) return x;
  size_t factor = 2;
  while (n % factor != 0) ++factor;
  Signal y(n);
  for (size_t first = 0; first < factor; ++first) {
    Signal part;
    for (size_t j = first; j < n; j += factor) part.push_back(x[j]);
    part = reference_dft(part, roots);
    for (size_t k = 0; k < n; ++k) {
      const std::complex<long double> sum = part[k % part.size()];
      y[k] += first * k == 0 ? sum : sum * roots[first * k % n * (roots.size() / n)];
    }
  }
  return y;
}

class Dft final : public Callee {
 public:
  Dft(std::string_view name, FftKind kind)
      : Callee({name, attributes_of(kind), ir::Linearity::Linear, /*may_fail=*/false}),
        kind_(kind) {}

  absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const override {
    TG_RETURN_IF_ERROR(check_operand_count(operands, 1));
    const Type& x = operands[0];
    const int64_t axis = call.get(ir::attr::axis);
    TG_RETURN_IF_ERROR(check_axes({axis}, x));
    if (kind_ == kRealToComplex ? x.dtype != DType::f32 && x.dtype != DType::f64
                                : !is_complex(x.dtype))
      return error("needs {}, not {}", kind_ == kRealToComplex ? "f32 or f64" : "c64 or c128",
                   name_of(x.dtype));
    const ir::Extent& extent = x.shape[axis];
    const bool keeps_length = kind_ == kForward || kind_ == kBackward;
    if (extent.is_bounded() || (!keeps_length && !extent.is_static()))
      return error("cannot transform axis {} of {}, whose extent is not static", axis, x);
    if (!extent.is_static()) return Types{x};
    const int64_t length = kind_ == kComplexToReal ? call.get(ir::attr::length) : extent.size();
    TG_RETURN_IF_ERROR(ir::check_fourier_length(length));
    if (keeps_length) return Types{x};
    if (kind_ == kComplexToReal && extent != length / 2 + 1)
      return error("needs {} frequencies for a length of {}, not {}", length / 2 + 1, length,
                   extent);
    Type result = x.with(kind_ == kRealToComplex ? complex_of(x.dtype) : real_of(x.dtype));
    result.shape[axis] = kind_ == kRealToComplex ? length / 2 + 1 : length;
    return Types{result};
  }

  Ints batch_axes(ir::Op call) const override {
    return ir::other_axes(call.input().rank(), Ints{call.get(ir::attr::axis)});
  }

  absl::StatusOr<Values> on_padded(ir::Op call, Values operands,
                                   ir::PaddedExtents&) const override {
    return create(call.spec(), operands);
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op call, const ad::Tangents& d) const override {
    return ad::Tangents{d[0].through(
        {}, [&](Value dx, const Values&) { return create(call.spec(), {dx}).value()[0]; })};
  }

  absl::Status transpose(const ad::LinearOp& call, const ad::Cotangent& result) const override {
    const int64_t axis = call.spec.get(ir::attr::axis);
    call.send(0, [&] {
      const Value x = adjoint(result.settled(), axis, call.operands[0].type.shape[axis]);
      if (!result.discards()) return ad::Cotangent(x);
      // A transform none of whose elements is kept leaves its whole input out.
      return ad::Cotangent::masked(
          x, unreduce(reduce(ir::OpKind::ReduceMax, result.mask(), {axis}), x.shape(), {axis}));
    });
    return absl::OkStatus();
  }

  absl::StatusOr<Values> batch(const ad::Batcher& batcher, const OpSpec& call,
                               const ad::BatchedValues& operands) const override {
    return create(call.with({ir::attr::axis, call.get(ir::attr::axis) + 1}),
                  batcher.all_mapped(operands));
  }

  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec& call,
                                              const std::vector<Array>& operands) const override {
    const Array& x = operands[0];
    Array y = Array::uninitialized(call.results[0].dtype, call.results[0].sizes());
    if (y.size() == 0) return std::vector{y};
    const int64_t axis = call.get(ir::attr::axis);
    const int64_t inner = product(ir::all_after(x.shape(), axis + 1));
    const int64_t taken = x.shape()[axis];
    const int64_t given = y.shape()[axis];
    const int64_t length = std::max(taken, given);
    const long double turn = (kind_ == kForward || kind_ == kRealToComplex ? -2 : 2) *
                             std::numbers::pi_v<long double> / length;
    const Signal roots = ir::map(ir::all_axes(length), [&](int64_t k) {
      const std::complex<long double> root = std::polar(1.0L, turn * k);
      const bool is_on_an_axis = 4 * k % length == 0;
      return is_on_an_axis ? std::complex(std::round(root.real()), std::round(root.imag())) : root;
    });
    for (int64_t line = 0; line < y.size() / given; ++line) {
      const auto place = [&](int64_t j, int64_t extent) {
        return (line / inner * extent + j) * inner + line % inner;
      };
      Signal terms(length);
      for (int64_t j = 0; j < taken; ++j) {
        terms[j] = x.complex(place(j, taken));
        if (kind_ == kComplexToReal)
          terms[j] = j == 0 || 2 * j == length ? terms[j].real() : 2.0L * terms[j];
      }
      const Signal sums = reference_dft(terms, roots);
      for (int64_t k = 0; k < given; ++k)
        y.set_complex(place(k, given), std::complex<double>(sums[k]));
    }
    return std::vector{y};
  }

  double evaluation_cost(ir::Op call) const override {
    return static_cast<double>(call.result().type().element_count()) *
           call.input().shape()[call.get(ir::attr::axis)].size();
  }

  // cuFFT takes the last axis, and leaves undefined what an imaginary part does where none can be.
  absl::StatusOr<Values> legalize(const OpSpec& call, const Values& operands,
                                  const TargetInfo& target) const override {
    if (target.kind != TargetKind::kCuda) return create(call, operands);
    const int64_t axis = call.get(ir::attr::axis);
    const int64_t last = operands[0].rank() - 1;
    const Ints axis_last = ir::concat(ir::other_axes(last + 1, Ints{axis}), Ints{axis});
    Value x = ir::transpose(operands[0], axis_last);
    if (kind_ == kComplexToReal)
      x = complex(real(x), select(is_own_conjugate(x.shape(), last, call.get(ir::attr::length)), 0,
                                  imag(x)));
    TG_ASSIGN_OR_RETURN(const Values y, create(call.with({ir::attr::axis, last}), {x}));
    return Values{ir::transpose(y[0], ir::inverse_permutation(axis_last))};
  }

  bool interleaves_complex(const TargetInfo& target) const override {
    return target.kind == TargetKind::kCuda;
  }

  CpuCall on_cpu(const OpSpec& call, const ir::CallTypes& types,
                 const TargetInfo& target) const override {
    const bool is_wide =
        target.vector_bytes >= 32 && target.processor.has("avx2") && target.processor.has("fma");
    runtime::FftJob job = job_for(call, types);
    job.threads = target.threads;
    job.vector_bytes = is_wide ? 32 : 16;
    const std::vector<std::byte> tables = fft_tables(job);
    return {std::string(kKernels[is_wide][job.is_double].symbol), words_of(job),
            fft_scratch_bytes(job), Array::copy_of(DType::u8, {std::ssize(tables)}, tables.data())};
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec& call, const ir::CallTypes& types,
                                 const TargetInfo&) const override {
    const runtime::FftJob job = job_for(call, types);
    if (job.outer > kMostTransforms)
      return error(ErrorKind::unsupported,
                   "a GPU takes up to 2^30 Fourier transforms at once, not {}", job.outer);
    return GpuCall{{GpuCall::LibraryFunction{
                       runtime::cuda::Command::kFft, words_of(job), "cuFFT",
                       fmt::format("{}, {} of {}", traits().name, job.outer, job.length)}},
                   runtime::cuda::FftScratch(job).bytes()};
  }

 private:
  static std::vector<ir::Attribute> attributes_of(FftKind kind) {
    if (kind == kComplexToReal) return {{ir::attr::axis, 0}, {ir::attr::length, 0}};
    return {{ir::attr::axis, 0}};
  }

  // Under the real inner product. `taken` is the extent of this transform's operand.
  Value adjoint(Value y, int64_t axis, const ir::Extent& taken) const {
    const auto transform = [&](std::string_view callee, Value x,
                               std::vector<ir::Attribute> attributes = {}) {
      attributes.emplace_back(ir::attr::axis, axis);
      return create(ir::call_spec(callee, std::move(attributes)), {x}).value()[0];
    };
    switch (kind_) {
      case kForward: return transform(ir::kDftBackward, y);
      case kBackward: return transform(ir::kDftForward, y);
      case kRealToComplex:
        return transform(ir::kDftComplexToReal, with_pairs_weighted(y, axis, taken.size(), 0.5),
                         {{ir::attr::length, taken.size()}});
      case kComplexToReal: break;
    }
    return with_pairs_weighted(transform(ir::kDftRealToComplex, y), axis, y.shape()[axis].size(),
                               2);
  }

  runtime::FftJob job_for(const OpSpec& call, const ir::CallTypes& types) const {
    const int64_t axis = call.get(ir::attr::axis);
    const Type& whole = kind_ == kComplexToReal ? types.results[0] : types.operands[0];
    const Ints sizes = whole.sizes();
    return {.kind = kind_,
            .is_double = real_of(whole.dtype) == DType::f64,
            .outer = product(ir::first_of(sizes, axis)),
            .length = sizes[axis],
            .inner = product(ir::all_after(sizes, axis + 1))};
  }

  FftKind kind_;
};

TANGRAM_REGISTERS_CALLEES void register_dft() {
  register_callee(*new Dft(ir::kDftForward, kForward));
  register_callee(*new Dft(ir::kDftBackward, kBackward));
  register_callee(*new Dft(ir::kDftRealToComplex, kRealToComplex));
  register_callee(*new Dft(ir::kDftComplexToReal, kComplexToReal));
  for (const auto& [symbol, function] : std::views::join(kKernels))
    register_symbol(symbol, function);
}

}  // namespace

}  // namespace tangram::callees
