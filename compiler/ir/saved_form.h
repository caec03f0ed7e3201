#ifndef COMPILER_IR_SAVED_FORM_H_
#define COMPILER_IR_SAVED_FORM_H_

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::ir {

// Raise this, and add to migration.cc, whenever a saved graph would otherwise change meaning.
inline constexpr int kFormatVersion = 2;

enum class Encoding {
  kText,
  kBytecode,
  kListing,  // Text for reading, with each op's label and place in a comment.
};

// The graph, with the format version.
std::string serialize(const Graph& graph, Encoding encoding);

// Text that is equal, in any process, for functions that are the same but for their locations.
std::string generic_text(Function function);

// What MLIR wrote in kBytecodeVersion, as decode_bytecode() accepts it.
std::string with_checksum(std::string_view bytecode);

// The format version that text or bytecode declares, found without parsing it.
std::optional<int> declared_version(std::string_view contents);

inline bool is_bytecode(std::string_view contents) { return contents.starts_with("ML\xEFR"); }

// Refuses, without parsing it, a file of a newer version.
absl::Status check_readable(std::string_view contents);

// Refuses also bytecode that is damaged or malformed.
absl::StatusOr<std::string> decode_bytecode(std::string_view contents);

// The entry function (see read_entry) of a saved graph, alone and with its calls inlined.
absl::StatusOr<Graph> parse_saved(std::string_view contents, std::string_view file_name,
                                  std::string_view entry);

}  // namespace tangram::ir

#endif  // COMPILER_IR_SAVED_FORM_H_
