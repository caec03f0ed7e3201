// Functions that the ranks of an MPI job compute together, with derivatives. Without a launcher
// such as mpirun, a program is one rank. See docs/distributed.md.
//
// A collective takes a tensor or any structure of tensors. Every rank has to call the same ones, in
// the same order and on the same types.

#ifndef TANGRAM_DISTRIBUTED_H_
#define TANGRAM_DISTRIBUTED_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tangram/fields.h"

namespace tangram::distributed {

enum class Reduction : std::uint8_t { sum, mean, max, min };

struct Halo {
  std::int64_t axis = 0;
  std::int64_t width = 1;
  // Otherwise the first and the last rank get zeros.
  bool periodic = false;
  // The extents of the grid that the ranks form, in row-major order, with one for each of the
  // tensor's first axes. Without it, they all lie along `axis`.
  std::vector<std::int64_t> grid = {};
};

// The axis along which a tensor is split between the ranks, or `whole`.
using Split = std::optional<std::int64_t>;
inline constexpr Split whole = std::nullopt;

struct ShardMapOptions {
  std::vector<Split> in_axes = {};  // One for each argument. By default, all are 0.
  Split out_axis = 0;
};

}  // namespace tangram::distributed

namespace tangram::detail {

void use_communicator(std::uintptr_t handle, Site site);
Tensor declare_spread(const Operand& x, bool is_replicated);
Tensor all_reduce(const Operand& x, distributed::Reduction how);
Tensor broadcast_from(const Operand& x, int root);
Tensor all_gather(const Operand& x, std::int64_t axis);
Tensor reduce_scatter(const Operand& x, std::int64_t axis);
Tensor all_to_all(const Operand& x, std::int64_t split_axis, std::int64_t join_axis);
Tensor with_halo(const Operand& x, const distributed::Halo& halo);
Tensor shard(const Operand& x, std::int64_t axis);
distributed::Split split_of(const distributed::ShardMapOptions& options, std::size_t argument,
                            std::size_t count, Site site);

template <typename T, typename F, typename... Parameters>
T on_each(const T& value, Site site, F f, const Parameters&... parameters) {
  static_assert(!std::is_arithmetic_v<T>,
                "only tensors cross between ranks: pass tangram::tensor(x)");
  return map_fields_at(
      site, [&](const Tensor& x) { return f(Operand(x, site), parameters...); }, value);
}

}  // namespace tangram::detail

namespace tangram::distributed {

// ---- The ranks

int rank(Site site = Site::current());
int size(Site site = Site::current());
// The rank as an i32 scalar, which a saved graph or a library asks for when it runs.
Tensor this_rank(Site site = Site::current());

// From now on, the ranks are those of an MPI_Comm of the program's own, which has to stay valid.
template <typename Communicator>
void use_communicator(Communicator communicator, Site site = Site::current()) {
  if constexpr (std::is_pointer_v<Communicator>) {
    detail::use_communicator(reinterpret_cast<std::uintptr_t>(communicator), site);
  } else {
    detail::use_communicator(static_cast<std::uintptr_t>(communicator), site);
  }
}

// ---- What a traced function says of its arguments. Neither sends anything.

// It is the same on all ranks, and so is its gradient: the sum of all that they make of it.
template <typename T>
T replicated(const T& x, Site site = Site::current()) {
  return detail::on_each(x, site, detail::declare_spread, true);
}

// Each rank has its own, and gets the gradient for that.
template <typename T>
T local(const T& x, Site site = Site::current()) {
  return detail::on_each(x, site, detail::declare_spread, false);
}

// ---- Collectives

template <typename T>
T all_reduce(const T& x, Reduction how = Reduction::sum, Site site = Site::current()) {
  return detail::on_each(x, site, detail::all_reduce, how);
}

template <typename T>
T broadcast(const T& x, int root = 0, Site site = Site::current()) {
  return detail::on_each(x, site, detail::broadcast_from, root);
}

// The ranks' tensors, concatenated along `axis`. Scalars give a vector.
template <typename T>
T all_gather(const T& x, std::int64_t axis = 0, Site site = Site::current()) {
  return detail::on_each(x, site, detail::all_gather, axis);
}

// This rank's part, along `axis`, of the sum over the ranks.
template <typename T>
T reduce_scatter(const T& x, std::int64_t axis = 0, Site site = Site::current()) {
  return detail::on_each(x, site, detail::reduce_scatter, axis);
}

// Sends each rank its part along `split_axis`, and concatenates what arrives along `join_axis`.
template <typename T>
T all_to_all(const T& x, std::int64_t split_axis, std::int64_t join_axis,
             Site site = Site::current()) {
  return detail::on_each(x, site, detail::all_to_all, split_axis, join_axis);
}

// `x`, between the last rows of the rank before and the first rows of the rank after.
template <typename T>
T with_halo(const T& x, const Halo& halo = {}, Site site = Site::current()) {
  return detail::on_each(x, site, detail::with_halo, halo);
}

// ---- Tensors that every rank has whole

// This rank's part along `axis`. It sends nothing.
template <typename T>
T shard(const T& x, std::int64_t axis = 0, Site site = Site::current()) {
  return detail::on_each(x, site, detail::shard, axis);
}

// A function of whole tensors. Each rank calls `f` on its shards, and the results are gathered.
template <typename F>
auto shard_map(F f, ShardMapOptions options = {}, Site site = Site::current()) {
  return [f = std::move(f), options = std::move(options),
          site]<typename... Args>(const Args&... args) {
    std::size_t next = 0;
    const auto own_part = [&]<typename T>(const T& x) {
      const Split axis = detail::split_of(options, next++, sizeof...(Args), site);
      if constexpr (std::is_arithmetic_v<T>) {
        return x;
      } else {
        return axis ? shard(x, *axis, site) : replicated(x, site);
      }
    };
    const auto parts = std::apply(f, std::tuple<Args...>{own_part(args)...});
    return options.out_axis ? all_gather(parts, *options.out_axis, site) : replicated(parts, site);
  };
}

}  // namespace tangram::distributed

#endif  // TANGRAM_DISTRIBUTED_H_
