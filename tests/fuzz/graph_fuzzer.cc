#include <cstdint>

#include "compiler/ir/saved_form.h"
#include "frontends/files/graph_file.h"
#include "tests/fuzz/graphs.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view contents(reinterpret_cast<const char*>(data), size);
  if (tangram::files::is_stablehlo(contents)) return -1;
  // With the checksum that a forger would give it.
  tangram::exercise_graph(tangram::ir::is_bytecode(contents) ? tangram::ir::with_checksum(contents)
                                                             : std::string(contents));
  return 0;
}
