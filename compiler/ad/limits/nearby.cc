#include "compiler/ad/limits/nearby.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compiler/ad/limits/marking.h"
#include "compiler/ad/limits/reach.h"
#include "compiler/ad/limits/words.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/marks.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/control.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"
#include "runtime/float_format.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Role;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// A value in three runs. What two of them share is built once.
struct Runs {
  Value truth;
  // From sources that have moved a little. Corners that one argument reaches by different ways, as
  // max(z, 0) and abs(z), have to be left on the same side, and this run shows which that is.
  Value probe;
  Value nearby;
};

Runs in_all(Value x) { return {x, x, x}; }

Values flattened(const std::vector<Runs>& all) {
  Values flat;
  for (const Runs& x : all) flat.insert(flat.end(), {x.truth, x.probe, x.nearby});
  return flat;
}

std::vector<Runs> in_threes(const Values& flat) {
  std::vector<Runs> all;
  for (size_t i = 0; i < flat.size(); i += 3) all.push_back({flat[i], flat[i + 1], flat[i + 2]});
  return all;
}

double least_normal(DType dtype) {
  if (dtype == DType::f16) return 0x1p-14;
  return dtype == DType::f64 ? std::numeric_limits<double>::min()
                             : std::numeric_limits<float>::min();
}

// The probe's step, as a share of each source's size.
double probe_step(DType dtype) { return std::cbrt(precision_of(dtype)); }

// Numbers of size ½ to 1½ and either sign, with no linear relation among them.
Value scattered_numbers(const ir::Type& type, int64_t seed) {
  Value bits = flat_positions(type.with(DType::u64), ir::all_axes(type.rank()));
  bits = bits + integer_like(bits, (seed + 1) << 30);
  for (int round = 0; round < 2; ++round) {
    bits = bits * integer_like(bits, 0x2545F4914F6CDD1D);
    bits = bits ^ (bits >> 29);
  }
  const Value uniform = convert(convert(bits >> 40, DType::i32), DType::f32) * 0x1p-23 - 1;
  return convert(uniform + select(less(uniform, 0), -0.5, full_like(uniform, 0.5)), type.dtype);
}

ir::ValueSet downstream_of_spectra(ir::Function function) {
  Values spectra;
  for (Op op : function.nested_ops()) {
    if (op.kind() == CustomCall && is_suspect(op)) spectra = concat(spectra, op.results());
  }
  return spectra.empty() ? ir::ValueSet() : ir::Flow(function.ops()).downstream(spectra);
}

// The scaling and the tests for zero in the rules of `norm` and `hypot`: what follows from a cone's
// marks alone, up to the root or the quotient that gives the length or its direction.
ir::ValueSet inside_lengths(ir::Function function) {
  ir::ValueSet inside;
  const auto is_inside = [&](Value x) { return inside.contains(x); };
  for (Op op : function.nested_ops()) {
    const Values x = op.operands();
    if (std::ranges::count(std::array{Hypot, Sqrt, Div}, op.kind()) > 0 || op.results().empty())
      continue;
    const bool follows =
        std::ranges::any_of(x, is_inside) &&
        std::ranges::all_of(x, [&](Value own) { return is_inside(own) || splat_of(own); });
    if (follows && ir::has_rule(op.kind())) {
      for (Value own : op.regions()[0].values()) inside.insert(own);
    } else if (follows || has_role(op.result(), Role::kCone)) {
      inside.insert(op.result());
    }
  }
  return inside;
}

class NearbyRun {
 public:
  NearbyRun(ir::Function function, const Offset& offset)
      : offset_(offset),
        moves_edges_alone_(suspects_edges_alone(function)),
        after_spectra_(downstream_of_spectra(function)),
        inside_lengths_(inside_lengths(function)),
        reach_(function, after_spectra_),
        has_sources_(std::ranges::any_of(
            function.nested_ops(), [](Op op) { return has_role(op.result(), Role::kSource); })) {}

  absl::StatusOr<std::vector<Runs>> run(ir::Function function,
                                        const std::vector<Runs>& arguments) const {
    return interpret(function, arguments,
                     [&](Op op, const std::vector<Runs>& x) { return step(op, x); });
  }

 private:
  using Results = absl::StatusOr<std::vector<Runs>>;

  Results step(Op op, const std::vector<Runs>& x) const {
    ir::Builder& builder = ir::Builder::current();
    builder.set_location(op.location());
    if (ir::has_rule(op.kind())) return run(op.regions()[0], x);
    if (ir::is_control(op.kind())) return run_control(op, x);
    // The plain run has made the checks, and printed.
    if (std::ranges::count(std::array{Require, Check, CheckIndex, Print}, op.kind()) > 0)
      return std::vector{x[0]};
    if (op.kind() == Mark) return std::vector{past_mark(op.result(), x[0], x[1])};
    // An inner limit that has been differentiated is taken anew here, with the outer one.
    if (is_limit(op)) {
      return std::vector{note_of(op.rhs()).order > 0 ? Runs{x[0].truth, x[1].probe, x[1].nearby}
                                                     : in_all(x[0].truth)};
    }
    if (op.kind() == CustomCall && is_suspect(op)) return spread(op, x);

    const auto in = [&](Value Runs::* which) {
      const Values own = ir::map(x, which);
      // A step may leave the domain of a user's function, as it may that of a logarithm.
      if (calls(op, ir::kExtern) && own != ir::map(x, &Runs::truth))
        return builder.create_call(op.spec().with({ir::attr::speculative, 1}), own).value();
      return builder.clone(op, own);
    };
    const Values truth = in(&Runs::truth);
    Values nearby = decides_on_spectrum(op) ? truth : in(&Runs::nearby);
    nearby[0] =
        reach_.guarded(op, ir::map(x, &Runs::truth), ir::map(x, &Runs::nearby), nearby[0], offset_);
    // A NaN that a step has caused must not be masked as missing data.
    const bool tests_for_nan = op.kind() == Ne && op.lhs() == op.rhs();
    return tests_for_nan ? map(truth, in_all) : zipped(truth, in(&Runs::probe), nearby);
  }

  static std::vector<Runs> zipped(const Values& truth, const Values& probe, const Values& nearby) {
    return ir::map(ir::all_axes(std::ssize(truth)),
                   [&](int64_t i) { return Runs{truth[i], probe[i], nearby[i]}; });
  }

  // As a test for rank does. The tests in the rules themselves are on marks, or inside a length.
  bool decides_on_spectrum(Op op) const {
    const bool decides = info(op.kind()).form == ir::Form::Compare ||
                         (op.kind() == Convert && !is_inexact(op.result().dtype()));
    return decides && is_inexact(op.input().dtype()) && after_spectra_.contains(op.result()) &&
           !inside_lengths_.contains(op.result()) &&
           std::ranges::none_of(op.operands(), [](Value x) { return x.is(Mark); });
  }

  Results spread(Op op, const std::vector<Runs>& x) const {
    ir::Builder& builder = ir::Builder::current();
    const Values truth = builder.clone(op, ir::map(x, &Runs::truth));
    const Clusters clusters(truth[0].producer(), note_of(op.input()));
    const Values probe = builder.clone(op, ir::map(x, &Runs::probe));
    return zipped(truth, probe, clusters.spread(op, ir::map(x, &Runs::nearby), offset_));
  }

  Results run_control(Op op, const std::vector<Runs>& operands) const {
    const auto is_shared = [](const Runs& x) { return x.probe == x.truth && x.nearby == x.truth; };
    if (std::ranges::all_of(operands, is_shared) && !has_effects(op) &&
        std::ranges::none_of(op.regions(), [](ir::Function own) { return own.has_nested(Mark); }))
      return map(ir::Builder::current().clone(op, ir::map(operands, &Runs::truth)), in_all);
    const ir::Control source(op);
    const ir::Roles<Runs> x = source.cut(operands);
    const auto body = [&](int64_t region, const Values& own) -> absl::StatusOr<Values> {
      TG_ASSIGN_OR_RETURN(const std::vector<Runs> results,
                          run(source.regions[region], ir::concat(x.invariants, in_threes(own))));
      return op.kind() == While && region == 1 ? Values{results[0].truth} : flattened(results);
    };
    const Values inputs = op.kind() == Switch ? Values{x.inputs[0].truth} : flattened(x.inputs);
    TG_ASSIGN_OR_RETURN(const Values results, control(source.spec, flattened(x.carries), inputs,
                                                      std::ssize(source.regions), body));
    return in_threes(results);
  }

  Runs past_mark(Value mark, Runs x, const Runs& corner) const {
    if (has_role(mark, Role::kSource)) x.probe = probed(x.probe, note_of(mark).seed);
    const bool is_cone = has_role(mark, Role::kCone);
    const bool moves = moves_edges_alone_ ? has_role(mark, Role::kEdge) : is_cone || is_kink(mark);
    if (has_sources_ && moves && is_float(mark.dtype())) x.nearby = off_corner(x, corner, is_cone);
    return x;
  }

  Value probed(Value x, int64_t seed) const {
    const ir::Type type = x.type().with(accumulator_of(real_of(x.dtype())));
    const Ints axes = ir::all_axes(x.rank());
    const Value own = convert(abs(x), type.dtype);
    const Value largest = reduce(ReduceMax, select(is_finite(own), own, 0), axes);
    const Value step =
        convert(sign(offset_.step) * minimum(offset_.unit, 1) * probe_step(x.dtype()), type.dtype) *
        select(greater(largest, 0), largest, 1);
    const auto part = [&](int64_t which) {
      return scattered_numbers(type, 2 * seed + which) * unreduce(step, type.shape, axes);
    };
    const Value along_reals = part(0);
    return x +
           convert(is_complex(x.dtype()) ? complex(along_reals, part(1)) : along_reals, x.dtype());
  }

  // A kink is straight on either side, so any step will do, and the least changes nothing else. A
  // cone's curvature is a difference over the step, which so must not be lost in rounding.
  Value off_corner(const Runs& x, const Runs& corner, bool is_cone) const {
    const DType dtype = x.nearby.dtype();
    const DType wide = accumulator_of(dtype);
    // A corner that needs another value to be zero is NaN once that has moved. A spread cluster may
    // also take x to zero from just beside it.
    const Value true_place = select(is_nan(corner.truth) & not_equal(x.truth, 0), 0, corner.truth);
    const Value place = select(is_nan(corner.nearby), true_place, corner.nearby);
    const Value way = convert(x.probe - select(is_nan(corner.probe), place, corner.probe), wide);
    const double share = is_cone ? std::pow(precision_of(dtype), 0.2) / probe_step(dtype)
                                 : std::pow(least_normal(dtype), 0.25);
    const Value length = is_cone ? abs(offset_.step) * maximum(offset_.unit, 1) : abs(offset_.step);
    const Value step = everywhere(convert(length * share, wide), way);
    const Value start = convert(x.nearby, wide);
    const Value least = maximum(abs(start) * precision_of(dtype), least_normal(dtype));
    // Far from the origin, the function may still vary on the scale 1.
    const Value moved =
        start +
        sign(way) *
            maximum((is_cone ? minimum(abs(way), probe_step(dtype)) : abs(way)) * step, least);
    // A probe that has left the function's domain gives NaN, so that this run does not count.
    return select(equal(x.nearby, place) & is_finite(start), convert(moved, dtype), x.nearby);
  }

  Offset offset_;
  bool moves_edges_alone_;  // A real kink elsewhere must not keep the sides from agreeing.
  ir::ValueSet after_spectra_;
  ir::ValueSet inside_lengths_;
  Reach reach_;
  bool has_sources_;
};

}  // namespace

double precision_of(DType dtype) {
  if (!is_half(dtype)) return ir::epsilon_of(dtype);
  return dtype == DType::f16 ? 0x1p-10 : 0x1p-7;
}

absl::StatusOr<Values> run_nearby(ir::Function function, const Values& arguments,
                                  const Offset& offset) {
  TG_ASSIGN_OR_RETURN(const std::vector<Runs> results,
                      NearbyRun(function, offset).run(function, map(arguments, in_all)));
  return ir::map(results, &Runs::nearby);
}

}  // namespace tangram::ad
