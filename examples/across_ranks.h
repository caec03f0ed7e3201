// The models of data_parallel.cc and wave_inversion.cc, each whole and split between ranks.

#ifndef EXAMPLES_ACROSS_RANKS_H_
#define EXAMPLES_ACROSS_RANKS_H_

#include <tangram/distributed.h>
#include <tangram/layers.h>
#include <tangram/optimizers.h>
#include <tangram/tangram.h>

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace across_ranks {

namespace tg = tangram;
namespace dist = tangram::distributed;
using tg::Range;
using tg::Tensor;

// The largest difference between two structures, over the second's largest element.
template <typename T>
double relative_error(const T& actual, const T& expected) {
  const auto largest = [](const T& structure) {
    Tensor most = tg::tensor(0.);
    for (const Tensor& x : tg::tensors_of(structure)) most = maximum(most, max(abs(x)));
    return most;
  };
  const T error = tg::map_fields([](auto a, auto b) { return a - b; }, actual, expected);
  return dist::all_reduce(largest(error) / largest(expected), dist::Reduction::max).item();
}

// ---- A classifier, whose ranks each have some of the data

struct Digits {
  Tensor pixels;
  Tensor labels;
};
TANGRAM_FIELDS(Digits, pixels, labels);

// The first 1,792 of the file's digits, which up to 256 ranks can share evenly.
inline Digits read_digits(const std::string& path) {
  constexpr int kRows = 1792;
  std::ifstream file(path);
  std::vector<float> numbers(std::size_t{kRows} * 65);
  for (float& number : numbers) (file >> number).ignore();
  if (!file) throw std::runtime_error(path + " does not have 1,792 rows of 64 pixels and a label");
  const Tensor table = tg::tensor(numbers, {kRows, 65});
  return {table[{Range{}, Range{0, 64}}] / 16, convert(table[{Range{}, 64}], tg::DType::i32)};
}

struct Network {
  tg::Dense first, second, output;
};
TANGRAM_FIELDS(Network, first, second, output);

inline Network random_network() {
  const std::vector<Tensor> keys = tg::random::split(tg::random::key(1), 3);
  return {tg::Dense::init(keys[0], 64, 256), tg::Dense::init(keys[1], 256, 256),
          tg::Dense::init(keys[2], 256, 10)};
}

inline Tensor loss(const Network& net, const Digits& digits) {
  const Tensor scores = net.output(tanh(net.second(tanh(net.first(digits.pixels)))));
  return mean(tg::cross_entropy(scores, digits.labels));
}

// This is all that data parallelism takes.
inline Tensor shared_loss(const Network& net, const Digits& own) {
  return dist::all_reduce(loss(dist::replicated(net), own), dist::Reduction::mean);
}

// ---- A wave, whose ranks each have some rows of the grid

// Each has the grid's rows, or a rank's.
struct Survey {
  Tensor source;    // Where the wave starts.
  Tensor recorded;  // [rows, steps], down the last column.
};
TANGRAM_FIELDS(Survey, source, recorded);

// What the last column sees. `with_neighbours` adds a row above and one below.
template <typename WithNeighbours>
Tensor record(const Tensor& speed, const Tensor& source, std::int64_t steps,
              WithNeighbours with_neighbours) {
  using Fields = std::pair<Tensor, Tensor>;
  const auto step = [&](const Fields& fields, const Tensor&) {
    const auto& [before, now] = fields;
    const Tensor tall = with_neighbours(now);
    const Tensor wide = pad(now, {{0, 0}, {1, 1}});
    const Tensor curvature = tall[Range{0, -2}] + tall[Range{2}] + wide[{Range{}, Range{0, -2}}] +
                             wide[{Range{}, Range{2}}] - 4 * now;
    const Tensor next = 2 * now - before + square(speed) * curvature;
    return std::pair(Fields{now, next}, next[{Range{}, -1}]);
  };
  return transpose(tg::scan(step, Fields{source, source}, tg::arange(steps)).second);
}

inline Tensor with_walls(const Tensor& field) { return pad(field, {{1, 1}, {0, 0}}); }

inline Tensor misfit(const Tensor& speed, const Survey& survey) {
  const Tensor seen = record(speed, survey.source, survey.recorded.shape()[1], with_walls);
  return sum(square(seen - survey.recorded));
}

inline Tensor shared_misfit(const Tensor& speed, const Survey& own) {
  const Tensor seen = record(dist::local(speed), own.source, own.recorded.shape()[1],
                             [](const Tensor& field) { return dist::with_halo(field); });
  return dist::all_reduce(sum(square(seen - own.recorded)));
}

inline constexpr double kBackground = 0.6;  // In cells for each step.

// Of a medium with a slow lens in the middle.
inline Survey make_survey(std::int64_t size, std::int64_t steps) {
  const Tensor x = convert(tg::arange(size), tg::DType::f64) / size;
  const auto bump = [&](double column, double width) {
    return exp(-(square(x[{Range{}, tg::new_axis}] - 0.5) + square(x - column)) / (width * width));
  };
  const Tensor source = bump(0.15, 0.08);
  return {source, record(kBackground - 0.1 * bump(0.5, 0.2), source, steps, with_walls)};
}

}  // namespace across_ranks

#endif  // EXAMPLES_ACROSS_RANKS_H_
