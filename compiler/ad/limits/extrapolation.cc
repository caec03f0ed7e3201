#include "compiler/ad/limits/extrapolation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/ad/limits/nearby.h"
#include "compiler/ad/limits/words.h"
#include "compiler/ir/control.h"
#include "runtime/float_format.h"

namespace tangram::ad {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// `a`, unless `b` is less. So a NaN in `b` counts for nothing.
Value lesser(Value a, Value b) { return select(less(b, a), b, a); }

// The steps: from 0.01 by factors of 4 in f64, and from 0.14 by factors of nearly 2 in f32. The
// last is a few hundred roundings.
struct Ladder {
  static constexpr int kRungs = 20;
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
  static constexpr size_t kMembers = 7;

  Value best;
  Value error;  // Of `best`, as a share of `scale`.
  Value scale;
  Value is_done;
  // From the rung before.
  Value mean;
  Value odd;
  Value extrapolated;

  Values members() const { return {best, error, scale, is_done, mean, odd, extrapolated}; }
  static Estimate at(const Values& all, size_t tensor) {
    const Value* x = &all[tensor * kMembers];
    return {x[0], x[1], x[2], x[3], x[4], x[5], x[6]};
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
    return restarted({plain_, full(real, kInfinity), full(real, 0), {}, {}, {}, {}});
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
            mean,
            odd,
            extrapolated};
  }

  Value verdict(const Estimate& found, const Sightings& seen) const {
    const Value doubt = everywhere(convert(seen.doubt, found.error.dtype()), plain_);
    const Value distance = abs(found.best - plain_);
    // More than a cluster's rounding explains: a faint pole, which the steps have passed over.
    const Value is_too_far = greater(distance, doubt * found.scale * 100) &
                             greater(found.error, tight_) &
                             logical_not(everywhere(seen.corner, plain_));
    const Value keeps_plain = at_most(distance, found.error * found.scale) | is_too_far;
    const Value is_hidden = at_most(found.error, ladder_.longest / 4) & greater(doubt, loose_) &
                            logical_not(keeps_plain);
    return convert(select(at_most(found.error, loose_), select(keeps_plain, plain_, found.best),
                          select(is_hidden, kNaN, plain_)),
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
      each(plain, [](Value x) { return full(x.type().with(accumulator_of(x.dtype())), 0); });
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
  return scan(join(zeros, zeros, Values{full_like(length, 1)}), {}, 2, /*reverse=*/false, add_side);
}

}  // namespace

absl::StatusOr<Values> extrapolate(const Values& plain, const Sightings& seen, double precision,
                                   Nearby nearby) {
  const Ladder ladder(precision);
  const auto tensors = each(plain, [&](Value x) { return Extrapolation(x, ladder); });
  const auto for_all = [&](const auto& next) {
    Values all;
    for (size_t i = 0; i < tensors.size(); ++i) all = join(std::move(all), next(i).members());
    return all;
  };
  const auto descend = [&](const Values& start, Value is_wide) {
    const auto rung = [&](const Values& own) -> absl::StatusOr<Values> {
      TG_ASSIGN_OR_RETURN(const Values sides,
                          both_sides(plain, {own.back(), is_wide, ladder.longest}, nearby));
      const Values next = for_all([&](size_t i) {
        return tensors[i].refined(Estimate::at(own, i), sides[i], sides[plain.size() + i],
                                  seen.small_cluster, is_wide);
      });
      return join(next, Values{own.back() / ladder.ratio});
    };
    const auto goes_on = [&](const Values& own) {
      Value is_open = ir::full({DType::boolean, {}}, 0);
      for (size_t i = 0; i < tensors.size(); ++i)
        is_open = is_open | any_of(logical_not(Estimate::at(own, i).is_done));
      const double shortest = ladder.longest * std::pow(ladder.ratio, 0.5 - Ladder::kRungs);
      return Values{is_open & greater(own.back(), shortest)};
    };
    const Values fresh =
        for_all([&](size_t i) { return tensors[i].restarted(Estimate::at(start, i)); });
    return while_loop(join(fresh, Values{ir::full({DType::f64, {}}, ladder.longest)}), std::nullopt,
                      rung, goes_on);
  };

  // A cluster near zero gets a second ladder, on its wide scale.
  const auto next_ladder = [&](const Values& own) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(Values found, descend(own, greater(own.back(), 0)));
    found.back() = own.back() + 1;
    return found;
  };
  const auto has_next = [&](const Values& own) {
    return Values{at_most(own.back(), convert(seen.small_cluster, DType::i32))};
  };
  const Values unknown = for_all([&](size_t i) { return tensors[i].unknown(); });
  TG_ASSIGN_OR_RETURN(const Values found,
                      while_loop(join(unknown, Values{ir::full({DType::i32, {}}, 0)}), std::nullopt,
                                 next_ladder, has_next));
  return ir::each(ir::all_axes(std::ssize(plain)),
                  [&](int64_t i) { return tensors[i].verdict(Estimate::at(found, i), seen); });
}

}  // namespace tangram::ad
