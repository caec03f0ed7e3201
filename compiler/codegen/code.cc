#include "compiler/codegen/code.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/BuiltinOps.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "compiler/codegen/code_builder.h"

namespace tangram::codegen {

namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;
using ir::OpKind;

struct CodeModule::State {
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OpBuilder builder{&context};
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(builder.getUnknownLoc());
  llvm::StringMap<LLVM::LLVMFuncOp> functions;
  bool has_false_flag = false;
};

namespace {

thread_local CodeModule::State* current = nullptr;

llvm::SmallVector<mlir::Value> raw(const Regs& regs) {
  return llvm::map_to_vector(regs, [](Reg x) { return raw(x); });
}

Regs regs(mlir::ValueRange values) {
  Regs all;
  for (mlir::Value value : values) all.push_back(reg(value));
  return all;
}

template <typename Op, typename... Arguments>
Reg make(Arguments&&... arguments) {
  return reg(create<Op>(std::forward<Arguments>(arguments)...)->getResult(0));
}

mlir::Type pointer_type() { return LLVM::LLVMPointerType::get(&current->context); }

mlir::Type with_lanes(mlir::Type element, int64_t lanes) {
  return lanes == 1 ? element : mlir::VectorType::get({lanes}, element);
}

mlir::Type stored_type(DType dtype) {
  if (dtype == DType::f32) return builder().getF32Type();
  if (dtype == DType::f64) return builder().getF64Type();
  return builder().getIntegerType(8 * size_of(dtype));
}

mlir::Type type_of(DType dtype, int64_t lanes) {
  return with_lanes(dtype == DType::boolean ? builder().getI1Type() : stored_type(dtype), lanes);
}

Reg repeated(mlir::TypedAttr scalar, int64_t lanes) {
  if (lanes == 1) return make<arith::ConstantOp>(scalar);
  const auto type = mlir::VectorType::get({lanes}, scalar.getType());
  return make<arith::ConstantOp>(mlir::DenseElementsAttr::get(type, mlir::Attribute(scalar)));
}

// Even of one lane.
mlir::Value as_vector(Reg x, int64_t lanes) {
  if (mlir::isa<mlir::VectorType>(raw(x).getType())) return raw(x);
  return create<mlir::vector::SplatOp>(raw(x), mlir::VectorType::get({lanes}, raw(x).getType()));
}

Reg compare(OpKind op, Reg a, Reg b, bool is_unsigned) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  const auto by_type = [&](F floats, I integers, I naturals) {
    if (is_float(a.dtype())) return make<arith::CmpFOp>(floats, raw(a), raw(b));
    return make<arith::CmpIOp>(is_unsigned ? naturals : integers, raw(a), raw(b));
  };
  switch (op) {
    case OpKind::Eq: return by_type(F::OEQ, I::eq, I::eq);
    case OpKind::Ne: return by_type(F::UNE, I::ne, I::ne);
    case OpKind::Lt: return by_type(F::OLT, I::slt, I::ult);
    case OpKind::Le: return by_type(F::OLE, I::sle, I::ule);
    case OpKind::Gt: return by_type(F::OGT, I::sgt, I::ugt);
    case OpKind::Ge: return by_type(F::OGE, I::sge, I::uge);
    default: std::abort();  // Not an op that binary() takes.
  }
}

template <typename ForFloats, typename ForIntegers>
Reg arithmetic(Reg a, Reg b) {
  return is_float(a.dtype()) ? make<ForFloats>(raw(a), raw(b)) : make<ForIntegers>(raw(a), raw(b));
}

LLVM::LLVMFuncOp declare(std::string_view name, mlir::Type result, mlir::TypeRange parameters) {
  const mlir::OpBuilder::InsertionGuard guard(builder());
  builder().setInsertionPointToEnd(current->module->getBody());
  const auto type = LLVM::LLVMFunctionType::get(
      result ? result : LLVM::LLVMVoidType::get(&current->context), llvm::to_vector(parameters));
  return current->functions[name] = create<LLVM::LLVMFuncOp>(name, type);
}

mlir::Value lane_pointers(const Place& place) {
  const auto type = mlir::VectorType::get({place.lanes}, pointer_type());
  return create<LLVM::GEPOp>(
      type, stored_type(place.dtype), raw(place.pointer),
      mlir::ValueRange{raw(place.offsets ? place.offsets : lane_numbers(place.lanes, place.step))});
}

// `mask`, in a form that LLVM cannot fold. When part of a masked load's mask turns out to be
// constant only after the vector is split, LLVM 21 can emit an unmasked load for AVX2.
Reg unfoldable(Reg mask) {
  constexpr llvm::StringLiteral kName = "always_false";
  if (!std::exchange(current->has_false_flag, true)) {
    const mlir::OpBuilder::InsertionGuard guard(builder());
    builder().setInsertionPointToStart(current->module->getBody());
    create<LLVM::GlobalOp>(builder().getI8Type(), /*isConstant=*/false, LLVM::Linkage::Internal,
                           kName, builder().getI8IntegerAttr(0));
  }
  return binary(OpKind::Xor, mask, load({address_of(kName), DType::boolean}));
}

// Whole vectors and a shuffle beat a gather, for elements that run backwards or are two apart.
Reg load_by_shuffle(const Place& place) {
  const auto run_at = [&](int64_t start) {
    return raw(
        load({advance(place.pointer, integer(start), place.dtype), place.dtype, place.lanes}));
  };
  const int64_t last = place.lanes - 1;
  Ints chosen = ir::all_axes(place.lanes);
  if (place.step == -1) {
    std::ranges::reverse(chosen);
    return shuffle(reg(run_at(-last)), chosen);
  }
  // The runs overlap by one element, so that the second ends at the last one wanted.
  for (int64_t& lane : chosen) lane = 2 * lane + (2 * lane > last ? 1 : 0);
  const mlir::Value first = run_at(0);
  return make<mlir::vector::ShuffleOp>(first, run_at(last), chosen);
}

// LLVM would compute a vector of addresses, and take it apart again.
Reg load_one_by_one(const Place& place) {
  const auto element = [&](int64_t lane) {
    return load({advance(place.pointer, integer(lane * place.step), place.dtype), place.dtype});
  };
  Reg all = splat(element(0), place.lanes);
  for (int64_t lane = 1; lane < place.lanes; ++lane)
    all = insert(element(lane), all, integer(lane));
  return all;
}

uint32_t alignment_of(const Place& place) {
  return size_of(place.dtype) * (place.is_aligned ? place.lanes : 1);
}

Reg table_entry(Reg table, int64_t position) {
  return make<LLVM::GEPOp>(pointer_type(), pointer_type(), raw(table),
                           mlir::ValueRange{raw(integer(position))});
}

}  // namespace

mlir::OpBuilder& builder() { return current->builder; }

DType Reg::dtype() const {
  const mlir::Type element = mlir::getElementTypeOrSelf(raw(*this));
  if (element.isF32()) return DType::f32;
  if (element.isF64()) return DType::f64;
  if (element.isInteger(1)) return DType::boolean;
  return signed_of(element.getIntOrFloatBitWidth() / 8);
}

int64_t Reg::lanes() const {
  const auto vector = mlir::dyn_cast<mlir::VectorType>(raw(*this).getType());
  return vector ? vector.getNumElements() : 1;
}

CodeModule::CodeModule() : state_(std::make_unique<State>()) {
  state_->context.loadDialect<arith::ArithDialect, LLVM::LLVMDialect, mlir::scf::SCFDialect,
                              mlir::vector::VectorDialect>();
  state_->builder.setInsertionPointToEnd(state_->module->getBody());
  current = state_.get();
}

CodeModule::~CodeModule() { current = nullptr; }

mlir::Operation* CodeModule::mlir() const { return state_->module.get(); }

std::string CodeModule::text() const {
  std::string text;
  llvm::raw_string_ostream(text) << *mlir() << "\n";
  return text;
}

void define_function(std::string_view name, const Signature& signature,
                     absl::FunctionRef<void(const Regs&, const Regs&)> body) {
  llvm::SmallVector<mlir::Type> parameters(signature.pointers, pointer_type());
  parameters.append(signature.integers, builder().getI64Type());
  LLVM::LLVMFuncOp function = declare(name, {}, parameters);
  function.setNoUnwind(true);
  if (!signature.is_exported) function.setLinkage(LLVM::Linkage::Internal);
  if (signature.pointers_are_distinct) {
    const mlir::NamedAttribute distinct(LLVM::LLVMDialect::getNoAliasAttrName(),
                                        builder().getUnitAttr());
    llvm::SmallVector<mlir::DictionaryAttr> attributes(signature.pointers,
                                                       builder().getDictionaryAttr(distinct));
    attributes.append(signature.integers, builder().getDictionaryAttr({}));
    function.setAllArgAttrs(attributes);
  }

  const mlir::OpBuilder::InsertionGuard guard(builder());
  mlir::Block* entry = function.addEntryBlock(builder());
  builder().setInsertionPointToStart(entry);
  const mlir::ValueRange arguments = entry->getArguments();
  body(regs(arguments.take_front(signature.pointers)),
       regs(arguments.take_back(signature.integers)));
  create<LLVM::ReturnOp>(mlir::ValueRange());
}

Reg call(std::string_view name, const Regs& arguments, std::optional<DType> result) {
  const llvm::SmallVector<mlir::Value> operands = raw(arguments);
  LLVM::LLVMFuncOp function = current->functions.lookup(name);
  if (!function) {
    function =
        declare(name, result ? type_of(*result, 1) : mlir::Type(), mlir::ValueRange(operands));
  }
  auto op = create<LLVM::CallOp>(function, operands);
  return result ? reg(op.getResult()) : Reg();
}

void define_constant(std::string_view name, const Array& elements) {
  const mlir::OpBuilder::InsertionGuard guard(builder());
  builder().setInsertionPointToEnd(current->module->getBody());
  const llvm::StringRef bytes(reinterpret_cast<const char*>(elements.data()), elements.byte_size());
  create<LLVM::GlobalOp>(LLVM::LLVMArrayType::get(builder().getI8Type(), bytes.size()),
                         /*isConstant=*/true, LLVM::Linkage::Internal, name,
                         builder().getStringAttr(bytes), kAlignment);
}

Reg address_of(std::string_view name) {
  return make<LLVM::AddressOfOp>(pointer_type(), llvm::StringRef(name));
}

Reg address_of_external(std::string_view name) {
  if (!current->functions.lookup(name)) declare(name, mlir::Type(), mlir::ValueRange());
  return address_of(name);
}

Regs for_loop(Reg begin, Reg end, int64_t step, const Regs& carried,
              absl::FunctionRef<Regs(Reg, const Regs&)> body) {
  // The body is built once the loop is in its block, so that hoisted() can find the way out.
  auto loop = create<mlir::scf::ForOp>(raw(begin), raw(end), raw(integer(step)), raw(carried),
                                       [](auto&&...) {});
  const mlir::OpBuilder::InsertionGuard guard(builder());
  builder().setInsertionPointToStart(loop.getBody());
  create<mlir::scf::YieldOp>(
      raw(body(reg(loop.getInductionVar()), regs(loop.getRegionIterArgs()))));
  return regs(loop.getResults());
}

void for_loop(Reg begin, Reg end, absl::FunctionRef<void(Reg)> body) {
  for_loop(begin, end, 1, {}, [&](Reg counter, const Regs&) {
    body(counter);
    return Regs();
  });
}

void while_loop(absl::FunctionRef<Reg()> test, absl::FunctionRef<void()> body) {
  auto loop = create<mlir::scf::WhileOp>(mlir::TypeRange(), mlir::ValueRange());
  const mlir::OpBuilder::InsertionGuard guard(builder());
  builder().createBlock(&loop.getBefore());
  create<mlir::scf::ConditionOp>(raw(test()), mlir::ValueRange());
  builder().createBlock(&loop.getAfter());
  body();
  create<mlir::scf::YieldOp>();
}

void when(Reg condition, absl::FunctionRef<void()> body) {
  auto branch = create<mlir::scf::IfOp>(raw(condition), /*withElse=*/false);
  const mlir::OpBuilder::InsertionGuard guard(builder());
  builder().setInsertionPointToStart(branch.thenBlock());
  body();
}

void switch_on(Reg index, size_t count, absl::FunctionRef<void(size_t)> branch) {
  const Reg clamped = min(max(index, 0), static_cast<double>(count - 1));
  for (size_t i = 0; i < count; ++i) when(clamped == static_cast<double>(i), [&] { branch(i); });
}

Regs if_else(Reg condition, absl::FunctionRef<Regs()> rare, const Regs& usual) {
  const llvm::SmallVector<mlir::Value> values = raw(usual);
  auto branch = create<mlir::scf::IfOp>(mlir::ValueRange(values).getTypes(), raw(condition),
                                        /*withElse=*/true);
  const mlir::OpBuilder::InsertionGuard guard(builder());
  builder().setInsertionPointToStart(branch.thenBlock());
  create<mlir::scf::YieldOp>(raw(rare()));
  builder().setInsertionPointToStart(branch.elseBlock());
  create<mlir::scf::YieldOp>(values);
  return regs(branch.getResults());
}

Reg if_else(Reg condition, absl::FunctionRef<Reg()> rare, Reg usual) {
  return if_else(condition, [&] { return Regs{rare()}; }, Regs{usual})[0];
}

Reg hoisted(int64_t levels, absl::FunctionRef<Reg()> build) {
  const mlir::OpBuilder::InsertionGuard guard(builder());
  for (int64_t level = 0; level < levels; ++level) {
    builder().setInsertionPoint(builder().getInsertionBlock()->getParentOp());
  }
  return build();
}

Reg constant(const Array& scalar, int64_t lanes) {
  if (is_half(scalar.dtype())) return constant(scalar.reinterpreted(DType::i16), lanes);
  if (!is_float(scalar.dtype())) return integer(scalar.integer(0), scalar.dtype(), lanes);
  return repeated(builder().getFloatAttr(type_of(scalar.dtype(), 1), scalar.real(0)), lanes);
}

Reg integer(int64_t value, DType dtype, int64_t lanes) {
  const mlir::Type type = type_of(dtype, 1);
  const llvm::APInt bits = llvm::APInt(64, value).zextOrTrunc(type.getIntOrFloatBitWidth());
  return repeated(builder().getIntegerAttr(type, bits), lanes);
}

Reg number_like(Reg model, double value) {
  return constant(Array::scalar(model.dtype(), value), model.lanes());
}

Reg integer_like(Reg model, int64_t value) { return integer(value, model.dtype(), model.lanes()); }

Reg lane_numbers(int64_t lanes, int64_t step, DType dtype) {
  llvm::SmallVector<llvm::APInt> numbers;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    numbers.push_back(llvm::APInt(64, lane * step).zextOrTrunc(8 * size_of(dtype)));
  }
  const auto type = mlir::VectorType::get({lanes}, type_of(dtype, 1));
  return make<arith::ConstantOp>(mlir::DenseElementsAttr::get(type, numbers));
}

Reg splat(Reg x, int64_t lanes) { return lanes == 1 ? x : reg(as_vector(x, lanes)); }

Reg shuffle(Reg x, const Ints& lanes) {
  if (lanes.size() == 1) return make<mlir::vector::ExtractOp>(raw(x), lanes[0]);
  return make<mlir::vector::ShuffleOp>(raw(x), raw(x), lanes);
}

Regs transposed(Regs rows) {
  const int64_t side = std::ssize(rows);
  if (rows[0].lanes() == 1) {
    Reg all = splat(rows[0], side);
    for (int64_t i = 1; i < side; ++i) all = insert(rows[i], all, integer(i));
    return {all};
  }
  // Each round swaps one bit of the row's number with that bit of the lane's.
  for (int64_t bit = 1; bit < side; bit *= 2) {
    const Regs before = rows;
    for (int64_t row = 0; row < side; ++row) {
      Ints chosen = ir::all_axes(side);
      for (int64_t& lane : chosen) lane = (lane & bit ? side : 0) + (lane & ~bit) + (row & bit);
      rows[row] =
          make<mlir::vector::ShuffleOp>(raw(before[row & ~bit]), raw(before[row | bit]), chosen);
    }
  }
  return rows;
}

Reg widen(Reg x, int64_t lanes, const Array& rest) {
  if (x.lanes() == lanes) return x;
  if (x.lanes() == 1) return insert(x, constant(rest, lanes), integer(0));
  Ints chosen = ir::all_axes(lanes);
  for (int64_t& lane : chosen) lane = std::min(lane, x.lanes());
  return make<mlir::vector::ShuffleOp>(raw(x), raw(constant(rest, x.lanes())), chosen);
}

Reg with_lanes_of(Reg x, int64_t first, Reg other, int64_t start, int64_t count) {
  if (other.lanes() == 1) return insert(other, x, integer(first));
  Ints moved(x.lanes(), start);
  Ints chosen = ir::all_axes(x.lanes());
  for (int64_t i = 0; i < count; ++i) {
    moved[first + i] = start + i;
    chosen[first + i] += x.lanes();
  }
  return make<mlir::vector::ShuffleOp>(raw(x), raw(shuffle(other, moved)), chosen);
}

Reg extract(Reg x, Reg lane) {
  return x.lanes() == 1 ? x : make<LLVM::ExtractElementOp>(raw(x), raw(lane));
}

Reg insert(Reg element, Reg x, Reg lane) {
  return x.lanes() == 1 ? element : make<LLVM::InsertElementOp>(raw(x), raw(element), raw(lane));
}

Reg any(Reg condition) {
  if (condition.lanes() == 1) return condition;
  return make<mlir::vector::ReductionOp>(mlir::vector::CombiningKind::OR, raw(condition));
}

Reg seldom_any(Reg condition) {
  return make<LLVM::ExpectOp>(raw(any(condition)), raw(integer(0, DType::boolean)));
}

Reg binary(OpKind op, Reg a, Reg b) {
  a = splat(a, b.lanes());
  b = splat(b, a.lanes());
  if (a.dtype() == DType::boolean && op == OpKind::Max) op = OpKind::Or;
  if (a.dtype() == DType::boolean && op == OpKind::Min) op = OpKind::And;
  switch (op) {
    case OpKind::Add: return arithmetic<arith::AddFOp, arith::AddIOp>(a, b);
    case OpKind::Sub: return arithmetic<arith::SubFOp, arith::SubIOp>(a, b);
    case OpKind::Mul: return arithmetic<arith::MulFOp, arith::MulIOp>(a, b);
    case OpKind::Div: return arithmetic<arith::DivFOp, arith::DivSIOp>(a, b);
    case OpKind::Max: return arithmetic<arith::MaximumFOp, arith::MaxSIOp>(a, b);
    case OpKind::Min: return arithmetic<arith::MinimumFOp, arith::MinSIOp>(a, b);
    case OpKind::And: return make<arith::AndIOp>(raw(a), raw(b));
    case OpKind::Or: return make<arith::OrIOp>(raw(a), raw(b));
    case OpKind::Xor: return make<arith::XOrIOp>(raw(a), raw(b));
    case OpKind::Rem: return arithmetic<arith::RemFOp, arith::RemSIOp>(a, b);
    case OpKind::ShiftLeft: return make<arith::ShLIOp>(raw(a), raw(b));
    case OpKind::ShiftRight: return make<arith::ShRSIOp>(raw(a), raw(b));
    default: return compare(op, a, b, a.dtype() == DType::boolean);
  }
}

Reg unsigned_binary(OpKind op, Reg a, Reg b) {
  a = splat(a, b.lanes());
  b = splat(b, a.lanes());
  switch (op) {
    case OpKind::Div: return make<arith::DivUIOp>(raw(a), raw(b));
    case OpKind::Rem: return make<arith::RemUIOp>(raw(a), raw(b));
    case OpKind::Max: return make<arith::MaxUIOp>(raw(a), raw(b));
    case OpKind::Min: return make<arith::MinUIOp>(raw(a), raw(b));
    case OpKind::ShiftRight: return make<arith::ShRUIOp>(raw(a), raw(b));
    default:
      return ir::info(op).form == ir::Form::Compare ? compare(op, a, b, true) : binary(op, a, b);
  }
}

Reg operator-(Reg x) { return is_float(x.dtype()) ? make<arith::NegFOp>(raw(x)) : 0 - x; }
Reg operator~(Reg x) { return binary(OpKind::Xor, x, integer_like(x, -1)); }
Reg operator<<(Reg x, int bits) { return make<arith::ShLIOp>(raw(x), raw(integer_like(x, bits))); }
Reg operator>>(Reg x, int bits) { return make<arith::ShRUIOp>(raw(x), raw(integer_like(x, bits))); }

Reg fma(Reg a, Reg b, Reg c) {
  const int64_t lanes = std::max({a.lanes(), b.lanes(), c.lanes()});
  return make<LLVM::FMAOp>(raw(splat(a, lanes)), raw(splat(b, lanes)), raw(splat(c, lanes)));
}

Reg sqrt(Reg x) { return make<LLVM::SqrtOp>(raw(x)); }
Reg abs(Reg x) { return is_float(x.dtype()) ? make<LLVM::FAbsOp>(raw(x)) : max(x, -x); }
Reg copysign(Reg magnitude, Reg sign) { return make<LLVM::CopySignOp>(raw(magnitude), raw(sign)); }
Reg trunc(Reg x) { return make<LLVM::FTruncOp>(raw(x)); }
Reg floor(Reg x) { return make<LLVM::FFloorOp>(raw(x)); }
Reg round_to_even(Reg x) { return make<LLVM::RoundEvenOp>(raw(x)); }
Reg popcount(Reg x) { return make<LLVM::CtPopOp>(raw(x)); }
Reg leading_zeros(Reg x) {
  return make<LLVM::CountLeadingZerosOp>(raw(x).getType(), raw(x), /*is_zero_poison=*/false);
}

Reg select(Reg condition, Reg on_true, Reg on_false) {
  const int64_t lanes = std::max({condition.lanes(), on_true.lanes(), on_false.lanes()});
  return make<arith::SelectOp>(raw(splat(condition, lanes)), raw(splat(on_true, lanes)),
                               raw(splat(on_false, lanes)));
}

Reg cast(Reg x, DType dtype, bool from_unsigned) {
  const DType from = x.dtype();
  const mlir::Type type = type_of(dtype, x.lanes());
  if (type == raw(x).getType()) return x;
  const bool widens = size_of(dtype) > size_of(from);
  if (from == DType::boolean) {
    return select(x, constant(Array::scalar(dtype, 1)), constant(Array::scalar(dtype, 0)));
  }
  if (is_float(from) && is_float(dtype)) {
    return widens ? make<arith::ExtFOp>(type, raw(x)) : make<arith::TruncFOp>(type, raw(x));
  }
  if (is_float(from))
    return is_unsigned(dtype) ? make<arith::FPToUIOp>(type, raw(x))
                              : make<arith::FPToSIOp>(type, raw(x));
  if (is_float(dtype))
    return from_unsigned ? make<arith::UIToFPOp>(type, raw(x))
                         : make<arith::SIToFPOp>(type, raw(x));
  if (!widens) return make<arith::TruncIOp>(type, raw(x));
  return from_unsigned ? make<arith::ExtUIOp>(type, raw(x)) : make<arith::ExtSIOp>(type, raw(x));
}

Reg extend_f16(Reg x) {
  const mlir::Value half =
      create<arith::BitcastOp>(with_lanes(builder().getF16Type(), x.lanes()), raw(x));
  return make<arith::ExtFOp>(type_of(DType::f32, x.lanes()), half);
}

Reg round_to_f16(Reg x) {
  const mlir::Value half =
      create<arith::TruncFOp>(with_lanes(builder().getF16Type(), x.lanes()), raw(x));
  return make<arith::BitcastOp>(type_of(DType::i16, x.lanes()), half);
}

Reg bitcast(Reg x) {
  const bool is_wide = size_of(x.dtype()) == 8;
  const DType as_integer = is_wide ? DType::i64 : DType::i32;
  const DType as_float = is_wide ? DType::f64 : DType::f32;
  return make<arith::BitcastOp>(type_of(is_float(x.dtype()) ? as_integer : as_float, x.lanes()),
                                raw(x));
}

Reg advance(Reg pointer, Reg count, DType dtype) {
  return make<LLVM::GEPOp>(pointer_type(), stored_type(dtype), raw(pointer),
                           mlir::ValueRange{raw(count)});
}

Reg load(const Place& place, Reg mask) {
  if (!mask && !place.offsets && place.lanes > 1 && (place.step == -1 || place.step == 2))
    return load_by_shuffle(place);
  if (!mask && place.lanes > 1 && !place.offsets && place.step != 1) return load_one_by_one(place);
  const mlir::Type element = stored_type(place.dtype);
  const auto vector = mlir::VectorType::get({place.lanes}, element);
  const uint32_t alignment = alignment_of(place);
  const bool is_contiguous = !place.offsets && (place.lanes == 1 || place.step == 1);
  Reg loaded;
  if (is_contiguous && !mask) {
    loaded = make<LLVM::LoadOp>(with_lanes(element, place.lanes), raw(place.pointer), alignment);
  } else {
    const mlir::Value lanes =
        as_vector(mask ? unfoldable(mask) : integer(1, DType::boolean), place.lanes);
    const mlir::Value zeros = create<arith::ConstantOp>(builder().getZeroAttr(vector));
    loaded = is_contiguous
                 ? make<LLVM::MaskedLoadOp>(vector, raw(place.pointer), lanes, zeros, alignment)
                 : make<LLVM::masked_gather>(vector, lane_pointers(place), lanes, zeros, alignment);
    if (place.lanes == 1) loaded = shuffle(loaded, {0});
  }
  if (place.dtype != DType::boolean) return loaded;
  return make<arith::CmpIOp>(arith::CmpIPredicate::ne, raw(loaded),
                             raw(repeated(builder().getZeroAttr(element), place.lanes)));
}

void store(const Place& place, Reg value) {
  value = splat(value, place.lanes);
  if (place.dtype == DType::boolean) {
    value = make<arith::ExtUIOp>(with_lanes(stored_type(place.dtype), place.lanes), raw(value));
  }
  const uint32_t alignment = alignment_of(place);
  if (place.lanes == 1 || place.step == 1) {
    create<LLVM::StoreOp>(raw(value), raw(place.pointer), alignment);
    return;
  }
  for (int64_t lane = 0; lane < place.lanes; ++lane) {
    create<LLVM::StoreOp>(raw(extract(value, integer(lane))),
                          raw(advance(place.pointer, integer(lane * place.step), place.dtype)),
                          alignment);
  }
}

Reg load_pointer(Reg table, int64_t position) {
  return make<LLVM::LoadOp>(pointer_type(), raw(table_entry(table, position)));
}

void store_pointer(Reg table, int64_t position, Reg pointer) {
  create<LLVM::StoreOp>(raw(pointer), raw(table_entry(table, position)));
}

Reg stack_memory(int64_t bytes) {
  // Inside a loop, it would take more of the stack with each iteration.
  const mlir::OpBuilder::InsertionGuard guard(builder());
  mlir::Operation* around = builder().getBlock()->getParentOp();
  auto function = mlir::dyn_cast<LLVM::LLVMFuncOp>(around);
  builder().setInsertionPointToStart(
      &(function ? function : around->getParentOfType<LLVM::LLVMFuncOp>()).front());
  const auto alignment = static_cast<unsigned>(bytes < 4 * kAlignment ? sizeof(void*) : kAlignment);
  return make<LLVM::AllocaOp>(pointer_type(), builder().getI8Type(), raw(integer(bytes)),
                              alignment);
}

Reg pointer_table(const Regs& pointers) {
  const Reg table = stack_memory(std::ssize(pointers) * sizeof(void*));
  for (int64_t i = 0; i < std::ssize(pointers); ++i) store_pointer(table, i, pointers[i]);
  return table;
}

}  // namespace tangram::codegen
