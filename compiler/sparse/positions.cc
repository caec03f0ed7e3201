#include "compiler/sparse/positions.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <optional>
#include <ranges>

namespace tangram::sparse {
namespace {

using ir::Value;

// The positions offset + Σ strides[axis] · index[axis], in row-major order.
struct Lattice {
  Ints extents;
  Ints strides;
  int64_t offset;

  bool gives(const Ints& list) const {
    if (product(extents) != std::ssize(list)) return false;
    Ints index(extents.size(), 0);
    int64_t expected = offset;
    for (int64_t position : list) {
      if (position != expected) return false;
      for (int64_t axis = std::ssize(extents) - 1; axis >= 0; --axis) {
        expected += strides[axis];
        if (++index[axis] < extents[axis]) break;
        expected -= strides[axis] * std::exchange(index[axis], 0);
      }
    }
    return true;
  }
};

std::optional<Lattice> as_lattice(const Ints& list) {
  constexpr size_t kMostAxes = 4;
  Lattice lattice{{}, {}, list[0]};
  for (int64_t inner = 1; inner < std::ssize(list); inner *= lattice.extents[0]) {
    const int64_t stride = list[inner] - list[0];
    if (stride < 0 || lattice.extents.size() == kMostAxes) return std::nullopt;
    int64_t extent = 2;
    while (extent * inner < std::ssize(list) && list[extent * inner] == list[0] + extent * stride)
      ++extent;
    lattice.extents.insert(lattice.extents.begin(), extent);
    lattice.strides.insert(lattice.strides.begin(), stride);
  }
  return lattice.gives(list) ? std::optional(lattice) : std::nullopt;
}

// Null unless the positions are a box on the axes of `x`, which then need not be joined in memory.
Value box_of(Value x, const Ints& list) {
  const Ints sizes = x.type().sizes();
  Lattice box{{}, row_major_strides(sizes), list.front()};
  Ints start;
  Ints limit;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    start.push_back(list.front() / box.strides[axis] % sizes[axis]);
    limit.push_back(list.back() / box.strides[axis] % sizes[axis] + 1);
    box.extents.push_back(std::max<int64_t>(limit[axis] - start[axis], 0));
  }
  return box.gives(list) ? slice(x, start, limit, Ints(sizes.size(), 1)) : Value();
}

Value view_of(Value x, const Lattice& lattice, int64_t last) {
  const Value part = slice_axis(flattened(x), 0, lattice.offset, last + 1);
  if (lattice.extents.size() == 1 && lattice.strides[0] > 0)
    return slice(part, {0}, {ir::kToEnd}, lattice.strides);
  ir::Indexing indexing;
  for (int64_t axis = 0; axis < std::ssize(lattice.strides); ++axis) {
    if (lattice.strides[axis] > 0) indexing.walks.push_back({0, axis, lattice.strides[axis]});
  }
  return gather(part, {}, indexing, ir::shape_of(lattice.extents));
}

}  // namespace

Positions::Positions(Ints list)
    : list_(std::make_shared<const Ints>(std::move(list))),
      hash_(absl::HashOf(*list_)),
      counts_up_(std::ranges::equal(*list_, std::views::iota(int64_t{0}, size()))) {}

Value flattened(Value x) { return reshape(x, {x.type().element_count()}); }

Value index_constant(const Ints& list) {
  const std::vector<int32_t> narrow(list.begin(), list.end());
  return ir::constant(Array::copy_of(DType::i32, {std::ssize(list)}, narrow.data()));
}

Value take(Value x, const Positions& positions) {
  if (positions.size() == 0) return ir::full({x.dtype(), {0}}, 0);
  if (const std::optional<Array> splat = splat_of(x)) return ir::full({positions.size()}, *splat);
  if (positions.is_all_of(x.type().element_count())) return flattened(x);
  const Ints& list = positions.list();
  if (const Value box = box_of(x, list)) return flattened(box);
  if (const std::optional<Lattice> lattice = as_lattice(list))
    return flattened(view_of(x, *lattice, list.back()));
  return look_up(x, index_constant(list));
}

Value look_up(Value x, Value positions) {
  if (const std::optional<Array> splat = splat_of(x)) return ir::full(positions.shape(), *splat);
  return gather(flattened(x), {positions}, {.indexed = {0}}, positions.shape());
}

Value look_up(const Ints& table, Value positions) {
  const bool only_shifts =
      std::ranges::equal(table, std::views::iota(table[0], table[0] + std::ssize(table)));
  if (!only_shifts) return look_up(index_constant(table), positions);
  return table[0] == 0 ? positions : positions + static_cast<double>(table[0]);
}

Value spread(Value values, const Positions& positions, int64_t count) {
  if (positions.is_all_of(count)) return values;
  return scatter(ir::OpKind::ScatterAdd, ir::full({values.dtype(), {count}}, 0), values,
                 {index_constant(positions.list())}, {.indexed = {0}});
}

}  // namespace tangram::sparse
