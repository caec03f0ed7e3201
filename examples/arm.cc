// Inverse kinematics: finds the joint angles that bring a six-jointed arm's hand to each of several
// targets, by damped least squares on the hand's Jacobian.

#include <tangram/tangram.h>

#include <cstdio>
#include <exception>
#include <numbers>
#include <utility>

namespace {

namespace tg = tangram;

constexpr double kTolerance = 1e-9;  // In metres.
constexpr int kMostIterations = 200;

// Denavit-Hartenberg parameters, with a row for each joint.
struct Links {
  tg::Tensor offset, length, twist;
};
TANGRAM_FIELDS(Links, offset, length, twist);

tg::Tensor link_frame(const tg::Tensor& angle, const Links& link) {
  const tg::Tensor c = tg::cos(angle);
  const tg::Tensor s = tg::sin(angle);
  const tg::Tensor ct = tg::cos(link.twist);
  const tg::Tensor st = tg::sin(link.twist);
  return tg::stack({tg::stack({c, -s * ct, s * st, link.length * c}),
                    tg::stack({s, c * ct, -c * st, link.length * s}),
                    tg::stack({tg::zeros({}), st, ct, link.offset}),
                    tg::tensor({0.0, 0.0, 0.0, 1.0})});
}

tg::Tensor hand_position(const tg::Tensor& angles, const Links& links) {
  const auto attach = [](const tg::Tensor& frame, const std::pair<tg::Tensor, Links>& joint) {
    return tg::matmul(frame, link_frame(joint.first, joint.second));
  };
  return tg::fold(attach, tg::eye(4), std::pair(angles, links))[{tg::Range{0, 3}, 3}];
}

struct Search {
  tg::Tensor angles, miss, iterations;
};
TANGRAM_FIELDS(Search, angles, miss, iterations);

Search reach(const tg::Tensor& target, const Links& links) {
  const auto at = [&](const tg::Tensor& angles, const tg::Tensor& iterations) {
    return Search{angles, target - hand_position(angles, links), iterations};
  };
  const auto is_unfinished = [](const Search& search) {
    return (tg::norm(search.miss) > kTolerance) & (search.iterations < kMostIterations);
  };
  const auto improve = [&](const Search& search) {
    const tg::Tensor slopes = tg::jacobian(hand_position)(search.angles, links);
    // The damping keeps steps short far from the target, and fades near it.
    const tg::Tensor damping = tg::dot(search.miss, search.miss) * tg::eye(3);
    const tg::Tensor pull =
        tg::solve(tg::matmul(slopes, tg::transpose(slopes)) + damping, search.miss);
    return at(search.angles + tg::matmul(pull, slopes), search.iterations + 1);
  };
  return tg::while_loop(is_unfinished, improve, at(tg::full({6}, 0.5), tg::tensor(0)));
}

}  // namespace

int main() try {
  constexpr double kRight = std::numbers::pi / 2;
  const Links links{tg::tensor({0.15, 0.0, 0.0, 0.12, 0.1, 0.08}),
                    tg::tensor({0.0, 0.4, 0.35, 0.0, 0.0, 0.0}),
                    tg::tensor({kRight, 0.0, 0.0, kRight, -kRight, 0.0})};
  const tg::Tensor targets = tg::tensor({{0.4, 0.2, 0.3}, {-0.3, 0.5, 0.1}, {0.1, -0.2, 0.7}});

  // Each target's loop stops in its own time.
  const Search found = tg::jit(tg::vmap(reach, {.in_axes = {0, tg::unmapped}}))(targets, links);
  bool all_reached = true;
  for (int i = 0; i < targets.extent(0); ++i) {
    const double miss = tg::norm(hand_position(found.angles[i], links) - targets[i]).item();
    std::printf("target %d: missed by %.1e m after %d iterations, at angles %s\n", i, miss,
                found.iterations.at<int>({i}), to_string(found.angles[i]).c_str());
    all_reached = all_reached && miss < 2 * kTolerance;
  }
  return all_reached ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
