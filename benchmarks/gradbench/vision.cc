// The Jacobians of two least-squares problems: bundle adjustment and hand tracking.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "benchmarks/gradbench/evals.h"

namespace gradbench {
namespace {

// Rodrigues' formula: `x` turned about `turn` by its length, which may not be zero.
tg::Tensor rotate(const tg::Tensor& turn, const tg::Tensor& x) {
  const tg::Tensor angle = tg::norm(turn);
  const tg::Tensor axis = turn / angle;
  return x * tg::cos(angle) + tg::cross(axis, x) * tg::sin(angle) +
         axis * (tg::dot(axis, x) * (1 - tg::cos(angle)));
}

// ---- Bundle adjustment

// A camera is a turn (3), a centre (3), a focal length, a principal point (2) and distortions (2).
constexpr int kCameraSize = 11;
constexpr int kRowSize = kCameraSize + 3 + 1;

// One for each sighting of a point by a camera.
struct Sightings {
  tg::Tensor camera, point, weight, feature;
};
TANGRAM_FIELDS(Sightings, camera, point, weight, feature);

struct Scene {
  tg::Tensor cameras, points;
  Sightings sightings;
};
TANGRAM_FIELDS(Scene, cameras, points, sightings);

// Compressed rows: `rows` has the place in the other two at which each starts.
struct SparseMatrix {
  tg::Tensor rows, cols, vals;
};
TANGRAM_FIELDS(SparseMatrix, rows, cols, vals);

tg::Tensor project(const tg::Tensor& camera, const tg::Tensor& point) {
  const tg::Tensor turn = camera[tg::Range{0, 3}];
  const tg::Tensor offset = point - camera[tg::Range{3, 6}];
  const tg::Tensor seen = tg::cond(
      tg::dot(turn, turn) > 0, [&] { return rotate(turn, offset); },
      [&] { return offset + tg::cross(turn, offset); });
  const tg::Tensor flat = seen[tg::Range{0, 2}] / seen[2];
  const tg::Tensor r2 = tg::dot(flat, flat);
  return flat * (1 + camera[9] * r2 + camera[10] * r2 * r2) * camera[6] + camera[tg::Range{7, 9}];
}

// `unknowns` has a camera, a point and a weight.
tg::Tensor reprojection_error(const std::vector<tg::Tensor>& unknowns, const tg::Tensor& feature) {
  return unknowns[2] * (project(unknowns[0], unknowns[1]) - feature);
}

tg::Tensor weight_error(const tg::Tensor& weight) { return 1 - weight * weight; }

std::vector<tg::Tensor> unknowns_of(const Scene& scene) {
  const Sightings& seen = scene.sightings;
  return {scene.cameras[seen.camera], scene.points[seen.point], seen.weight};
}

std::pair<tg::Tensor, tg::Tensor> scene_errors(const Scene& scene) {
  return {tg::vmap(reprojection_error)(unknowns_of(scene), scene.sightings.feature),
          weight_error(scene.sightings.weight)};
}

// Two rows for each sighting, then one for each weight. The columns are cameras, points, weights.
SparseMatrix scene_jacobian(const Scene& scene) {
  const Sightings& seen = scene.sightings;
  const std::int64_t p = seen.weight.size();
  const std::vector<tg::Tensor> blocks =
      tg::vmap(tg::jacobian(reprojection_error))(unknowns_of(scene), seen.feature);
  const tg::Tensor vals = tg::concatenate({blocks[0], blocks[1], tg::expand_dims(blocks[2], 2)}, 2);

  const auto count = [](std::int64_t n) { return tg::arange(n, tg::DType::i32); };
  const auto columns = [&](const tg::Tensor& index, int size) {
    return size * tg::broadcast_in_dim(index, {p, 2, size}, {0}) + count(size);
  };
  const std::int64_t first_weight = scene.cameras.size() + scene.points.size();
  const tg::Tensor cols = tg::concatenate(
      {columns(seen.camera, kCameraSize), scene.cameras.size() + columns(seen.point, 3),
       first_weight + columns(count(p), 1)},
      2);
  return {tg::concatenate({kRowSize * count(2 * p), 2 * p * kRowSize + count(p + 1)}),
          tg::concatenate({tg::flatten(cols), first_weight + count(p)}),
          tg::concatenate({tg::flatten(vals), tg::vmap(tg::grad(weight_error))(seen.weight)})};
}

// The input's one camera, point and sighting, copied out in memory before anything is compiled.
Scene read_scene(const Json& input) {
  const auto copies = [&](const char* key, std::int64_t count) {
    const tg::Tensor one = tensor_field(input, key);
    tg::Shape shape = one.shape();
    shape.insert(shape.begin(), count);
    return tg::tensor(tg::broadcast_to(one, shape).to_vector(), shape);
  };
  const std::int64_t n = count_field(input, "n");
  const std::int64_t m = count_field(input, "m");
  const std::int64_t p = count_field(input, "p");
  const tg::Tensor index = tg::arange(p, tg::DType::i32);
  return {
      copies("cam", n), copies("x", m), {index % n, index % m, copies("w", p), copies("feat", p)}};
}

// What the eval checks of a list: its first 30 elements and its last.
Json excerpt(const tg::Tensor& list) {
  const tg::Range first{0, std::min<std::int64_t>(30, list.size())};
  return to_json(tg::concatenate({list[first], list[tg::Range{-1}]}));
}

// ---- Hand tracking

constexpr int kFingers = 5;
constexpr double kLeastTurn = 1e-4;

struct Hand {
  std::vector<int> parents;  // Of the bones: an earlier one, or -1.
  bool is_mirrored;
  tg::Tensor relatives, inverse_absolutes;  // [bone, 4, 4], at rest.
  tg::Tensor positions;                     // [vertex, 4], at rest.
  tg::Tensor weights;                       // [vertex, bone]
  tg::Tensor triangles;                     // [triangle, 3]
};
TANGRAM_FIELDS(Hand, parents, is_mirrored, relatives, inverse_absolutes, positions, weights,
               triangles);

// Measured points, and the vertex or triangle that each belongs to.
struct Scan {
  tg::Tensor points, places;
};
TANGRAM_FIELDS(Scan, points, places);

// A turn by `bend` about x, and then by `spread` about z, in homogeneous coordinates.
tg::Tensor joint_rotation(const tg::Tensor& bend, const tg::Tensor& spread) {
  const auto in_plane = [](int from, int to, const tg::Tensor& angle) {
    const tg::Tensor u = tg::eye(4)[from];
    const tg::Tensor v = tg::eye(4)[to];
    return tg::eye(4) + (tg::cos(angle) - 1) * (tg::outer(u, u) + tg::outer(v, v)) +
           tg::sin(angle) * (tg::outer(v, u) - tg::outer(u, v));
  };
  return tg::matmul(in_plane(0, 1, spread), in_plane(1, 2, bend));
}

// From each bone's rest to its pose. After the wrist, a finger has four bones and four angles: its
// second bone bends and spreads, and its third and fourth bend.
tg::Tensor bone_transforms(const tg::Tensor& angles, const Hand& hand) {
  const tg::Tensor by_finger = tg::reshape(angles, {kFingers, 4});
  const auto on_bones = [&](const tg::Tensor& bones, const tg::Tensor& which) {
    const tg::Tensor places = 1 + 4 * tg::iota({kFingers, 1}) + bones;
    return tg::scatter(tg::zeros({std::ssize(hand.parents)}), places, tg::take(by_finger, which, 1),
                       {.unique = true});
  };
  const tg::Tensor bends = on_bones(tg::tensor({1, 2, 3}), tg::tensor({0, 2, 3}));
  const tg::Tensor spreads = on_bones(tg::tensor({1}), tg::tensor({1}));

  std::vector<tg::Tensor> poses =
      tg::unstack(tg::matmul(hand.relatives, tg::vmap(joint_rotation)(bends, spreads)));
  for (std::size_t bone = 0; bone < poses.size(); ++bone) {
    const int parent = hand.parents.at(bone);
    if (parent >= 0) poses[bone] = tg::matmul(poses.at(parent), poses[bone]);
  }
  return tg::matmul(tg::stack(poses), hand.inverse_absolutes);
}

// `theta` has the whole hand's turn (3) and shift (3), and then the fingers' angles.
tg::Tensor vertices(const tg::Tensor& theta, const Hand& hand) {
  const tg::Tensor transforms =
      bone_transforms(theta[tg::Range{6}], hand)[{tg::Range{}, tg::Range{0, 3}}];
  tg::Tensor skin = tg::einsum("vb,bij,vj->vi", hand.weights, transforms, hand.positions);
  if (hand.is_mirrored) skin *= tg::tensor({-1.0, 1.0, 1.0});

  const tg::Tensor turn = theta[tg::Range{0, 3}];
  const auto turned = [&](const tg::Tensor& x) { return rotate(turn, x); };
  const tg::Tensor axes = tg::cond(
      tg::norm(turn) < kLeastTurn, [] { return tg::eye(3); },
      [&] { return tg::vmap(turned)(tg::eye(3)); });
  return tg::matmul(skin, axes) + theta[tg::Range{3, 6}];
}

// `us` has two barycentric coordinates for each point, or is empty if points belong to vertices.
tg::Tensor hand_errors(const tg::Tensor& theta, const tg::Tensor& us, const Hand& hand,
                       const Scan& scan) {
  const tg::Tensor mesh = vertices(theta, hand);
  if (us.size() == 0) return tg::flatten(scan.points - mesh[scan.places]);
  const auto on_triangle = [&](const tg::Tensor& triangle, const tg::Tensor& u) {
    const tg::Tensor corners = mesh[hand.triangles[triangle]];
    return u[0] * corners[0] + u[1] * corners[1] + (1 - u[0] - u[1]) * corners[2];
  };
  return tg::flatten(scan.points - tg::vmap(on_triangle)(scan.places, us));
}

// An error depends on its own row of `us` alone, so all rows share the first two columns.
tg::Tensor hand_jacobian(const tg::Tensor& theta, const tg::Tensor& us, const Hand& hand,
                         const Scan& scan) {
  tg::Tensor in_theta = tg::jacfwd(hand_errors)(theta, us, hand, scan);
  if (us.size() == 0) return in_theta;
  const auto shifted = [&](const tg::Tensor& du) {
    return hand_errors(theta, us + du, hand, scan);
  };
  return tg::concatenate({tg::jacfwd(shifted)(tg::zeros({2})), in_theta}, 1);
}

}  // namespace

Json ba(std::string_view function, const Json& input, Runner& run) {
  const Scene scene = read_scene(input);
  if (function == "objective") {
    const auto [reprojection, weight] = run(scene_errors, scene);
    const std::int64_t p = weight.size();
    return JsonObject{
        {"reproj_error", JsonObject{{"elements", to_json(reprojection[0])}, {"repeated", p}}},
        {"w_err", JsonObject{{"element", to_json(weight[0])}, {"repeated", p}}}};
  }
  const SparseMatrix jacobian = run(scene_jacobian, scene);
  return JsonObject{{"rows", excerpt(jacobian.rows)},
                    {"cols", excerpt(jacobian.cols)},
                    {"vals", excerpt(jacobian.vals)}};
}

Json ht(std::string_view function, const Json& input, Runner& run) {
  const Json& data = field(input, "data");
  const Json& model = field(data, "model");
  const Hand hand{.parents = index_field(model, "parents").to_vector<int>(),
                  .is_mirrored = bool_field(model, "is_mirrored"),
                  .relatives = tensor_field(model, "base_relatives"),
                  .inverse_absolutes = tensor_field(model, "inverse_base_absolutes"),
                  .positions = tensor_field(model, "base_positions"),
                  .weights = tensor_field(model, "weights"),
                  .triangles = index_field(model, "triangles")};
  const Scan scan{tensor_field(data, "points"), index_field(data, "correspondences")};
  return to_json(run(function == "objective" ? hand_errors : hand_jacobian,
                     tensor_field(input, "theta"), tensor_field(input, "us"), hand, scan));
}

}  // namespace gradbench
