// Finds the ground state of a transverse-field Ising chain as a complex matrix-product state. One
// compiled, differentiated function truncates the state by a tolerance and measures its energy, so
// the bonds' sizes change from call to call, and nothing is compiled again.

#include <tangram/tangram.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

namespace {

namespace tg = tangram;
using tg::Tensor;

constexpr int kSites = 10;
constexpr double kField = 1;  // The critical point.
constexpr int kLargestBond = 8;
constexpr double kTolerance = 1e-5;
constexpr int kMemory = 30;
constexpr int kSteps = 2500;
// The energy may jump by this much where a rank changes.
constexpr double kJump = 1e-9;

// A tensor for each site: [left bond, spin, right bond].
using State = std::vector<Tensor>;

// The most that the bond to the left of `site` can use.
int64_t bond(int site) { return std::min({1 << site, 1 << (kSites - site), kLargestBond}); }

tg::Shape site_sizes() {
  tg::Shape sizes(kSites);
  for (int i = 0; i < kSites; ++i) sizes[i] = bond(i) * 2 * bond(i + 1);
  return sizes;
}

State unpacked(const Tensor& parameters) {
  State state = tg::split_sizes(parameters, site_sizes());
  for (int i = 0; i < kSites; ++i) state[i] = tg::reshape(state[i], {bond(i), 2, -1});
  return state;
}

// The first sweep makes the singular values of the second the state's Schmidt coefficients.
State truncated(State state) {
  for (int i = kSites - 1; i > 0; --i) {
    const auto [q, r] = tg::qr(tg::transpose(tg::flatten(state[i], 1, 2)));
    state[i] = tg::split_axis(tg::transpose(q), 1, {2, -1});
    state[i - 1] = tg::einsum("asb,cb->asc", state[i - 1], r);
  }
  for (int i = 0; i + 1 < kSites; ++i) {
    const auto [u, s, vh] = tg::svd(tg::flatten(state[i], 0, 1));
    const Tensor rank = tg::sum(s > kTolerance * tg::norm(s));
    state[i] = tg::split_axis(tg::dynamic_truncate(u, 1, rank), 0, {-1, 2});
    state[i + 1] = tg::einsum("a,ab,bsc->asc", tg::dynamic_truncate(s, 0, rank),
                              tg::dynamic_truncate(vh, 0, rank), state[i + 1]);
  }
  return state;
}

// H = −Σ ZᵢZᵢ₊₁ − field·Σ Xᵢ. Along the chain, a term has not begun (0), has one Z (1), or is
// complete (2). The axes are [stage before, stage after, bra, ket].
Tensor site_operator() {
  const Tensor one = tg::eye(2);
  const Tensor x = tg::tensor({{0.0, 1.0}, {1.0, 0.0}});
  const Tensor z = tg::tensor({{1.0, 0.0}, {0.0, -1.0}});
  const Tensor none = 0 * one;
  return tg::stack({tg::stack({one, -z, -kField * x}), tg::stack({none, none, z}),
                    tg::stack({none, none, one})});
}

Tensor energy(const Tensor& parameters) {
  const Tensor w = site_operator();
  Tensor left = tg::reshape(tg::tensor({1.0, 0.0, 0.0}), {3, 1, 1});
  for (const Tensor& site : truncated(unpacked(parameters)))
    left = tg::einsum("pab,asc,pqst,btd->qcd", left, tg::conj(site), w, site);
  return tg::real(tg::sum(left[2]) / tg::sum(left[0]));
}

Tensor bond_sizes(const Tensor& parameters) {
  const auto right_bond = [](const Tensor& site) { return tg::shape_of(site, 2); };
  return tg::stack(tg::map_fields(right_bond, truncated(unpacked(parameters))));
}

// From the whole Hamiltonian. Bit i of a row's number is spin i.
Tensor exact_energy() {
  const Tensor row = tg::iota({1 << kSites, 1});
  const Tensor flipped = row ^ tg::transpose(row);
  const Tensor walls = tg::popcount((row ^ (row >> 1)) & ((1 << (kSites - 1)) - 1));
  return tg::eigh(tg::select(flipped == 0, 2.0 * walls - (kSites - 1),
                             -kField * (tg::popcount(flipped) == 1)))
      .values[0];
}

// ---- L-BFGS

// The last steps, and how the gradient changed in each; the newest first.
struct History {
  Tensor steps, changes;
};
TANGRAM_FIELDS(History, steps, changes);

Tensor inner(const Tensor& a, const Tensor& b) { return tg::real(tg::dot(tg::conj(a), b)); }

Tensor downhill(const History& history, const Tensor& slope) {
  const Tensor curvatures = inner(history.steps, history.changes);
  const Tensor weights = tg::select(curvatures > 0, 1 / curvatures, 0);
  const auto remove = [](const Tensor& rest, const auto& row) {
    const auto& [past, weight] = row;
    const Tensor share = weight * inner(past.steps, rest);
    return std::pair(rest - share * past.changes, share);
  };
  const auto restore = [](const Tensor& sum, const auto& row) {
    const auto& [past, weight, share] = row;
    return std::pair(sum + (share - weight * inner(past.changes, sum)) * past.steps, share);
  };
  const auto [rest, shares] = tg::scan(remove, -slope, std::tuple(history, weights));
  const Tensor newest = history.changes[0];
  const Tensor scale = tg::select(curvatures[0] > 0, curvatures[0] / inner(newest, newest), 1);
  return tg::scan(restore, scale * rest, std::tuple(history, weights, shares), {.reverse = true})
      .first;
}

struct Point {
  Tensor parameters, energy, slope;
};
TANGRAM_FIELDS(Point, parameters, energy, slope);

Point point_at(const Tensor& parameters) {
  const auto [value, slope] = tg::value_and_grad(energy)(parameters);
  return {parameters, value, slope};
}

History remembered(const History& history, const Point& from, const Point& to) {
  const auto push = [](const Tensor& rows, const Tensor& row) {
    return tg::concatenate({tg::expand_dims(row, 0), rows[tg::Range{0, -1}]});
  };
  return {push(history.steps, to.parameters - from.parameters),
          push(history.changes, to.slope - from.slope)};
}

Point minimized(const Tensor& start) {
  const auto move = tg::jit([](const Tensor& from, const Tensor& direction, const Tensor& length) {
    return point_at(from + length * direction);
  });
  const auto aim = tg::jit(downhill);
  const auto remember = tg::jit(remembered);
  const Tensor blank = tg::zeros({kMemory, start.size()}, start.dtype());
  History history{blank, blank};
  Point point = move(start, start, tg::tensor(0.0));
  for (int step = 0; step < kSteps; ++step) {
    const Tensor direction = aim(history, point.slope);
    Point next = move(point.parameters, direction, tg::tensor(1.0));
    for (int halvings = 1; next.energy.item() > point.energy.item() + kJump; ++halvings)
      next = move(point.parameters, direction, tg::tensor(std::ldexp(1, -halvings)));
    history = remember(history, point, next);
    point = next;
  }
  return point;
}

}  // namespace

int main() try {
  const tg::Shape sizes = site_sizes();
  const Tensor parts =
      tg::random::normal(tg::random::key(1), {2, std::reduce(sizes.begin(), sizes.end())});
  const Point best = minimized(tg::complex(parts[0], parts[1]));

  const Tensor bonds = tg::jit(bond_sizes)(best.parameters);
  std::printf("bonds after truncation:");
  for (int i = 0; i + 1 < kSites; ++i) std::printf(" %.0f", bonds.at({i}));
  const double exact = tg::jit(exact_energy)().item();
  const double error = best.energy.item() - exact;
  std::printf("\nenergy %.9f, exactly %.9f: off by %.1e\n", best.energy.item(), exact, error);
  return std::abs(error) < 1e-6 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
