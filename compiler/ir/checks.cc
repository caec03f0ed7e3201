#include "compiler/ir/checks.h"

#include <absl/strings/str_split.h>

#include <cstdio>
#include <utility>

namespace tangram::ir {
namespace {

using enum OpKind;

std::string spell_element(const Array& array, int64_t position) {
  const DType dtype = array.dtype();
  if (dtype == DType::f64) return fmt::to_string(array.real(position));
  if (is_float(dtype)) return fmt::to_string(static_cast<float>(array.real(position)));
  const int64_t integer = array.integer(position);
  if (dtype == DType::boolean) return fmt::to_string(integer != 0);
  return is_unsigned(dtype) ? fmt::to_string(static_cast<uint64_t>(integer))
                            : fmt::to_string(integer);
}

// The part at `position` among the axes before `axis`. A large array shows the ends of each axis.
std::string spell(const Array& array, size_t axis = 0, int64_t position = 0) {
  constexpr int64_t kMostShown = 1000;
  constexpr int64_t kEnd = 3;
  if (axis == array.shape().size()) return spell_element(array, position);
  const int64_t size = array.shape()[axis];
  std::string text = "[";
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) text += ", ";
    if (i == kEnd && size > 2 * kEnd && array.size() > kMostShown) {
      text += "..., ";
      i = size - kEnd;
    }
    text += spell(array, axis + 1, position * size + i);
  }
  return text + "]";
}

}  // namespace

Value checked_each(Value x, Value index, const IndexBounds& bounds) {
  const OpSpec spec{CheckIndex,
                    {{attr::from_end, int64_t{bounds.from_end}}, {attr::message, bounds.message}}};
  return Builder::current().create(spec, Values{x, as_index(index), bounds.size});
}

Value checked_all(Value x, Value indices, const IndexBounds& bounds) {
  Value worst = as_index(indices);
  if (worst.rank() > 0) {
    const Ints axes = all_axes(worst.rank());
    const Value highest = convert(reduce(ReduceMax, worst, axes), DType::i64);
    const Value lowest = convert(reduce(ReduceMin, worst, axes), DType::i64);
    worst = select(less(highest, bounds.size), minimum(lowest, 0), highest);
  }
  return checked_each(x, broadcast_in_dim(worst, x.shape(), {}), bounds);
}

void fail_if(Value fails, std::string message) {
  Builder::current().create({Check, {{attr::message, std::move(message)}}}, Values{fails});
}

Value print(Value after, std::string message, const Values& values) {
  return Builder::current().create({Print, {{attr::message, std::move(message)}}},
                                   concat(Values{after}, values));
}

void write_line(std::string_view message, std::span<const Array> values) {
  std::string line;
  size_t next = 0;
  for (const std::string_view words : absl::StrSplit(message, kPlaceholder)) {
    line += words;
    line += next < values.size() ? spell(values[next++]) : "\n";
  }
  // In one piece, so that the lines of several threads do not mix.
  std::fwrite(line.data(), 1, line.size(), stderr);
}

absl::Status print_is_unsupported(Location location, std::string_view where) {
  return at(location.place(),
            error(ErrorKind::unsupported,
                  "debug_print (tg.print) is not supported {}\nhelp: remove it, or return the "
                  "value from the function",
                  where));
}

}  // namespace tangram::ir
