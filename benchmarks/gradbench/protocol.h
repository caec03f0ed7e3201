#ifndef TANGRAM_BENCHMARKS_GRADBENCH_PROTOCOL_H_
#define TANGRAM_BENCHMARKS_GRADBENCH_PROTOCOL_H_

#include <filesystem>
#include <iosfwd>

namespace gradbench {

struct ToolOptions {
  int threads = 1;                          // 0: one for each processor.
  std::filesystem::path graph_folder = {};  // Where to save each function, if anywhere.
};

// Answers each line of `messages` with one. It throws only for a line that is no JSON or has no id.
void serve(std::istream& messages, std::ostream& responses, const ToolOptions& options = {});

}  // namespace gradbench

#endif  // TANGRAM_BENCHMARKS_GRADBENCH_PROTOCOL_H_
