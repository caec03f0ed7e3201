#include "tangram/distributed.h"

#include <fmt/ranges.h>

#include "compiler/composites/indexing.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/control.h"
#include "compiler/ir/ranks.h"
#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/tracer.h"
#include "runtime/float_format.h"
#include "runtime/mpi/world.h"

namespace tangram {
namespace {

using detail::Built;
using distributed::Reduction;
using ir::Value;
using ir::Values;

runtime::mpi::World world(Site site) {
  runtime::mpi::World found;
  if (const char* failure = find_world(found))
    detail::fail(error(ErrorKind::custom_call, "{}", failure), site);
  return found;
}

// Each `build` here captures, so that no repeat of it is remembered for another number of ranks.
Tensor collective(std::string_view name, const Operand& x, absl::FunctionRef<Built(Value)> build) {
  return detail::Call(name, {x}).typed().unary([&](Value own) -> Built {
    if (own.type().is_bounded())
      return error("cannot send a tensor that has a bounded extent\nhelp: pad_to_match it");
    return build(own);
  });
}

// With a new first axis, and a row for each rank.
Built split(Value x, int64_t given_axis, int64_t ranks) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, detail::resolve_axis(given_axis, x.rank()));
  TG_ASSIGN_OR_RETURN(const int64_t size, detail::static_size(x.type(), axis));
  if (size % ranks != 0) {
    return error("cannot split axis {}, of size {}, evenly between {} ranks\nhelp: pad it", axis,
                 size, ranks);
  }
  ir::Shape shape = x.shape();
  shape[axis] = size / ranks;
  shape.insert(shape.begin() + axis, ranks);
  TG_RETURN_IF_ERROR(detail::require_possible({x.dtype(), shape}));
  return transpose(reshape(x, shape), ir::with_first(axis, x.rank() + 1));
}

// The reverse. `axis` is one of a row's.
Built joined(Value rows, int64_t given_axis) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, detail::resolve_axis(given_axis, rows.rank() - 1));
  TG_ASSIGN_OR_RETURN(const int64_t size, detail::static_size(rows.type(), axis + 1));
  ir::Shape shape = all_after(rows.shape(), 1);
  shape[axis] = size * rows.shape()[0].size();
  return reshape(transpose(rows, ir::inverse_permutation(ir::with_first(axis, rows.rank()))),
                 shape);
}

Built send(const ir::OpSpec& call, Value x) {
  TG_ASSIGN_OR_RETURN(const Values results, ir::Builder::current().create_call(call, {x}));
  return results[0];
}

// Ranks that tie share the derivative evenly, as the elements of a tensor do.
Built largest(Value x) {
  if (!is_float(x.dtype())) return all_max(x);
  const auto rule = [](const Values& own) {
    const Value is_largest = equal(own[0], own[1]) | is_nan(own[0]);
    const Value ties = all_sum(convert(is_largest, own[0].dtype()));
    return Values{all_sum(select(is_largest, own[2], 0)) / ties};
  };
  TG_ASSIGN_OR_RETURN(const Values results,
                      with_rule(
                          ir::OpKind::CustomJvp, {x},
                          [](const Values& own) { return Values{all_max(own[0])}; }, rule));
  return results[0];
}

Built reduced(Value x, Reduction how) {
  if (how == Reduction::sum)
    return all_sum(x.dtype() == DType::boolean ? convert(x, DType::i64) : x);
  if (how == Reduction::mean) {
    TG_RETURN_IF_ERROR(detail::require_inexact(x.dtype()));
    return convert(per_rank(all_sum(convert(x, accumulator_of(x.dtype())))), x.dtype());
  }
  if (is_complex(x.dtype())) return error("cannot order complex numbers");
  if (how == Reduction::max) return largest(x);
  const auto reversed = [](Value y) { return is_float(y.dtype()) ? -y : logical_not(y); };
  TG_ASSIGN_OR_RETURN(const Value opposite, largest(reversed(x)));
  return reversed(opposite);
}

absl::StatusOr<ir::OpSpec> exchange_for(const distributed::Halo& halo, int64_t axis) {
  const Ints& grid = halo.grid;
  int64_t stride = 1;
  int64_t ranks = 1;
  for (int64_t i = 0; i < std::ssize(grid); ++i) {
    if (grid[i] < 1 || grid[i] > INT32_MAX / ranks)
      return error("cannot take {} as a grid of ranks", grid);
    ranks *= grid[i];
    stride *= i > axis ? grid[i] : 1;
  }
  if (!grid.empty() && axis >= std::ssize(grid))
    return error("has a grid of ranks, {}, without an extent for axis {}", grid, axis);
  return ir::call_spec(ir::kExchange, {{ir::attr::rank_stride, stride},
                                       {ir::attr::rank_extent, grid.empty() ? 0 : grid[axis]},
                                       {ir::attr::wraps, int64_t{halo.periodic}}});
}

Built between_halos(Value x, const distributed::Halo& halo) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, detail::resolve_axis(halo.axis, x.rank()));
  TG_ASSIGN_OR_RETURN(const int64_t size, detail::static_size(x.type(), axis));
  if (halo.width < 0 || halo.width > size)
    return error("needs a width from 0 to {}, the size of axis {}, not {}", size, axis, halo.width);
  TG_ASSIGN_OR_RETURN(const ir::OpSpec call, exchange_for(halo, axis));
  const Value first = slice_axis(x, axis, 0, halo.width);
  const Value last = slice_axis(x, axis, size - halo.width, size);
  const ir::Shape row = concat(ir::Shape{1}, first.shape());
  TG_RETURN_IF_ERROR(detail::require_possible({x.dtype(), row}));
  const Value edges = ir::concatenate({reshape(first, row), reshape(last, row)}, 0);
  TG_ASSIGN_OR_RETURN(const Value halos, send(call, edges));
  const auto side = [&](int64_t i) {
    return reshape(slice_axis(halos, 0, i, i + 1), first.shape());
  };
  return ir::concatenate({side(0), x, side(1)}, axis);
}

}  // namespace

int distributed::rank(Site site) { return world(site).rank; }
int distributed::size(Site site) { return world(site).size; }

Tensor distributed::this_rank(Site site) {
  return detail::record({}, site, [](const Values&) { return Values{ir::this_rank()}; })[0];
}

namespace detail {

void use_communicator(uintptr_t handle, Site site) {
  if (const char* failure = runtime::mpi::tangram_use_communicator(handle))
    fail(error(ErrorKind::custom_call, "use_communicator failed: {}", failure), site);
}

Tensor declare_spread(const Operand& x, bool is_replicated) {
  const auto& tensor = std::get<Tensor>(x.value);
  if (!is_tracing()) return tensor;
  const Tensor declared = record({tensor}, x.site, [&](const Values& own) {
    return Values{on_ranks(own[0], is_replicated ? ir::Spread::kReplicated : ir::Spread::kLocal)};
  })[0];
  return tensor.state(x.site).is_weak ? weakened(declared, x.site) : declared;
}

Tensor all_reduce(const Operand& x, Reduction how) {
  return collective("all_reduce", x, [&](Value own) { return reduced(own, how); });
}

Tensor broadcast_from(const Operand& x, int root) {
  return collective("broadcast", x, [&](Value own) {
    return send(ir::call_spec(ir::kBroadcast, {{ir::attr::root, root}}), own);
  });
}

Tensor all_gather(const Operand& x, int64_t axis) {
  const ir::OpSpec call =
      ir::call_spec(ir::kAllGather, {{ir::attr::rank_count, world(x.site).size}});
  return collective("all_gather", x, [&](Value own) -> Built {
    TG_ASSIGN_OR_RETURN(const Value rows, send(call, own.rank() == 0 ? reshape(own, {1}) : own));
    return joined(rows, axis);
  });
}

Tensor reduce_scatter(const Operand& x, int64_t axis) {
  const int64_t ranks = world(x.site).size;
  return collective("reduce_scatter", x, [&](Value own) -> Built {
    if (own.dtype() == DType::boolean) own = convert(own, DType::i64);
    TG_ASSIGN_OR_RETURN(const Value rows, split(own, axis, ranks));
    return summed_across_ranks(ir::call_spec(ir::kReduceScatter), rows);
  });
}

Tensor all_to_all(const Operand& x, int64_t split_axis, int64_t join_axis) {
  const int64_t ranks = world(x.site).size;
  return collective("all_to_all", x, [&](Value own) -> Built {
    TG_ASSIGN_OR_RETURN(const Value rows, split(own, split_axis, ranks));
    return joined(across_ranks(ir::call_spec(ir::kAllToAll), rows), join_axis);
  });
}

Tensor with_halo(const Operand& x, const distributed::Halo& halo) {
  return collective("with_halo", x, [&](Value own) { return between_halos(own, halo); });
}

Tensor shard(const Operand& x, int64_t axis) {
  const int64_t ranks = world(x.site).size;
  return collective("shard", x, [&](Value own) -> Built {
    TG_ASSIGN_OR_RETURN(const Value rows,
                        split(on_ranks(own, ir::Spread::kReplicated), axis, ranks));
    const Value rank = ir::this_rank();
    Values starts(rows.rank(), zeros_like(rank));
    starts[0] = require(rank, equal(ir::rank_count(), static_cast<double>(ranks)),
                        fmt::format("shard was traced for {} ranks, and runs on", ranks),
                        convert(ir::rank_count(), DType::i64));
    const ir::Shape shape = all_after(rows.shape(), 1);
    TG_ASSIGN_OR_RETURN(const Value row, dynamic_slice(rows, starts, concat(ir::Shape{1}, shape)));
    return reshape(row, shape);
  });
}

distributed::Split split_of(const distributed::ShardMapOptions& options, size_t argument,
                            size_t count, Site site) {
  if (options.in_axes.empty()) return 0;
  if (options.in_axes.size() != count) {
    fail(error("shard_map has {} in_axes, but the call has {} arguments", options.in_axes.size(),
               count),
         site);
  }
  return options.in_axes[argument];
}

}  // namespace detail

}  // namespace tangram
