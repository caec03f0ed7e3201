#include "compiler/ir/constants.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <mlir/IR/Builders.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>

#include "compiler/ir/dialect.h"

namespace tangram::ir {
namespace {

constexpr llvm::StringLiteral kValue = "value";
constexpr llvm::StringLiteral kSlot = "slot";

// A copy in one axis, or a scalar.
Array compacted(const Array& elements) {
  const int64_t step = size_of(elements.dtype());
  const bool is_splat = elements.size() > 0 && std::memcmp(elements.data(), elements.data() + step,
                                                           elements.byte_size() - step) == 0;
  return Array::copy_of(elements.dtype(), is_splat ? Ints() : Ints{elements.size()},
                        elements.data());
}

Array canonical(const Array& elements) {
  Array copy = compacted(elements);
  if (copy.dtype() != DType::boolean) return copy;
  for (int64_t i = 0, size = copy.size(); i < size; ++i) copy.set_integer(i, copy.integer(i) != 0);
  return compacted(copy);
}

std::string identity_of(const Array& stored) {
  const llvm::ArrayRef bytes(reinterpret_cast<const uint8_t*>(stored.data()), stored.byte_size());
  std::string identity(1, static_cast<char>(stored.dtype()));
  if (stored.shape().empty()) return identity.append("=").append(llvm::toStringRef(bytes));
  return identity.append("#").append(llvm::toStringRef(llvm::BLAKE3::hash(bytes)));
}

class Slots {
 public:
  struct Slot {
    Array elements;
    std::string identity;
    int64_t holders = 0;
  };

  static Slots& instance() {
    static auto* const slots = new Slots;  // Graphs may outlive main.
    return *slots;
  }

  int64_t add(Array elements, mlir::Operation* module) {
    std::string identity = identity_of(elements);
    const std::scoped_lock lock(mutex_);
    auto found = by_identity_.find(identity);
    if (found == by_identity_.end()) {
      if (free_.empty()) {
        slots_.emplace_back();
        free_.push_back(std::ssize(slots_) - 1);
      }
      found = by_identity_.emplace(identity, free_.back()).first;
      free_.pop_back();
      slots_[found->second] = {std::move(elements), std::move(identity)};
    }
    add_holder(found->second, module);
    return found->second;
  }

  void hold(int64_t slot, mlir::Operation* module) {
    const std::scoped_lock lock(mutex_);
    add_holder(slot, module);
  }

  void release(mlir::Operation* module) {
    const std::scoped_lock lock(mutex_);
    const auto own = held_.extract(module);
    if (!own) return;
    for (const int64_t slot : own.mapped()) {
      if (--slots_[slot].holders > 0) continue;
      by_identity_.erase(std::exchange(slots_[slot], {}).identity);
      free_.push_back(slot);
    }
  }

  // The elements and the identity stay as they are while a graph holds the slot.
  const Slot& operator[](int64_t slot) {
    const std::scoped_lock lock(mutex_);
    return slots_[slot];
  }

 private:
  void add_holder(int64_t slot, mlir::Operation* module) {
    if (held_[module].insert(slot).second) ++slots_[slot].holders;
  }

  std::mutex mutex_;
  std::deque<Slot> slots_;
  Ints free_;
  absl::flat_hash_map<std::string, int64_t> by_identity_;
  absl::flat_hash_map<mlir::Operation*, absl::flat_hash_set<int64_t>> held_;
};

mlir::Operation* module_of(mlir::Operation* op) {
  while (op->getParentOp()) op = op->getParentOp();
  return op;
}

mlir::IntegerAttr slot_of(mlir::Operation* op) {
  return op->getAttrOfType<mlir::IntegerAttr>(kSlot);
}

// Null if the constant has a `value`.
const Slots::Slot* find_slot(Op constant) {
  const mlir::IntegerAttr slot = slot_of(constant.mlir());
  return slot ? &Slots::instance()[slot.getInt()] : nullptr;
}

mlir::DenseElementsAttr value_of(Op constant) {
  return constant.mlir()->getAttrOfType<mlir::DenseElementsAttr>(kValue);
}

}  // namespace

mlir::NamedAttribute constant_attribute(const Array& elements, Function function) {
  mlir::Builder builder(function.mlir());
  if (builder.getContext() != &shared_context())
    return builder.getNamedAttr(kValue, to_mlir(elements, builder.getContext()));
  const int64_t slot = Slots::instance().add(canonical(elements), module_of(function.mlir()));
  return builder.getNamedAttr(kSlot, builder.getI64IntegerAttr(slot));
}

void hold_constants(Op op) {
  if (op.mlir()->getNumOperands() > 0 && op.mlir()->getNumRegions() == 0) return;
  mlir::Operation* const module = module_of(op.mlir());
  op.mlir()->walk([&](mlir::Operation* inner) {
    if (const mlir::IntegerAttr slot = slot_of(inner))
      Slots::instance().hold(slot.getInt(), module);
  });
}

void release_constants(mlir::Operation* module) { Slots::instance().release(module); }

Array stored_elements(Op constant) {
  const Slots::Slot* const slot = find_slot(constant);
  if (!slot) return from_mlir(value_of(constant));
  const bool is_splat = slot->elements.shape().empty();
  return is_splat ? slot->elements : slot->elements.reshaped(constant.result().type().sizes());
}

std::optional<Array> stored_splat(Op constant) {
  const Slots::Slot* const slot = find_slot(constant);
  const bool is_splat = slot ? slot->elements.shape().empty()
                             : value_of(constant).isSplat() && !value_of(constant).empty();
  return is_splat ? std::optional(stored_elements(constant)) : std::nullopt;
}

std::string identity_of(Op constant) {
  const Slots::Slot* const slot = find_slot(constant);
  return slot ? slot->identity : identity_of(compacted(stored_elements(constant)));
}

void restore_value(Op constant) {
  mlir::Operation* const op = constant.mlir();
  const Array& elements = find_slot(constant)->elements;
  const auto type = mlir::cast<mlir::ShapedType>(op->getResult(0).getType());
  mlir::DenseElementsAttr value;
  if (elements.shape().empty()) {
    value = to_mlir(elements, op->getContext()).resizeSplat(type);
  } else {
    value = to_mlir(elements.reshaped(type.getShape().vec()), op->getContext());
  }
  op->removeAttr(kSlot);
  op->setAttr(kValue, value);
}

}  // namespace tangram::ir
