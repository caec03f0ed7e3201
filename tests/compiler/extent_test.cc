// The arithmetic of extents, against that of integers.

#include "compiler/ir/extent.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <random>
#include <string>

namespace tangram::ir {
namespace {

Extent parsed(std::string_view text) { return Extent::parse(text).value(); }

// Of m, n, #1 and #2.
using Sizes = std::array<int64_t, 4>;

struct Sample {
  Extent extent;
  std::function<int64_t(const Sizes&)> size;
};

// One that is not negative for sizes from 3 on, and grows with each of them.
Sample random_sample(std::mt19937& random, int depth) {
  const int64_t k = 1 + static_cast<int64_t>(random() % 3);
  if (depth == 0) {
    const size_t which = random() % 5;
    if (which == 4) return {k, [=](const Sizes&) { return k; }};
    const std::array names = {"m", "n", "min(#1, 9)", "min(#2, n)"};
    return {parsed(names[which]).minus(k - 1).value(), [=](const Sizes& sizes) {
              const Sizes limits = {99, 99, 9, sizes[1]};
              return std::min(sizes[which], limits[which]) - (k - 1);
            }};
  }
  const Sample a = random_sample(random, depth - 1);
  const Sample b = random_sample(random, static_cast<int>(random() % depth));
  switch (random() % 4) {
    case 0:
      return {a.extent.plus(b.extent).value(),
              [=](const Sizes& s) { return a.size(s) + b.size(s); }};
    case 1:
      return {a.extent.times(b.extent).value(),
              [=](const Sizes& s) { return a.size(s) * b.size(s); }};
    case 2:
      return {least(a.extent, b.extent),
              [=](const Sizes& s) { return std::min(a.size(s), b.size(s)); }};
    default:
      return {a.extent.floor_divided_by(k + 1).value(),
              [=](const Sizes& s) { return a.size(s) / (k + 1); }};
  }
}

Extent at(const Extent& extent, const Sizes& sizes) {
  const std::array<std::string, 4> names = {"m", "n", "#1", "#2"};
  return extent
      .substituted([&](const std::string& name) {
        return sizes[std::ranges::find(names, name) - names.begin()];
      })
      .value();
}

TEST(Extent, ComputesAsIntegersDoAndReadsItsOwnSpelling) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 2000; ++i) {
    const Sample sample = random_sample(random, 1 + i % 3);
    const std::string spelling = format_as(sample.extent);
    EXPECT_EQ(format_as(parsed(spelling)), spelling);
    Sizes sizes;
    for (int64_t& size : sizes) size = 3 + static_cast<int64_t>(random() % 12);
    EXPECT_EQ(at(sample.extent, sizes).size(), sample.size(sizes)) << spelling;
    EXPECT_LE(sample.size(sizes), sample.extent.bound().value_or(INT64_MAX)) << spelling;
    EXPECT_EQ(at(sample.extent.capacity(), sizes).size(), sample.size({sizes[0], sizes[1], 99, 99}))
        << spelling;
  }
}

TEST(Extent, HasOneSpellingForEqualFormulas) {
  for (const auto& [text, spelling] : {
           std::pair("n + m + n", "m + 2*n"),
           {"(n - 1) + 1", "n"},
           {"(n - 1)*(n + 1)", "n*n - 1"},
           {"n/2 + n/2", "n"},
           {"(n + 1)/2", "(n + 1)/2"},
           {"floor((n - 3)/2) + 1", "floor((n + 1)/2) - 1"},
           {"floor(floor(n/2)/3)", "floor(n/6)"},
           {"floor((2*n + 1)/4)", "floor(n/2)"},
           {"min(n, n + 1)", "n"},
           {"min(min(#1, 8) - 1, 7)", "min(#1, 8) - 1"},
           {"min(#1, 8) + min(#1, 8)", "min(2*#1, 16)"},
           {"min(#1, 8)*min(#2, 4)", "min(4*#1, #1*#2, 8*#2, 32)"},
       }) {
    EXPECT_EQ(format_as(parsed(text)), spelling);
  }
  EXPECT_EQ(parsed("min(#1, 7)/2").capacity(), 3);
}

TEST(Extent, RefusesWhatIsMalformedOrTooLarge) {
  const std::string nested = std::string(1000, '(') + "n" + std::string(1000, ')');
  std::string power = "(a + b + c + d)";
  for (int i = 0; i < 40; ++i) power += "*(a + b + c + d)";
  for (const std::string& text : {nested,
                                  power,
                                  {""},
                                  {"n +"},
                                  {"n/m"},
                                  {"n/0"},
                                  {"3/2"},
                                  {"#1 + 1"},
                                  {"min()"},
                                  {"2n"},
                                  {"n*9223372036854775807"},
                                  {"n + 99999999999999999999"}}) {
    EXPECT_FALSE(Extent::parse(text).ok()) << text;
  }
}

}  // namespace
}  // namespace tangram::ir
