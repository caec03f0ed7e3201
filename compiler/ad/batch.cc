#include "compiler/ad/batch.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "compiler/ir/status.h"
#include "compiler/ir/vocabulary.h"

namespace tangram::ad {
namespace {

using ir::join;
using ir::OpSpec;
using ir::Shape;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// A value of the batched function. If it is mapped, it has the batch as a new first axis.
struct Image {
  Value value;
  bool is_mapped = false;
};

using Images = std::vector<Image>;

// The same axes, after a new first one.
Ints moved_up(Ints axes) {
  for (int64_t& axis : axes) ++axis;
  return axes;
}

Ints after(int64_t first, const Ints& rest) { return join(Ints{first}, rest); }

// Each rule builds an op's mapped result. At least one operand is mapped.
class Batcher {
 public:
  explicit Batcher(ir::Extent size) : size_(std::move(size)) {}

  Shape with_batch(const Shape& shape) const { return join(Shape{size_}, shape); }

  Value mapped(const Image& image) const {
    return image.is_mapped ? image.value
                           : unreduce(image.value, with_batch(image.value.shape()), {0});
  }

  absl::StatusOr<Value> apply(const OpSpec& spec, const Images& operands) const {
    const ir::OpKind kind = spec.kind;
    const Value x = operands[0].value;
    if (ir::is_elementwise(kind) || kind == Argsort)
      return ir::Builder::current().create(spec, all_mapped(operands));
    if (ir::is_reduction(kind)) return reduce(kind, x, moved_up(spec.ints("axes")));
    if (ir::is_cumulative(kind)) return cumulative(kind, x, spec.integer("axis") + 1);
    if (ir::is_scatter(kind)) return scattered(spec, all_mapped(operands));

    const Shape shape = with_batch(spec.result.shape);
    switch (kind) {
      case Transpose: return transpose(x, after(0, moved_up(spec.ints("permutation"))));
      case Reshape: return reshape(x, shape);
      case BroadcastInDim: return broadcast_in_dim(x, shape, after(0, moved_up(spec.ints("axes"))));
      case Reverse: return reverse(x, moved_up(spec.ints("axes")));
      case Slice:
        return slice(x, after(0, spec.ints("start")), after(ir::kToEnd, spec.ints("limit")),
                     after(1, spec.ints("stride")));
      case Pad: return padded(spec, operands[0], operands[1]);
      case Concatenate: return concatenate(all_mapped(operands), spec.integer("axis") + 1);
      case DotGeneral: return multiplied(ir::DotAxes::of(spec), operands[0], operands[1]);
      case Einsum: return contracted(ir::Network::of(spec), operands, shape);
      case Gather:
        return gather(x, all_mapped({operands.begin() + 1, operands.end()}),
                      indexing_for(spec, operands[0].is_mapped), shape);
      default: return error("tg.{} has no batching rule", ir::info(kind).name);
    }
  }

 private:
  Values all_mapped(const Images& images) const {
    Values values;
    for (const Image& image : images) values.push_back(mapped(image));
    return values;
  }

  Value padded(const OpSpec& spec, const Image& input, const Image& fill) const {
    const auto pad_with = [&](Value x, Value scalar) {
      return pad(x, scalar, after(0, spec.ints("low")), after(0, spec.ints("high")),
                 after(0, spec.ints("interior")));
    };
    const Value x = mapped(input);
    if (!fill.is_mapped) return pad_with(x, fill.value);
    const Value is_input =
        pad_with(ir::full(x.type().with(DType::boolean), 1), ir::full({DType::boolean, {}}, 0));
    const Value spread = pad_with(x, ir::full({x.dtype(), {}}, 0));
    return select(is_input, spread, broadcast_in_dim(fill.value, spread.shape(), {0}));
  }

  // The batch of one factor alone is one more of its free axes, so many products become one.
  static Value multiplied(ir::DotAxes axes, const Image& lhs, const Image& rhs) {
    const int64_t shared = std::ssize(axes.lhs_batch);
    const int64_t lhs_free = std::ssize(axes.lhs_free(lhs.value.rank()));
    if (lhs.is_mapped)
      axes = {moved_up(axes.lhs_batch), axes.rhs_batch, moved_up(axes.lhs_contracting),
              axes.rhs_contracting};
    if (rhs.is_mapped)
      axes = {axes.lhs_batch, moved_up(axes.rhs_batch), axes.lhs_contracting,
              moved_up(axes.rhs_contracting)};
    if (lhs.is_mapped && rhs.is_mapped) {
      axes.lhs_batch = after(0, axes.lhs_batch);
      axes.rhs_batch = after(0, axes.rhs_batch);
      return dot_general(lhs.value, rhs.value, axes);
    }
    const Value product = dot_general(lhs.value, rhs.value, axes);
    const int64_t place = lhs.is_mapped ? shared : shared + lhs_free;
    return transpose(product, after(place, ir::other_axes(product.rank(), Ints{place})));
  }

  static Value contracted(ir::Network network, const Images& operands, const Shape& shape) {
    Ints used;
    for (const Ints& term : network.terms) used.insert(used.end(), term.begin(), term.end());
    int64_t label = 0;
    while (ir::contains(used, label)) ++label;

    Values values;
    for (const Image& operand : operands) {
      Ints& term = network.terms[network.term_of(std::ssize(values))];
      if (operand.is_mapped) term = after(label, term);
      values.push_back(operand.value);
    }
    network.terms[network.output] = after(label, network.terms[network.output]);
    return einsum(values, network, shape);
  }

  static ir::Indexing indexing_for(const OpSpec& spec, bool input_is_mapped) {
    ir::Indexing indexing = ir::Indexing::of(spec);
    for (ir::Indexing::Walk& walk : indexing.walks) {
      walk.axis += input_is_mapped;
      ++walk.follows;
    }
    if (input_is_mapped) {
      indexing.indexed = moved_up(indexing.indexed);
      indexing.walks.push_back({0, 0});
    }
    // Members of the batch may read the same places of an input that they share.
    indexing.unique = indexing.unique && input_is_mapped;
    return indexing;
  }

  static Value scattered(const OpSpec& spec, const Values& operands) {
    return scatter(spec.kind, operands[0], operands[1], {operands.begin() + 2, operands.end()},
                   indexing_for(spec, /*input_is_mapped=*/true));
  }

  ir::Extent size_;
};

}  // namespace

absl::StatusOr<ir::Graph> batch(ir::Function function, const Ints& mapped, const ir::Extent& size) {
  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function(function.name(), function.location()));
  const ir::Builder::Scope scope(builder);
  const Batcher batcher(size);
  // Past this check, no rule meets a stand-in for a value that could not be made.
  const auto type_with_batch = [&](Value value) -> absl::StatusOr<ir::Type> {
    ir::Type type{value.dtype(), batcher.with_batch(value.shape())};
    TG_RETURN_IF_ERROR(validate(type));
    return type;
  };

  ir::ValueMap<Image> images;
  for (const ir::Port& port : function.arguments()) {
    const bool is_mapped = ir::contains(mapped, std::ssize(images));
    TG_ASSIGN_OR_RETURN(const ir::Type type,
                        is_mapped ? type_with_batch(port.value) : port.value.type());
    images[port.value] = {builder.add_argument(type, port.name, port.linear), is_mapped};
  }
  for (ir::Op op : function.ops()) {
    const Images operands = lookup(images, op.operands());
    if (std::ranges::none_of(operands, &Image::is_mapped)) {
      Values values(operands.size());
      std::ranges::transform(operands, values.begin(), &Image::value);
      images[op.result()] = {builder.clone(op, values)};
      continue;
    }
    builder.set_location(op.location());
    TG_RETURN_IF_ERROR(at(op.location().place(), type_with_batch(op.result()).status()));
    TG_ASSIGN_OR_RETURN(const Value result,
                        at(op.location().place(), batcher.apply(op.spec(), operands)));
    images[op.result()] = {result, true};
  }

  builder.set_location(function.location());
  std::vector<ir::Port> results = function.results();
  for (ir::Port& result : results) result.value = batcher.mapped(images.at(result.value));
  TG_RETURN_IF_ERROR(builder.finish(results));
  return graph;
}

}  // namespace tangram::ad
