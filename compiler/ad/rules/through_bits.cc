#include "compiler/ad/rules/through_bits.h"

#include <algorithm>
#include <bit>

#include "compiler/ad/rules.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/flow.h"
#include "runtime/float_format.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The bits of an integer that follow from the fraction of a float that is being differentiated.
using Bits = uint64_t;

int64_t width_of(DType dtype) { return int64_t{8} * size_of(dtype); }
Bits lowest(int64_t count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

// As a 64-bit integer of the same sign.
Bits extended(Bits bits, DType dtype) {
  const bool reaches_sign = !is_unsigned(dtype) && (bits >> (width_of(dtype) - 1)) != 0;
  return reaches_sign ? bits | ~lowest(width_of(dtype)) : bits;
}

std::optional<Bits> constant_bits(Value x) {
  // A shift that ignores its type's sign converts its amount.
  while (x.is(Convert) && is_integer(x.producer().input().dtype()) &&
         size_of(x.producer().input().dtype()) == size_of(x.dtype()))
    x = x.producer().input();
  const std::optional<Array> splat = splat_of(x);
  return splat ? std::optional<Bits>(splat->integer(0)) : std::nullopt;
}

class Search {
 public:
  Search(ir::Function function, const Ints& wrt) {
    add(function);
    varied_ = tangents_.downstream(pick(values_of(function.arguments()), wrt));
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (const auto& [from, to] : integer_links_) has_grown |= mark(to, bits_of(from));
      for (Op op : plain_ops_) has_grown |= mark(op.result(), bits_of_result(op));
    }
  }

  // An op that makes a float of such bits, on the way to one of `results`. Null if there is none.
  Op find_loss(const Values& results) const {
    const ir::ValueSet needed = tangents_.upstream(results);
    const auto found = std::ranges::find_if(plain_ops_, [&](Op op) {
      return (op.kind() == Bitcast || op.kind() == Convert) && is_inexact(op.result().dtype()) &&
             needed.contains(op.result()) && bits_of(op.input()) != 0;
    });
    return found == plain_ops_.end() ? Op(nullptr) : *found;
  }

 private:
  void link(Value from, Value to) {
    if (is_inexact(from.dtype()) && is_inexact(to.dtype())) tangents_.link(from, to);
  }

  // A function with a rule of its own may do what it likes.
  void add(ir::Function function) {
    for (Op op : function.ops()) {
      if (ir::is_control(op.kind()) && !ir::has_rule(op.kind())) {
        add_control(op);
        continue;
      }
      if (!ir::is_control(op.kind())) plain_ops_.push_back(op);
      const Values operands = op.operands();
      for (int64_t i = 0; i < std::ssize(operands); ++i) {
        if (Rules::all().is_flat(op.kind(), i)) continue;
        for (Value result : op.results()) link(operands[i], result);
      }
    }
  }

  void add_control(Op op) {
    const Value selector = op.kind() == Switch ? op.roles().inputs[0] : Value();
    const Values results = op.results();
    for (const auto& [from, to] : links_of_regions(op)) {
      link(from, to);
      if (from != selector || std::ranges::count(results, to) == 0)
        integer_links_.emplace_back(from, to);
    }
    for (ir::Function region : op.regions()) add(region);
  }

  Bits bits_of(Value x) const { return bits_.contains(x) ? bits_.at(x) : 0; }

  // Whether any of them is new.
  bool mark(Value x, Bits bits) {
    if (!is_integer(x.dtype())) return false;
    bits &= lowest(width_of(x.dtype())) & ~bits_of(x);
    if (bits != 0) bits_[x] |= bits;
    return bits != 0;
  }

  Bits bits_of_result(Op op) const {
    if (op.kind() == Bitcast && varied_.contains(op.input()))
      return lowest(FloatFormat::of(op.input().dtype()).fraction_bits);
    Values operands = op.operands();
    if (op.kind() == Gather || op.kind() == CheckIndex || op.kind() == Require) operands.resize(1);
    if (ir::is_scatter(op.kind())) operands.resize(2);
    Bits any = 0;
    for (Value operand : operands) any |= bits_of(operand);
    if (any == 0 || calls(op, ir::kArgsort)) return 0;
    switch (op.kind()) {
      case And:
      case Or: {
        const std::optional<Bits> mask =
            constant_bits(bits_of(op.lhs()) == 0 ? op.lhs() : op.rhs());
        return mask ? any & (op.kind() == And ? *mask : ~*mask) : any;
      }
      case ShiftLeft:
      case ShiftRight: return shifted(op);
      case Convert: return extended(any, op.input().dtype());
      // Carries move upwards.
      case Add:
      case Sub:
      case Mul:
      case Neg:
      case ReduceSum: return ~lowest(std::countr_zero(any));
      case Bitcast:
      case BroadcastInDim:
      case CheckIndex:
      case Concatenate:
      case Gather:
      case Max:
      case Min:
      case Not:
      case Pad:
      case ReduceMax:
      case ReduceMin:
      case Require:
      case Reshape:
      case Reverse:
      case ScatterSet:
      case Select:
      case Slice:
      case Transpose:
      case Xor: return any;
      case Sign:
      case StopGradient: return 0;
      default: return ~Bits{0};
    }
  }

  Bits shifted(Op op) const {
    const DType dtype = op.result().dtype();
    const std::optional<Bits> amount = constant_bits(op.rhs());
    if (!amount || std::cmp_greater_equal(*amount, width_of(dtype))) return ~Bits{0};
    const Bits bits = extended(bits_of(op.lhs()), dtype);
    if (op.kind() == ShiftLeft) return bits << *amount;
    return is_unsigned(dtype) ? bits >> *amount : static_cast<int64_t>(bits) >> *amount;
  }

  ir::Flow tangents_;
  std::vector<ir::Link> integer_links_;  // Into and out of regions.
  std::vector<Op> plain_ops_;
  ir::ValueSet varied_;
  ir::ValueMap<Bits> bits_;
};

}  // namespace

absl::Status refuse_derivative_through_bits(ir::Function function, const Ints& wrt,
                                            const Ints& of) {
  if (!function.has_nested(Bitcast)) return absl::OkStatus();
  const Op loss = Search(function, wrt).find_loss(pick(values_of(function.results()), of));
  if (!loss) return absl::OkStatus();
  return at(loss.location().place(),
            error(ErrorKind::no_derivative,
                  "cannot differentiate through a bitcast (StableHLO's bitcast_convert): this {} "
                  "makes a float from the bits of one that is being differentiated, as ldexp and "
                  "frexp do\nhelp: use arithmetic, such as x * pow(2, n), or a custom_jvp; from "
                  "JAX, export the derivative itself; if zero is meant, bitcast a stop_gradient",
                  loss.name()));
}

}  // namespace tangram::ad
