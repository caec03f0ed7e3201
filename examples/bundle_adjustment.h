// Cameras that look at points, for bundle_adjustment.cc and benchmarks/ceres.cc.

#ifndef EXAMPLES_BUNDLE_ADJUSTMENT_H_
#define EXAMPLES_BUNDLE_ADJUSTMENT_H_

#include <tangram/tangram.h>

#include <array>
#include <cstdint>
#include <vector>

namespace bundle {

namespace tg = tangram;
using tg::Range;
using tg::Tensor;

constexpr int64_t kCameras = 12;
constexpr int64_t kPoints = 2500;
constexpr int64_t kObservations = kCameras * kPoints;  // Every camera sees every point.

// A camera is a rotation vector, a translation, a focal length and two radial distortions.
inline Tensor reprojection_error(const Tensor& camera, const Tensor& point, const Tensor& seen) {
  const Tensor angle = tg::sqrt(tg::sum(tg::square(camera[Range{0, 3}])));
  const Tensor k = camera[Range{0, 3}] / angle;
  const Tensor across =
      tg::stack({k[1] * point[2] - k[2] * point[1], k[2] * point[0] - k[0] * point[2],
                 k[0] * point[1] - k[1] * point[0]});
  const Tensor moved = point * tg::cos(angle) + across * tg::sin(angle) +
                       k * (tg::sum(k * point) * (1 - tg::cos(angle))) + camera[Range{3, 6}];
  const Tensor flat = moved[Range{0, 2}] / moved[2];
  const Tensor square = tg::sum(flat * flat);
  return camera[6] * (1 + square * (camera[7] + square * camera[8])) * flat - seen;
}

struct Scene {
  // The camera and the point of an observation.
  std::array<double*, 2> blocks(int64_t i) {
    return {&cameras[9 * (i % kCameras)], &points[3 * (i / kCameras)]};
  }

  Tensor seen;  // A row for each observation, in pixels.
  std::vector<double> cameras;
  std::vector<double> points;
};

// Numbers between −1 and 1 without a pattern.
inline Tensor scattered(const tg::Shape& shape, double seed) {
  const Tensor counts = tg::convert(tg::arange(shape[0] * shape[1]), tg::DType::f64);
  return tg::reshape(tg::sin(tg::square(counts + seed)), shape);
}

// The observations are off by up to a pixel, and the cameras and the points are first guesses.
inline Scene rough_scene() {
  const Tensor cameras =
      0.5 * scattered({kCameras, 9}, 0.3) * tg::tensor({1., 1., 1., 1., 1., 1., 20., 0.01, 0.001}) +
      tg::tensor({0., 0., 0., 0., 0., 6., 500., 0., 0.});
  const Tensor points = scattered({kPoints, 3}, 0.7);
  const Tensor numbers = tg::arange(kObservations);
  const Tensor seen = tg::vmap(reprojection_error)(
      cameras[numbers % kCameras], points[numbers / kCameras], scattered({kObservations, 2}, 0.1));
  return {seen, (cameras * (1 + 0.02 * scattered({kCameras, 9}, 1.9))).to_vector(),
          (points + 0.05 * scattered({kPoints, 3}, 2.3)).to_vector()};
}

}  // namespace bundle

#endif  // EXAMPLES_BUNDLE_ADJUSTMENT_H_
