#include "frontends/files/array_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <optional>
#include <vector>

#include "compiler/ir/type.h"
#include "compiler/support/status.h"

namespace tangram::files {
namespace {

constexpr int64_t kLargeArray = 1000;
constexpr int64_t kShownAtEachEnd = 3;
constexpr size_t kShortLine = 80;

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
  return ir::concat(Ints{count}, row);
}

// `2`, `3j` or `2-3j`, as Python writes them.
std::optional<std::complex<double>> parse_number(std::string_view word) {
  double real = 0;
  double imag = 0;
  if (!absl::ConsumeSuffix(&word, "j"))
    return absl::SimpleAtod(word, &real) ? std::optional(real) : std::nullopt;
  for (size_t split = 0; split < word.size(); ++split) {
    if (split > 0 && ((word[split] != '+' && word[split] != '-') ||
                      !absl::SimpleAtod(word.substr(0, split), &real)))
      continue;
    if (absl::SimpleAtod(word.substr(split), &imag)) return std::complex(real, imag);
  }
  return std::nullopt;
}

absl::Status store(std::string_view word, Array& array, int64_t position) {
  const DType dtype = array.dtype();
  int64_t integer = 0;
  uint64_t natural = 0;
  bool fits = true;
  if (const std::string lower = absl::AsciiStrToLower(word); lower == "true" || lower == "false") {
    array.set_integer(position, lower == "true");
  } else if (dtype == DType::u64 && absl::SimpleAtoi(word, &natural)) {
    array.set_integer(position, static_cast<int64_t>(natural));
  } else if (!is_inexact(dtype) && absl::SimpleAtoi(word, &integer)) {
    array.set_integer(position, integer);
    fits = array.integer(position) == integer && dtype != DType::u64;
  } else if (const auto number = parse_number(lower)) {
    array.set_complex(position, *number);
    const std::complex<double> stored = array.complex(position);
    const bool overflows = (std::isinf(stored.real()) || std::isinf(stored.imag())) &&
                           !absl::StrContains(lower, "inf");
    fits = is_inexact(dtype) ? !overflows && (is_complex(dtype) || number->imag() == 0)
                             : stored == *number && std::abs(stored) < 0x1p53;
  } else {
    return error("`{}` is not a number", word);
  }
  return fits ? absl::OkStatus() : error("{} is not a value of {}", word, name_of(dtype));
}

// With the fewest digits that tell it from its neighbours in `dtype`.
std::string format_float(double value, DType dtype) {
  if (std::isnan(value)) return "nan";
  for (int digits = 1; is_half(dtype) && digits <= 5; ++digits) {
    double shorter = 0;
    if (absl::SimpleAtod(fmt::format("{:.{}g}", value, digits), &shorter) &&
        Array::scalar(dtype, shorter).real(0) == value)
      return fmt::to_string(shorter);
  }
  return dtype == DType::f32 ? fmt::to_string(static_cast<float>(value)) : fmt::to_string(value);
}

class Printer {
 public:
  Printer(const Array& array, const FloatFormat& format) : array_(array), format_(format) {}

  // The first call finds how wide the columns have to be.
  std::string print(bool in_rows) {
    in_rows_ = in_rows;
    text_.clear();
    print_item(0, 0);
    return text_;
  }

 private:
  void print_item(size_t axis, int64_t position) {
    const size_t rank = array_.shape().size();
    if (axis == rank) {
      const std::string element = format_element(array_, position, format_);
      widest_ = std::max(widest_, element.size());
      text_.append(in_rows_ ? widest_ - element.size() : 0, ' ').append(element);
      return;
    }
    const int64_t size = array_.shape()[axis];
    const bool is_abridged = size > 2 * kShownAtEachEnd && array_.size() > kLargeArray;
    // Matrices have an empty line between them.
    const std::string separator =
        in_rows_ && axis + 1 < rank
            ? fmt::format(",\n{}{:{}}", axis + 2 < rank ? "\n" : "", "", axis + 1)
            : ", ";
    text_ += '[';
    for (int64_t i = 0; i < size; ++i) {
      if (is_abridged && i == kShownAtEachEnd) {
        text_ += separator + "...";
        i = size - kShownAtEachEnd;
      }
      if (i > 0) text_ += separator;
      print_item(axis + 1, position * size + i);
    }
    text_ += ']';
  }

  const Array& array_;
  const FloatFormat& format_;
  bool in_rows_ = false;
  size_t widest_ = 0;
  std::string text_;
};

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

std::string format_element(const Array& array, int64_t position, const FloatFormat& format) {
  const DType dtype = array.dtype();
  if (dtype == DType::boolean) return array.integer(position) ? "true" : "false";
  if (dtype == DType::u64) return fmt::to_string(static_cast<uint64_t>(array.integer(position)));
  if (is_integer(dtype)) return fmt::to_string(array.integer(position));
  const auto spell = [&](double x) { return format ? format(x) : format_float(x, real_of(dtype)); };
  std::string real = spell(array.real(position));
  if (is_float(dtype)) return real;
  const std::string imag(absl::StripAsciiWhitespace(spell(array.complex(position).imag())));
  return fmt::format("{}{}{}j", real, imag.find_first_of("+-") == 0 ? "" : "+", imag);
}

std::string format_array(const Array& array, std::string_view head, const FloatFormat& format) {
  Printer printer(array, format);
  std::string text = array.size() == 0 ? "[]" : printer.print(/*in_rows=*/false);
  const bool in_rows = array.shape().size() > 1 && text.size() > kShortLine;
  if (in_rows) text = printer.print(in_rows);
  return head.empty() ? text : fmt::format("{}{}{}", head, in_rows ? '\n' : ' ', text);
}

}  // namespace tangram::files
