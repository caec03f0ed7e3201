#include "compiler/driver/prepared/moves.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

namespace tangram::driver {
namespace {

using ir::OpSpec;
using ir::Types;
using enum ir::OpKind;
namespace attr = ir::attr;

// Where the elements of a block lie in an array, counted in elements.
struct View {
  static View of(const ir::Type& whole) { return {0, row_major_strides(whole.sizes())}; }

  int64_t origin;
  Ints strides;
};

// A block that goes from one array to another.
class Block {
 public:
  Block(const Ints& shape, const View& from, const View& to) : from_(from.origin), to_(to.origin) {
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1) continue;
      Axis axis{shape[i], from.strides[i], to.strides[i]};
      if (!axes_.empty() && axes_.back().from == axis.size * axis.from &&
          axes_.back().to == axis.size * axis.to) {
        axis.size *= axes_.back().size;
        axes_.pop_back();
      }
      axes_.push_back(axis);
    }
    if (axes_.empty()) axes_.push_back({1, 0, 0});
  }

  // Calls `visit(from, to)` for each element.
  template <typename Visit>
  void for_each(Visit visit) const {
    walk(axes_, from_, to_, visit);
  }

 private:
  struct Axis {
    int64_t size;
    int64_t from;  // The two strides.
    int64_t to;
  };

  template <typename Visit>
  static void walk(std::span<const Axis> axes, int64_t from, int64_t to, Visit visit) {
    const Axis axis = axes[0];
    if (axes.size() == 1) {
      for (int64_t i = 0; i < axis.size; ++i) visit(from + i * axis.from, to + i * axis.to);
      return;
    }
    for (int64_t i = 0; i < axis.size; ++i)
      walk(axes.subspan(1), from + i * axis.from, to + i * axis.to, visit);
  }

  int64_t from_;
  int64_t to_;
  std::vector<Axis> axes_;
};

// `make` gets the size of an element as a constant, so that a memcpy of it is one instruction.
template <typename Make>
Kernel for_size_of(DType dtype, Make make) {
  switch (size_of(dtype)) {
    case 1: return make(std::integral_constant<int64_t, 1>());
    case 2: return make(std::integral_constant<int64_t, 2>());
    case 4: return make(std::integral_constant<int64_t, 4>());
    case 8: return make(std::integral_constant<int64_t, 8>());
    default: return make(std::integral_constant<int64_t, 16>());
  }
}

struct Part {
  int64_t operand;
  Block block;
};

// A later part overwrites an earlier one.
Kernel assemble(DType dtype, std::vector<Part> parts) {
  return for_size_of(dtype, [&](auto size) {
    return [size, parts = std::move(parts)](const std::byte* const* operands, std::byte* result) {
      for (const Part& part : parts) {
        const std::byte* const input = operands[part.operand];
        part.block.for_each([=](int64_t from, int64_t to) {
          std::memcpy(result + to * size, input + from * size, size);
        });
      }
    };
  });
}

// What an op with one operand shows of it. Of a gather, that is with every start at 0.
View view_by(const OpSpec& spec, const ir::Type& input) {
  const Ints sizes = input.sizes();
  const Ints shape = spec.result.sizes();
  const Ints strides = row_major_strides(sizes);
  View view{0, Ints(shape.size(), 0)};
  switch (spec.kind) {
    case Transpose: view.strides = ir::pick(strides, spec.get(attr::permutation)); break;
    case BroadcastInDim:
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis] != 1) view.strides[spec.get(attr::axes)[axis]] = strides[axis];
      }
      break;
    case Reverse:
      view.strides = strides;
      for (int64_t axis : spec.get(attr::axes)) {
        view.origin += (sizes[axis] - 1) * strides[axis];
        view.strides[axis] = -strides[axis];
      }
      break;
    case Slice:
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        view.origin += spec.get(attr::start)[axis] * strides[axis];
        // A step that is never taken may be large enough to overflow.
        if (shape[axis] > 1) view.strides[axis] = spec.get(attr::stride)[axis] * strides[axis];
      }
      break;
    default:
      for (const auto& [axis, follows, step] : ir::Indexing::of(spec).walks) {
        if (shape[follows] > 1) view.strides[follows] += step * strides[axis];
      }
  }
  return view;
}

Block block_by(const OpSpec& spec, const ir::Type& input) {
  return {spec.result.sizes(), view_by(spec, input), View::of(spec.result)};
}

Kernel concatenate(const OpSpec& spec, const Types& operands) {
  const int64_t axis = spec.get(attr::axis);
  std::vector<Part> parts;
  View rest = View::of(spec.result);
  for (const ir::Type& operand : operands) {
    parts.push_back({std::ssize(parts), {operand.sizes(), View::of(operand), rest}});
    rest.origin += operand.shape[axis].size() * rest.strides[axis];
  }
  return assemble(spec.result.dtype, std::move(parts));
}

Kernel pad(const OpSpec& spec, const ir::Type& input) {
  const Block everywhere(spec.result.sizes(), {0, Ints(input.rank(), 0)}, View::of(spec.result));
  Ints kept;
  View from = View::of(input);
  View to = View::of(spec.result);
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    const auto placement = ir::PadPlacement::of(spec, axis, input.shape[axis].size());
    kept.push_back(placement.count);
    from.origin += placement.first * from.strides[axis];
    to.origin += placement.start * to.strides[axis];
    if (placement.count > 1) to.strides[axis] *= placement.step;
  }
  return assemble(input.dtype, {{1, everywhere}, {0, {kept, from, to}}});
}

// An axis of a gather's input whose start an operand gives.
struct IndexedAxis {
  int64_t operand;
  bool is_i64;
  int64_t last_start;
  int64_t stride;

  int64_t start_at(const std::byte* const* operands, int64_t position) const {
    return is_i64 ? reinterpret_cast<const int64_t*>(operands[operand])[position]
                  : reinterpret_cast<const int32_t*>(operands[operand])[position];
  }
};

Kernel gather(const OpSpec& spec, const Types& types) {
  const auto indexing = ir::Indexing::of(spec);
  const Ints sizes = types[0].sizes();
  std::vector<IndexedAxis> axes;
  for (int64_t axis : indexing.indexed) {
    const int64_t operand = std::ssize(axes) + 1;
    axes.push_back({operand, types[operand].dtype == DType::i64,
                    sizes[axis] - 1 - indexing.reach(axis, spec.result.sizes()),
                    row_major_strides(sizes)[axis]});
  }
  return for_size_of(spec.result.dtype, [&](auto size) {
    return [size, axes, clamps = indexing.clamps, block = block_by(spec, types[0])](
               const std::byte* const* operands, std::byte* result) {
      block.for_each([&](int64_t from, int64_t to) {
        bool is_dropped = false;
        for (const IndexedAxis& axis : axes) {
          const int64_t given = axis.start_at(operands, to);
          const int64_t start = std::clamp<int64_t>(given, 0, axis.last_start);
          is_dropped |= !clamps && start != given;
          from += start * axis.stride;
        }
        if (is_dropped) {
          std::memset(result + to * size, 0, size);
        } else {
          std::memcpy(result + to * size, operands[0] + from * size, size);
        }
      });
    };
  });
}

Kernel select(const ir::Type& type) {
  return for_size_of(type.dtype, [&](auto size) {
    return
        [size, count = type.element_count()](const std::byte* const* operands, std::byte* result) {
          for (int64_t i = 0; i < count; ++i) {
            const std::byte* const chosen = operands[operands[0][i] != std::byte{0} ? 1 : 2];
            std::memcpy(result + i * size, chosen + i * size, size);
          }
        };
  });
}

}  // namespace

Kernel moving_kernel(const OpSpec& spec, const Types& operands) {
  switch (spec.kind) {
    case Transpose:
    case BroadcastInDim:
    case Reverse:
    case Slice: return assemble(spec.result.dtype, {{0, block_by(spec, operands[0])}});
    case Concatenate: return concatenate(spec, operands);
    case Pad: return pad(spec, operands[0]);
    case Gather: return gather(spec, operands);
    case Select: return select(spec.result);
    default: return nullptr;
  }
}

Kernel copying_kernel(int64_t bytes) {
  return [bytes](const std::byte* const* operands, std::byte* result) {
    std::memcpy(result, operands[0], bytes);
  };
}

}  // namespace tangram::driver
