#include <cstdint>

#include "frontends/files/graph_file.h"
#include "tests/fuzz/graphs.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view contents(reinterpret_cast<const char*>(data), size);
  if (!tangram::files::is_stablehlo(contents)) return -1;
  tangram::exercise_graph(contents);
  return 0;
}
