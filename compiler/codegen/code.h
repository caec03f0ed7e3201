// The words in which kernels are written: scalars, vectors, memory and control flow. They build
// `arith`, `vector`, `scf` and `llvm` ops in the current CodeModule, without MLIR's headers.

#ifndef COMPILER_CODEGEN_CODE_H_
#define COMPILER_CODEGEN_CODE_H_

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/op_spec.h"

namespace mlir {
class Operation;
}  // namespace mlir

namespace tangram::codegen {

// A scalar, a vector or a pointer. Where an operation gets a scalar and a vector, the scalar is
// repeated. Integers count as signed, and an f16 or a bf16 is the i16 of its bits.
class Reg {
 public:
  Reg() = default;
  explicit Reg(void* value) : value_(value) {}

  DType dtype() const;
  int64_t lanes() const;  // 1 for a scalar.

  explicit operator bool() const { return value_ != nullptr; }
  void* opaque() const { return value_; }

 private:
  void* value_ = nullptr;
};

using Regs = std::vector<Reg>;

// While one lives, the functions of this file build in it. It has an MLIR context of its own.
class CodeModule {
 public:
  CodeModule();
  ~CodeModule();
  CodeModule(const CodeModule&) = delete;
  CodeModule& operator=(const CodeModule&) = delete;

  mlir::Operation* mlir() const;
  std::string text() const;

  struct State;

 private:
  std::unique_ptr<State> state_;
};

// ---- Functions

struct Signature {
  int64_t pointers;
  int64_t integers;  // i64, after the pointers.
  bool pointers_are_distinct = false;
  bool is_exported = false;
};
void define_function(std::string_view name, const Signature& signature,
                     absl::FunctionRef<void(const Regs& pointers, const Regs& integers)> body);
// Declares the function if it has not been defined.
Reg call(std::string_view name, const Regs& arguments, std::optional<DType> result = std::nullopt);
void define_constant(std::string_view name, const Array& elements);
Reg address_of(std::string_view name);
// The same, for a symbol that is defined elsewhere.
Reg address_of_external(std::string_view name);

// ---- Control flow

// Returns what the last iteration's body returned, or else `carried`.
Regs for_loop(Reg begin, Reg end, int64_t step, const Regs& carried,
              absl::FunctionRef<Regs(Reg counter, const Regs& carried)> body);
void for_loop(Reg begin, Reg end, absl::FunctionRef<void(Reg counter)> body);
void while_loop(absl::FunctionRef<Reg()> test, absl::FunctionRef<void()> body);
void when(Reg condition, absl::FunctionRef<void()> body);
// Runs one of `count` branches: that of `index`, or the nearest.
void switch_on(Reg index, size_t count, absl::FunctionRef<void(size_t)> branch);
// `rare()` if `condition`, and otherwise `usual`.
Reg if_else(Reg condition, absl::FunctionRef<Reg()> rare, Reg usual);
Regs if_else(Reg condition, absl::FunctionRef<Regs()> rare, const Regs& usual);
// Builds ahead of the `levels` innermost loops that are open.
Reg hoisted(int64_t levels, absl::FunctionRef<Reg()> build);

// ---- Values

Reg constant(const Array& scalar, int64_t lanes = 1);
Reg integer(int64_t value, DType dtype = DType::i64, int64_t lanes = 1);
// With the type and the lanes of `model`.
Reg number_like(Reg model, double value);
Reg integer_like(Reg model, int64_t value);
// 0, step, 2 · step, …
Reg lane_numbers(int64_t lanes, int64_t step, DType dtype = DType::i64);

Reg splat(Reg x, int64_t lanes);
// The chosen lanes of `x`, a vector.
Reg shuffle(Reg x, const Ints& lanes);
// Of as many vectors as they have lanes, a power of two; or of scalars, which give one vector.
Regs transposed(Regs rows);
// `x` in the first lanes, and `rest` in the others.
Reg widen(Reg x, int64_t lanes, const Array& rest);
// `x`, with `count` lanes from `first` on replaced by those of `other` from `start` on.
Reg with_lanes_of(Reg x, int64_t first, Reg other, int64_t start, int64_t count);
Reg extract(Reg x, Reg lane);
Reg insert(Reg element, Reg x, Reg lane);
Reg any(Reg condition);
// The same, where that is seldom so. A branch on it then spills no registers on the usual path.
Reg seldom_any(Reg condition);

// ---- Arithmetic, which wraps for integers and follows IEEE 754 for floats

// One of the ops that are single instructions: Add, Sub, Mul, Max, Min, And, Or, Xor, shifts, the
// comparisons, and Div and Rem where they cannot trap.
Reg binary(ir::OpKind op, Reg a, Reg b);
// The same, with integers taken as unsigned.
Reg unsigned_binary(ir::OpKind op, Reg a, Reg b);

#define TANGRAM_BINARY(function, op)                                              \
  inline Reg function(Reg a, Reg b) { return binary(ir::OpKind::op, a, b); }      \
  inline Reg function(Reg a, double b) { return function(a, number_like(a, b)); } \
  inline Reg function(double a, Reg b) { return function(number_like(b, a), b); }

TANGRAM_BINARY(operator+, Add)
TANGRAM_BINARY(operator-, Sub)
TANGRAM_BINARY(operator*, Mul)
TANGRAM_BINARY(operator/, Div)
TANGRAM_BINARY(operator&, And)
TANGRAM_BINARY(operator|, Or)
TANGRAM_BINARY(operator==, Eq)
TANGRAM_BINARY(operator!=, Ne)
TANGRAM_BINARY(operator<, Lt)
TANGRAM_BINARY(operator<=, Le)
TANGRAM_BINARY(operator>, Gt)
TANGRAM_BINARY(operator>=, Ge)
TANGRAM_BINARY(max, Max)
TANGRAM_BINARY(min, Min)

#undef TANGRAM_BINARY

Reg operator-(Reg x);
Reg operator~(Reg x);
Reg operator<<(Reg x, int bits);
Reg operator>>(Reg x, int bits);  // Shifts zeros in.
Reg fma(Reg a, Reg b, Reg c);
inline Reg fma(Reg a, double b, Reg c) { return fma(a, number_like(a, b), c); }
inline Reg fma(Reg a, Reg b, double c) { return fma(a, b, number_like(a, c)); }
Reg sqrt(Reg x);
Reg abs(Reg x);
Reg copysign(Reg magnitude, Reg sign);
Reg trunc(Reg x);
Reg floor(Reg x);
Reg round_to_even(Reg x);
Reg popcount(Reg x);
Reg leading_zeros(Reg x);

Reg select(Reg condition, Reg on_true, Reg on_false);
inline Reg select(Reg condition, double on_true, Reg on_false) {
  return select(condition, number_like(on_false, on_true), on_false);
}

// A float that becomes an integer has to be in its range. Nothing converts to bool, or to or from
// f16 and bf16.
Reg cast(Reg x, DType dtype, bool from_unsigned = false);
// Between f32 and f16.
Reg extend_f16(Reg x);
Reg round_to_f16(Reg x);
// Between a float and the integer of its width.
Reg bitcast(Reg x);

// ---- Memory, in which a bool is a byte

// One element for each lane: `step` apart or, for a load, at the given `offsets`.
struct Place {
  Reg pointer;
  DType dtype;
  int64_t lanes = 1;
  int64_t step = 1;
  Reg offsets = {};
  bool is_aligned = false;  // To the size of all lanes together.
};

Reg advance(Reg pointer, Reg count, DType dtype);
inline Reg advance_bytes(Reg pointer, Reg count) { return advance(pointer, count, DType::boolean); }
// Memory is not touched in the lanes where `mask`, if given, is false.
Reg load(const Place& place, Reg mask = {});
void store(const Place& place, Reg value);

Reg load_pointer(Reg table, int64_t position);
void store_pointer(Reg table, int64_t position, Reg pointer);
// These two are on the stack.
Reg stack_memory(int64_t bytes);
Reg pointer_table(const Regs& pointers);

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_CODE_H_
