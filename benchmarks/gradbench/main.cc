// Tangram as a GradBench tool: messages on standard input, responses on standard output.

#include <charconv>
#include <exception>
#include <iostream>
#include <optional>
#include <string_view>

#include "benchmarks/gradbench/protocol.h"

namespace {

std::optional<gradbench::ToolOptions> parse_options(int argc, char** argv) {
  gradbench::ToolOptions options;
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc) return std::nullopt;
    const std::string_view name = argv[i];
    const std::string_view value = argv[i + 1];
    if (name == "--save") {
      options.graph_folder = value;
    } else if (name == "--threads") {
      const auto [end, error] = std::from_chars(value.begin(), value.end(), options.threads);
      if (error != std::errc() || end != value.end() || options.threads < 0) return std::nullopt;
    } else {
      return std::nullopt;
    }
  }
  return options;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::optional<gradbench::ToolOptions> options = parse_options(argc, argv);
  if (!options) {
    std::cerr << "usage: gradbench [--threads COUNT] [--save FOLDER]\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);  // A message may be many megabytes.
  gradbench::serve(std::cin, std::cout, *options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
