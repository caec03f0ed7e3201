#include "compiler/ad/limits/extrapolation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "compiler/ad/limits/nearby.h"
#include "compiler/ad/limits/words.h"
#include "compiler/ir/control.h"
#include "compiler/ir/ranks.h"
#include "runtime/float_format.h"

namespace tangram::ad {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// The doubt of a gap of 256 roundings. The rules of a large matrix may drop the terms of such a
// gap.
constexpr double kLostGap = 0x1p-8;

// `a`, unless `b` is less. So a NaN in `b` counts for nothing.
Value lesser(Value a, Value b) { return select(less(b, a), b, a); }

Value scalar(double x) { return ir::full({DType::f64, {}}, x); }

// The steps: from 0.01 by factors of 4 in f64, and from 0.14 by factors of nearly 2 in f32. The
// last is a few hundred roundings.
struct Ladder {
  static constexpr int kRungs = 20;
  static constexpr int kFewestRungs = 6;
  explicit Ladder(double precision)
      : precision(precision),
        longest(std::pow(precision, 1. / 8)),
        ratio(std::pow(precision, -1. / 26)) {}

  double precision;
  double longest;
  double ratio;
};

// What is known of one tensor's limit. Each member has its shape.
struct Estimate {
  static constexpr size_t kMembers = 9;

  Value best;
  Value error;  // Of `best`, as a share of `scale`.
  Value scale;
  Value is_done;
  Value has_curved;  // Whether the steps have been long enough to show more than rounding.
  Value gave_nan;  // Whether, before any estimate, the narrow ladder left the domain or its reach.
  // From the rung before.
  Value mean;
  Value odd;
  Value extrapolated;

  Values members() const {
    return {best, error, scale, is_done, has_curved, gave_nan, mean, odd, extrapolated};
  }
  static Estimate at(const Values& all, size_t tensor) {
    const Value* x = &all[tensor * kMembers];
    return {x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8]};
  }
};

class Extrapolation {
 public:
  Extrapolation(Value plain, const Ladder& ladder)
      : dtype_(plain.dtype()),
        plain_(convert(plain, accumulator_of(dtype_))),
        ladder_(ladder),
        precision_(std::max(ladder.precision, precision_of(dtype_))),
        tight_(std::pow(precision_, 0.6)),
        loose_(std::pow(precision_, 0.3)) {}

  // Without a rung before, and with what `so_far` has found.
  Estimate restarted(Estimate so_far) const {
    so_far.is_done = at_most(so_far.error, tight_) | logical_not(is_finite(plain_));
    so_far.mean = so_far.odd = so_far.extrapolated = full_like(plain_, kNaN);
    return so_far;
  }

  Estimate unknown() const {
    const ir::Type real = plain_.type().with(real_of(plain_.dtype()));
    const Value no = full(real.with(DType::boolean), 0);
    return restarted({plain_, full(real, kInfinity), full(real, 0), no, no, no, {}, {}, {}});
  }

  // `mean` and `odd` are half the sum and half the difference of the two sides.
  Estimate refined(const Estimate& last, Value mean, Value odd, Value has_two_ladders,
                   Value is_wide) const {
    const double ratio = ladder_.ratio;
    const Value extrapolated = mean + (mean - last.mean) / (ratio * ratio - 1);
    const Value drift = abs(mean - last.mean);
    const Value even_change = lesser(drift, abs(extrapolated - last.extrapolated));
    // A pole cancels in the mean, so the odd part has to shrink with the step or, at a kink, stay.
    const Value odd_change = abs(odd - last.odd / ratio);
    const Value change = even_change + lesser(odd_change, abs(odd - last.odd));
    const Value from_plain = lesser(abs(mean - plain_), abs(extrapolated - plain_));
    const Value size = abs(mean) + abs(odd) / ladder_.longest;
    const Value scale = scale_of(size, lesser(from_plain, change));
    const Value is_contested = everywhere(has_two_ladders, odd);
    const Value is_plain =
        at_most(from_plain, size * tight_) & is_finite(scale) &
        (logical_not(is_contested) | everywhere(is_wide, odd) | is_finite(last.extrapolated));
    const Value error = select(is_plain | equal(change, 0), 0, change / scale);

    // Steps far too short or too long for the function all give one number, and may give the wrong
    // one. Of two ladders, that one wins on which the results close in as they should.
    const Value closes_in =
        greater(drift + abs(odd), 8 * (even_change + odd_change) + size * (64 * precision_));
    const Value confirms = everywhere(is_wide, odd) &
                           at_most(abs(extrapolated - last.best), 4 * last.error * last.scale);
    const Value doubted =
        select(is_contested & logical_not(closes_in | confirms), maximum(error, loose_), error);
    const Value is_better = less(doubted, last.error) & logical_not(last.is_done);
    // From here on rounding grows, and could only agree with itself by chance.
    const Value is_past_best =
        at_most(last.error, loose_) & logical_not(is_better) & is_finite(last.extrapolated);
    return {select(is_better, select(is_plain, plain_, extrapolated), last.best),
            select(is_better, doubted, last.error),
            select(is_better, scale, last.scale),
            last.is_done | at_most(error, tight_) | is_past_best,
            last.has_curved | greater(drift, 8 * even_change + scale * tight_),
            last.gave_nan | (is_nan(mean) & is_open(last) & logical_not(everywhere(is_wide, odd))),
            mean,
            odd,
            extrapolated};
  }

  Value is_open(const Estimate& found) const {
    return is_finite(plain_) & logical_not(at_most(found.error, loose_));
  }

  Value is_out_of_reach(const Estimate& found) const { return is_open(found) & found.gave_nan; }

  // At a real kink, the sides are as far from each other as from the plain value.
  Value agreed(Value mean, Value odd) const {
    return convert(select(less(abs(odd), abs(mean - plain_) * loose_), mean, plain_), dtype_);
  }

  Value verdict(const Estimate& found, const Sightings& seen) const {
    const Value doubt = everywhere(convert(seen.doubt, found.error.dtype()), plain_);
    const Value distance = abs(found.best - plain_);
    // More than a cluster's rounding explains: a faint pole, which the steps have passed over.
    const Value is_too_far = greater(distance, doubt * found.scale * 100) &
                             greater(found.error, tight_) &
                             logical_not(everywhere(seen.corner, plain_));
    const Value keeps_plain = at_most(distance, found.error * found.scale) | is_too_far;
    const double nearly = ladder_.longest / 4;  // The error of an estimate that has nearly settled.
    const Value is_unsettled = logical_not(at_most(found.error, loose_));
    const Value is_found =
        logical_not(is_unsettled) | (at_most(found.error, nearly) & greater(doubt, loose_));
    const Value replaces_plain = is_found & logical_not(keeps_plain);
    // Rounding alone, as in a derivative that is zero, seldom repeats itself so closely.
    const Value is_hidden =
        replaces_plain & is_unsettled & less(found.error * found.scale, distance * nearly);
    const Value is_lost = is_out_of_reach(found) & greater(doubt, kLostGap);
    return convert(select(is_hidden | is_lost, kNaN, select(replaces_plain, found.best, plain_)),
                   dtype_);
  }

 private:
  // An element that is zero is held against the largest that has settled.
  Value scale_of(Value size, Value change) const {
    const Ints axes = ir::all_axes(size.rank());
    const Value has_settled = at_most(change, size * loose_) & is_finite(size);
    return maximum(
        size, unreduce(reduce(ReduceMax, select(has_settled, size, 0), axes), size.shape(), axes));
  }

  DType dtype_;
  Value plain_;
  Ladder ladder_;
  double precision_;
  double tight_;  // An error that ends the search.
  double loose_;  // The most that a limit may have.
};

// The means of both sides, and then the odd parts. One loop keeps the code to one copy.
absl::StatusOr<Values> both_sides(const Values& plain, Offset offset, Nearby nearby) {
  const Values zeros =
      map(plain, [](Value x) { return full(x.type().with(accumulator_of(x.dtype())), 0); });
  const Value length = offset.step;
  const auto add_side = [&](Values own) -> absl::StatusOr<Values> {
    const Value side = own.back();
    offset.step = length * side;
    TG_ASSIGN_OR_RETURN(const Values results, nearby(offset));
    for (size_t i = 0; i < results.size(); ++i) {
      const Value half = convert(results[i], own[i].dtype()) * 0.5;
      Value& odd = own[results.size() + i];
      own[i] = own[i] + half;
      odd = odd + half * everywhere(convert(side, half.dtype()), half);
    }
    own.back() = -side;
    return own;
  };
  return scan(concat(zeros, zeros, Values{full_like(length, 1)}), {}, 2, /*reverse=*/false,
              add_side);
}

// The loops that carry the estimates of all tensors, with a counter after them.
class Search {
 public:
  Search(const Values& plain, const Sightings& seen, double precision, Nearby nearby)
      : plain_(plain),
        seen_(seen),
        ladder_(precision),
        nearby_(nearby),
        tensors_(map(plain, [&](Value x) { return Extrapolation(x, ladder_); })) {}

  // Each attempt has a unit, a power of about 10⁶ in f64. While a limit is out of reach, the powers
  // are 0, −1, 1, −2, and so on. A matrix of zeros goes up to 6 until the results curve. They never
  // do for a homogeneous function, so 0 comes again, and then only −7, −8, and so on.
  absl::StatusOr<Values> in_each_unit() const {
    const auto attempt = [&](const Values& own) -> absl::StatusOr<Values> {
      const Value index = own.back();
      const Value distance = ir::apply(Ceil, {index / 2});
      const Value in_turn = select(equal(2 * distance, index), distance, -distance);
      const Value later = select(equal(index, kOtherUnits + 1), 0, kEachWay + 1 - index);
      const Value exponent = select(at_most(index, kOtherUnits), in_turn, later);
      const Value unit = pow(full_like(index, std::pow(ladder_.precision, -3. / 8)),
                             select(seen_.zero_matrix, exponent, in_turn));
      TG_ASSIGN_OR_RETURN(Values found, on_each_ladder(start_after(own), unit));
      found.back() = index + 1;
      return found;
    };
    const auto has_next = [&](const Values& own) {
      const Value is_in_scale =
          for_any(own, [](size_t, const Estimate& x) { return x.has_curved; }) &
          logical_not(
              for_any(own, [&](size_t i, const Estimate& x) { return tensors_[i].is_open(x); }));
      const Value is_too_long =
          for_any(own, [&](size_t i, const Estimate& x) { return tensors_[i].is_out_of_reach(x); });
      const Value seeks_scale =
          seen_.zero_matrix & logical_not(is_in_scale) & at_most(own.back(), kOtherUnits + 1);
      return Values{equal(own.back(), 0) | seeks_scale |
                    (is_too_long & at_most(own.back(), most_retries()))};
    };
    return while_loop(concat(unknown(), Values{scalar(0)}), std::nullopt, attempt, has_next);
  }

  Values verdicts(const Values& found) const {
    return ir::map(ir::all_axes(std::ssize(plain_)),
                   [&](int64_t i) { return tensors_[i].verdict(Estimate::at(found, i), seen_); });
  }

 private:
  static constexpr int kEachWay = 6;
  static constexpr int kOtherUnits = 2 * kEachWay;

  Value most_retries() const {
    return select(seen_.zero_matrix, 64, select(seen_.corner, 24, scalar(1)));
  }

  // What one unit has found stands, but until a matrix of zeros has its scale that may be false.
  Values start_after(const Values& attempt) const {
    return for_all([&](size_t i) {
      Estimate start = tensors_[i].unknown();
      const Estimate last = Estimate::at(attempt, i);
      const Value forgets =
          everywhere(seen_.zero_matrix, last.error) &
          (everywhere(at_most(attempt.back(), kOtherUnits + 1), last.error) | last.gave_nan);
      for (const auto member : {&Estimate::best, &Estimate::error, &Estimate::scale})
        start.*member = select(forgets, start.*member, last.*member);
      // A cluster's retry stays in the domain, and so cannot tell that the first attempt left it.
      start.gave_nan = last.gave_nan & everywhere(equal(most_retries(), 1), last.error);
      return start;
    });
  }

  // A cluster near zero gets a second ladder, on its wide scale.
  absl::StatusOr<Values> on_each_ladder(const Values& start, Value unit) const {
    const auto next = [&](const Values& own) -> absl::StatusOr<Values> {
      TG_ASSIGN_OR_RETURN(Values found, descend(own, greater(own.back(), 0), unit));
      found.back() = own.back() + 1;
      return found;
    };
    const auto has_next = [&](const Values& own) {
      return Values{at_most(own.back(), convert(seen_.small_cluster, DType::f64))};
    };
    return while_loop(concat(start, Values{scalar(0)}), std::nullopt, next, has_next);
  }

  absl::StatusOr<Values> descend(const Values& start, Value is_wide, Value unit) const {
    const auto rung = [&](const Values& own) -> absl::StatusOr<Values> {
      TG_ASSIGN_OR_RETURN(
          const Values sides,
          both_sides(plain_, {own.back(), is_wide, unit, ladder_.longest}, nearby_));
      const Values next = for_all([&](size_t i) {
        return tensors_[i].refined(Estimate::at(own, i), sides[i], sides[plain_.size() + i],
                                   seen_.small_cluster, is_wide);
      });
      return concat(next, Values{own.back() / ladder_.ratio});
    };
    const auto at_rung = [&](int rung) {
      return ladder_.longest * std::pow(ladder_.ratio, 0.5 - rung);
    };
    const Value shortest = minimum(maximum(seen_.shortest_step, at_rung(Ladder::kRungs)),
                                   at_rung(Ladder::kFewestRungs));
    const auto goes_on = [&](const Values& own) {
      return Values{for_any(own, [](size_t, const Estimate& x) { return logical_not(x.is_done); }) &
                    greater(own.back(), shortest)};
    };
    const Values fresh =
        for_all([&](size_t i) { return tensors_[i].restarted(Estimate::at(start, i)); });
    return while_loop(concat(fresh, Values{scalar(ladder_.longest)}), std::nullopt, rung, goes_on);
  }

  Values unknown() const {
    return for_all([&](size_t i) { return tensors_[i].unknown(); });
  }

  Values for_all(absl::FunctionRef<Estimate(size_t)> estimate) const {
    Values all;
    for (size_t i = 0; i < tensors_.size(); ++i)
      all = concat(std::move(all), estimate(i).members());
    return all;
  }

  Value for_any(const Values& all, absl::FunctionRef<Value(size_t, const Estimate&)> holds) const {
    Value any = ir::full({DType::boolean, {}}, 0);
    for (size_t i = 0; i < tensors_.size(); ++i) any = any | any_of(holds(i, Estimate::at(all, i)));
    return seen_.is_pooled ? all_max(any) : any;
  }

  Values plain_;
  Sightings seen_;
  Ladder ladder_;
  Nearby nearby_;
  std::vector<Extrapolation> tensors_;
};

}  // namespace

absl::StatusOr<Values> extrapolate(const Values& plain, const Sightings& seen, double precision,
                                   Nearby nearby) {
  const Search search(plain, seen, precision, nearby);
  TG_ASSIGN_OR_RETURN(const Values found, search.in_each_unit());
  return search.verdicts(found);
}

absl::StatusOr<Values> where_sides_agree(const Values& plain, double precision, Nearby nearby) {
  const Ladder ladder(precision);
  const Offset offset{scalar(ladder.longest), ir::full({DType::boolean, {}}, 0), scalar(1),
                      ladder.longest};
  TG_ASSIGN_OR_RETURN(const Values sides, both_sides(plain, offset, nearby));
  return ir::map(ir::all_axes(std::ssize(plain)), [&](int64_t i) {
    return Extrapolation(plain[i], ladder).agreed(sides[i], sides[plain.size() + i]);
  });
}

}  // namespace tangram::ad
