#include "frontends/files/array_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <cmath>
#include <vector>

#include "compiler/ir/status.h"
#include "compiler/ir/type.h"

namespace tangram::files {
namespace {

constexpr int64_t kLargeArray = 1000;
constexpr int64_t kShownAtEachEnd = 3;

bool consume(std::string_view& text, std::string_view token) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return absl::ConsumePrefix(&text, token);
}

// Appends the words of one item, and returns its shape.
absl::StatusOr<Ints> parse_item(std::string_view& text, int64_t depth,
                                std::vector<std::string_view>& words) {
  if (depth > ir::kMaxRank) return error("it has more than {} axes", ir::kMaxRank);
  if (!consume(text, "[")) {
    words.push_back(text.substr(0, text.find_first_of(",[] \t\r\n")));
    text.remove_prefix(words.back().size());
    if (words.back().empty()) return error("a number is missing");
    return Ints();
  }
  int64_t count = 0;
  Ints row;
  for (; !consume(text, "]"); ++count) {
    if (count > 0 && !consume(text, ",")) return error("a `,` or a `]` is missing");
    if (count > 0 && consume(text, "]")) break;
    TG_ASSIGN_OR_RETURN(const Ints shape, parse_item(text, depth + 1, words));
    if (count > 0 && shape != row) return error("its rows differ in length");
    row = shape;
  }
  return ir::join(Ints{count}, row);
}

absl::Status store(std::string_view word, Array& array, int64_t position) {
  int64_t integer = 0;
  double real = 0;
  bool fits = true;
  if (const std::string lower = absl::AsciiStrToLower(word); lower == "true" || lower == "false") {
    array.set_integer(position, lower == "true");
  } else if (!is_float(array.dtype()) && absl::SimpleAtoi(word, &integer)) {
    array.set_integer(position, integer);
    fits = array.integer(position) == integer;
  } else if (absl::SimpleAtod(word, &real)) {
    array.set_real(position, real);
    const bool overflows = std::isinf(array.real(position)) && !absl::StrContains(lower, "inf");
    fits = is_float(array.dtype()) ? !overflows
                                   : array.real(position) == real && std::abs(real) < 0x1p53;
  } else {
    return error("`{}` is not a number", word);
  }
  return fits ? absl::OkStatus() : error("{} is not a value of {}", word, name_of(array.dtype()));
}

std::string format_element(const Array& array, int64_t position) {
  if (is_integer(array.dtype())) return fmt::to_string(array.integer(position));
  if (array.dtype() == DType::boolean) return array.integer(position) ? "true" : "false";
  const double value = array.real(position);
  if (std::isnan(value)) return "nan";
  return array.dtype() == DType::f32 ? fmt::to_string(static_cast<float>(value))
                                     : fmt::to_string(value);
}

void format_item(const Array& array, size_t axis, int64_t position, std::string& text) {
  if (axis == array.shape().size()) {
    text += format_element(array, position);
    return;
  }
  const int64_t size = array.shape()[axis];
  const bool is_abridged = size > 2 * kShownAtEachEnd && array.size() > kLargeArray;
  text += '[';
  for (int64_t i = 0; i < size; ++i) {
    if (is_abridged && i == kShownAtEachEnd) {
      text += ", ...";
      i = size - kShownAtEachEnd;
    }
    if (i > 0) text += ", ";
    format_item(array, axis + 1, position * size + i, text);
  }
  text += ']';
}

}  // namespace

absl::StatusOr<Array> parse_literal(std::string_view text, DType dtype) {
  std::vector<std::string_view> words;
  TG_ASSIGN_OR_RETURN(const Ints shape, parse_item(text, 0, words));
  text = absl::StripAsciiWhitespace(text);
  if (!text.empty()) return error("`{}` follows its end", text);
  Array array = Array::uninitialized(dtype, shape);
  for (int64_t i = 0; i < std::ssize(words); ++i) TG_RETURN_IF_ERROR(store(words[i], array, i));
  return array;
}

std::string format_array(const Array& array) {
  if (array.size() == 0) return "[]";
  std::string text;
  format_item(array, 0, 0, text);
  return text;
}

}  // namespace tangram::files
