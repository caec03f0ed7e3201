#ifndef COMPILER_IR_BYTECODE_H_
#define COMPILER_IR_BYTECODE_H_

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "compiler/ir/cursor.h"

namespace tangram::ir {

// MLIR's last before properties, whose layout may change with any of its releases.
inline constexpr int kBytecodeVersion = 4;

// A file's strings, types and attributes, by their indices.
class BytecodeTables {
 public:
  virtual ~BytecodeTables() = default;

  // As text.
  virtual std::string quoted_string(uint64_t index) = 0;
  virtual std::string type(uint64_t index) = 0;
  virtual std::string attribute(uint64_t index) = 0;
  // The bytes of one of the codec's dialect.
  virtual Cursor open_type(uint64_t index) = 0;
  virtual Cursor open_attribute(uint64_t index) = 0;
};

// Spells what a dialect has encoded in its own way.
class Codec {
 public:
  struct Op {
    std::string name;
    std::string properties;  // "a = 1, b = 2"
  };

  virtual ~Codec() = default;

  virtual std::string_view dialect() const = 0;
  virtual std::string spell_type(Cursor& in, BytecodeTables& tables) const = 0;
  virtual std::string spell_attribute(Cursor& in, BytecodeTables& tables) const = 0;
  // `parent` is the spelled name of the op around it.
  virtual Op spell_op(std::string_view name, Cursor properties, std::string_view parent,
                      BytecodeTables& tables) const = 0;
};

// The same module in MLIR's generic text form. MLIR's own reader of bytecode trusts its input, and
// its parser of text does not; so this checks each count and index, and leaves the rest to that.
// With a codec, the bytecode is of the version that has properties.
absl::StatusOr<std::string> bytecode_as_text(std::string_view bytecode,
                                             const Codec* codec = nullptr);

}  // namespace tangram::ir

#endif  // COMPILER_IR_BYTECODE_H_
