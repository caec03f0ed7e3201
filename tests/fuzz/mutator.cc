// Mutates MLIR by its words and lines. Random bytes would seldom get past the parser.

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace {

constexpr std::array kNumbers = {"0",
                                 "1",
                                 "2",
                                 "3",
                                 "5",
                                 "64",
                                 "65",
                                 "-1",
                                 "-2",
                                 "4294967296",
                                 "4194304",
                                 "17592186044416",
                                 "9223372036854775807",
                                 "-9223372036854775808"};
constexpr std::array kTypes = {"f32", "f64", "f16", "bf16", "i1",           "i8",
                               "i32", "i64", "ui8", "ui64", "complex<f32>", "complex<f64>"};

// Runs of digits, words, and single other characters. "3x4xf32" has five.
std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> tokens;
  while (!text.empty()) {
    const auto continues = [&](char c) {
      if (absl::ascii_isdigit(text[0])) return absl::ascii_isdigit(c);
      return text[0] != 'x' && (absl::ascii_isalpha(text[0]) || text[0] == '%') &&
             (absl::ascii_isalnum(c) || c == '_');
    };
    const size_t length = std::ranges::find_if_not(text.substr(1), continues) - text.begin();
    tokens.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return tokens;
}

std::string mutated(std::string_view text, std::minstd_rand& random) {
  const auto any = [&](auto& items) -> auto& { return items[random() % items.size()]; };
  if (random() % 8 == 0) {
    std::vector<std::string> lines = absl::StrSplit(text, '\n');
    any(lines) = random() % 2 == 0 ? "" : any(lines);
    return absl::StrJoin(lines, "\n");
  }
  if (random() % 8 == 0) return absl::StrReplaceAll(text, {{any(kTypes), any(kTypes)}});

  std::vector<std::string> tokens = tokens_of(text);
  const auto any_like = [&](auto is_wanted) -> std::string& {
    std::string* token = &any(tokens);
    for (int tries = 0; tries < 50 && !is_wanted((*token)[0]); ++tries) token = &any(tokens);
    return *token;
  };
  const auto is_value = [](char c) { return c == '%'; };
  switch (random() % 6) {
    case 0: any_like(absl::ascii_isdigit) = any(kNumbers); break;
    case 1: any_like(absl::ascii_isdigit) += std::string(", ") + any(kNumbers); break;
    case 2: any_like(absl::ascii_isalpha) = any_like(absl::ascii_isalpha); break;
    case 3: any_like(is_value) = any_like(is_value); break;
    default:  // Everywhere, so that the types still agree.
      std::ranges::replace(tokens, std::string(any_like(absl::ascii_isdigit)),
                           std::string(any(kNumbers)));
  }
  return absl::StrJoin(tokens, "");
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 5 == 0) return LLVMFuzzerMutate(data, size, max_size);
  char* const text = reinterpret_cast<char*>(data);
  return mutated({text, size}, random).copy(text, max_size);
}
