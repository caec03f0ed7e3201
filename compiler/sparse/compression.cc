#include "compiler/sparse/compression.h"

#include <algorithm>

#include "compiler/ad/batching/batch.h"
#include "compiler/ad/transpose.h"
#include "compiler/sparse/colouring.h"
#include "compiler/sparse/pattern.h"

namespace tangram::sparse {
namespace {

using ir::Value;
using ir::Values;

// The elements of all passes over one tensor. Their positions then fit an i32.
constexpr int64_t kMostCompressed = 16 * kMostElements;

// Numbers the columns that the operands have. Two that are known only as the program runs may turn
// out to be one, which does no harm, since their entries add up.
class LocalColumns {
 public:
  explicit LocalColumns(const Operands& operands) {
    for (const Operand& operand : operands) {
      for (const Piece& piece : operand.pieces) {
        if (std::ranges::count(bases_, piece.columns.base) == 0)
          bases_.push_back(piece.columns.base);
        const int64_t base = number_of(piece.columns.base);
        for (int64_t at : piece.columns.at.list()) names_.emplace_back(base, at);
      }
    }
    std::ranges::sort(names_);
    names_.erase(std::ranges::unique(names_).begin(), names_.end());
  }

  int64_t count() const { return std::ssize(names_); }

  Positions of(const Places& columns) const {
    const int64_t base = number_of(columns.base);
    return Positions(ir::map(columns.at.list(), [&](int64_t at) -> int64_t {
      return std::ranges::lower_bound(names_, std::pair(base, at)) - names_.begin();
    }));
  }

  // `piece` has local columns.
  Pieces restored(const Piece& piece) const {
    Pieces all;
    for (int64_t base = 0; base < std::ssize(bases_); ++base) {
      const auto has_base = [&](int64_t entry) {
        return names_[piece.columns.at[entry]].first == base;
      };
      for (Piece& own : entries_where(piece, has_base)) {
        const auto name_of = [&](int64_t local) { return names_[local].second; };
        own.columns = {Positions(ir::map(own.columns.at.list(), name_of)), bases_[base]};
        all.push_back(std::move(own));
      }
    }
    return all;
  }

 private:
  int64_t number_of(Value base) const { return std::ranges::find(bases_, base) - bases_.begin(); }

  Values bases_;
  std::vector<std::pair<int64_t, int64_t>> names_;  // The number of a base, and a position.
};

// A function that is linear in a vector with an element for each local column.
struct LocalFunction {
  ir::Graph graph;
  Values captured;  // Its other arguments.
};

DType widest_real_of(const Operands& operands, const ir::Types& types) {
  for (size_t i = 0; i < types.size(); ++i) {
    if (!operands[i].pieces.empty() && real_of(types[i].dtype) == DType::f64) return DType::f64;
  }
  return DType::f32;
}

absl::StatusOr<LocalFunction> local_function(const Operands& operands, const ir::Types& types,
                                             const LocalColumns& columns,
                                             absl::FunctionRef<Values(const Values&)> build) {
  const ir::Builder& outer = ir::Builder::current();
  LocalFunction local{ir::Graph::beside(outer.function()), {}};
  ir::Builder builder(local.graph.add_function("local", outer.location()));
  const ir::Builder::Scope scope(builder);
  const Value seed = builder.add_argument({widest_real_of(operands, types), {columns.count()}}, "",
                                          /*linear=*/true);
  const auto capture = [&](Value x) {
    if (const std::optional<Array> splat = splat_of(x)) return ir::full(x.shape(), *splat);
    local.captured.push_back(x);
    return builder.add_argument(x.type());
  };
  Values tensors;
  for (size_t i = 0; i < operands.size(); ++i) {
    Value total = operands[i].coefficient ? capture(operands[i].coefficient) : Value();
    for (const Piece& piece : operands[i].pieces) {
      const Value terms =
          capture(piece.values) * convert(take(seed, columns.of(piece.columns)), types[i].dtype);
      const Value own =
          reshape(spread(terms, piece.rows.at, types[i].element_count()), types[i].shape);
      total = total ? total + own : own;
    }
    tensors.push_back(total ? total : ir::full(types[i], 0));
  }
  TG_RETURN_IF_ERROR(builder.finish_unnamed(map(build(tensors), flattened)));
  builder.function().erase_unused_ops();
  return local;
}

// Its rows are the elements of all results.
absl::StatusOr<Pattern> pattern_of(const LocalFunction& local, int64_t columns,
                                   Constants& constants, Affords affords) {
  const ir::Function function = local.graph.entry();
  Facts arguments = {fact_of(ir::map(ir::all_axes(columns), IndexSets::only))};
  for (Value x : local.captured) arguments.push_back({constants.of(x)});
  PatternFinder finder(columns);
  TG_ASSIGN_OR_RETURN(const Facts results, finder.run(function, std::move(arguments)));
  Pattern pattern{columns};
  const ir::Types types = types_of(values_of(function.results()));
  int64_t most_of_a_pass = columns + 1;
  for (const ir::Type& type : types) most_of_a_pass += type.element_count();
  for (size_t i = 0; i < results.size(); ++i) {
    const Sets sets =
        results[i].sets ? *results[i].sets : Sets(types[i].element_count(), IndexSets::kEmpty);
    for (IndexSets::Set set : sets) {
      pattern.columns = ir::concat(std::move(pattern.columns), finder.pool().members(set));
      pattern.starts.push_back(std::ssize(pattern.columns));
      const int64_t entries = pattern.starts.back();
      if (entries > kMostElements || finder.pool().is_full() ||
          !affords(entries, entries / most_of_a_pass))
        return too_dense();
    }
  }
  return pattern;
}

// The adjoint of the results that have a row with a colour, and `seeded` for their rows. The other
// rows are discarded, so that a NaN among their slopes reaches none of these.
absl::StatusOr<ir::Function> adjoint_for(const Colours& rows, LocalFunction& local,
                                         Colours& seeded) {
  const ir::Function linear = local.graph.entry();
  const ir::Function part = local.graph.add_function("part", linear.location());
  ir::Builder builder(part);
  const ir::Builder::Scope scope(builder);
  seeded = {{}, rows.count};
  Values kept;
  auto next = rows.of.begin();
  for (Value result : builder.inline_call(linear, builder.add_arguments(linear.arguments()))) {
    const Ints own(next, next + result.type().element_count());
    next += std::ssize(own);
    const int64_t left_out = std::ranges::count(own, Colours::kNone);
    if (left_out == std::ssize(own)) continue;
    seeded.of = concat(std::move(seeded.of), own);
    kept.push_back(
        left_out == 0 ? result : select(not_equal(index_constant(own), Colours::kNone), result, 0));
  }
  TG_RETURN_IF_ERROR(builder.finish_unnamed(kept));
  part.erase_unused_ops();
  return ad::transpose(part, local.graph, "adjoint");
}

// The function's results for each colour. Its linear arguments share `colours.of` out among them.
absl::StatusOr<Values> passes_of(ir::Function linear, const Values& captured,
                                 const Colours& colours) {
  if (colours.count == 0) return Values();
  const ir::Types types = types_of(values_of(linear.arguments()));
  Values seeds;
  auto next = colours.of.begin();
  for (const ir::Type& type : first_of(types, types.size() - captured.size())) {
    const ir::Type each{DType::i32, {colours.count, type.shape[0]}};
    const Value own = index_constant({next, next + type.element_count()});
    seeds.push_back(
        convert(equal(broadcast_in_dim(own, each.shape, {1}), iota(each, 0)), type.dtype));
    next += type.element_count();
  }
  TG_ASSIGN_OR_RETURN(const ir::Graph batched,
                      ad::batch(linear, ir::all_axes(std::ssize(seeds)), colours.count));
  return ir::Builder::current().inline_call(batched.entry(), concat(seeds, captured));
}

// The entries of the result whose rows start at `first`, from the passes of one direction.
Pieces read_from(Value passes, bool is_reverse, const Pattern& pattern, const Bicolouring& colours,
                 int64_t first, const ir::Type& result) {
  Ints rows;
  Ints columns;
  Ints positions;
  for (int64_t row = 0; row < result.element_count(); ++row) {
    const int64_t own_colour = colours.rows.of[first + row];
    if ((own_colour != Colours::kNone) != is_reverse) continue;
    for (int64_t column : pattern.row(first + row)) {
      rows.push_back(row);
      columns.push_back(column);
      positions.push_back(is_reverse ? own_colour * pattern.column_count + column
                                     : colours.columns.of[column] * result.element_count() + row);
    }
  }
  if (rows.empty()) return {};
  return {{{Positions(std::move(rows))},
           {Positions(std::move(columns))},
           convert(take(passes, Positions(std::move(positions))), result.dtype)}};
}

}  // namespace

absl::StatusOr<std::vector<Pieces>> by_colouring(const Operands& operands, const ir::Types& types,
                                                 Constants& constants, Affords affords,
                                                 absl::FunctionRef<Values(const Values&)> build) {
  const LocalColumns columns(operands);
  TG_ASSIGN_OR_RETURN(LocalFunction local, local_function(operands, types, columns, build));
  const ir::Function linear = local.graph.entry();
  const ir::Types results = types_of(values_of(linear.results()));
  TG_ASSIGN_OR_RETURN(const Pattern pattern,
                      pattern_of(local, columns.count(), constants, affords));

  // A complex row would need two reverse passes, and a custom rule may have none.
  Bicolouring colours =
      colour(pattern, std::ranges::none_of(results, is_complex, &ir::Type::dtype));
  absl::StatusOr<ir::Function> adjoint = linear;
  Colours seeded;
  if (colours.rows.count > 0) adjoint = adjoint_for(colours.rows, local, seeded);
  if (!adjoint.ok()) {
    colours = colour(pattern, /*allows_reverse=*/false);
    seeded = {};
  }
  const int64_t passes = colours.columns.count + colours.rows.count;
  if (passes * (pattern.row_count() + columns.count()) > kMostCompressed ||
      !affords(pattern.starts.back(), passes))
    return too_dense();
  TG_ASSIGN_OR_RETURN(const Values forward, passes_of(linear, local.captured, colours.columns));
  TG_ASSIGN_OR_RETURN(const Values reverse,
                      passes_of(adjoint.value_or(linear), local.captured, seeded));

  std::vector<Pieces> all;
  int64_t first = 0;
  for (const ir::Type& result : results) {
    Pieces found;
    if (!forward.empty())
      found = read_from(forward[all.size()], false, pattern, colours, first, result);
    if (!reverse.empty())
      found = concat(found, read_from(reverse[0], true, pattern, colours, first, result));
    Pieces& own = all.emplace_back();
    for (const Piece& piece : found) own = concat(own, columns.restored(piece));
    first += result.element_count();
  }
  return all;
}

}  // namespace tangram::sparse
