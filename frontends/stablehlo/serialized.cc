// An export is a FlatBuffer, whose schema is JAX's jax/_src/export/serialization.fbs.

#include "frontends/stablehlo/serialized.h"

#include <algorithm>
#include <array>

#include "compiler/ir/builder.h"
#include "compiler/ir/bytecode.h"
#include "compiler/ir/saved_form.h"
#include "frontends/stablehlo/reader.h"
#include "frontends/stablehlo/vhlo.h"

namespace tangram::stablehlo {
namespace {

using ir::expect;

// The name of what wrote bytecode follows its magic number and its version.
constexpr std::string_view kProducer = "StableHLO_v";
constexpr size_t kProducerOffset = 5;

// A table, a vector or a string.
class Object {
 public:
  Object(std::string_view file, uint64_t start) : file_(file), start_(start) {}

  uint64_t number(uint64_t offset, uint64_t bytes) const {
    return from(offset).little_endian(bytes);
  }
  Object pointed_at(uint64_t offset) const { return {file_, start_ + offset + number(offset, 4)}; }

  // Of a table: the offset of a field, or 0 if it is left out.
  uint64_t offset_of(uint64_t field) const {
    const Object layout(file_, start_ - static_cast<int32_t>(number(0, 4)));
    return 4 + 2 * field < layout.number(0, 2) ? layout.number(4 + 2 * field, 2) : 0;
  }
  Object vector(uint64_t field) const {
    static constexpr std::array<char, 4> kEmpty = {};
    return offset_of(field) != 0 ? pointed_at(offset_of(field))
                                 : Object({kEmpty.data(), kEmpty.size()}, 0);
  }

  uint64_t size() const { return number(0, 4); }
  Object item(uint64_t position) const { return pointed_at(4 + 4 * position); }
  std::string_view bytes() const { return from(4).bytes(size()); }

 private:
  ir::Cursor from(uint64_t offset) const {
    ir::Cursor cursor(file_);
    cursor.bytes(start_);
    cursor.bytes(offset);
    return cursor;
  }

  std::string_view file_;
  uint64_t start_;
};

enum ExportField { kArguments = 3, kPlatforms = 9, kModule = 13, kKeptArguments = 15 };
enum ArgumentField { kShape = 1, kElementType = 2 };

absl::StatusOr<ir::Type> type_of(const Object& argument) {
  using enum DType;
  constexpr std::array kTypes = {boolean, i8,  i16, i32, i64, u8,   u16, u32,
                                 u64,     f16, f32, f64, c64, c128, bf16};
  const uint64_t offset = argument.offset_of(kElementType);
  const uint64_t code = offset != 0 ? argument.number(offset, 1) : 0;
  if (code >= kTypes.size()) return error("an unused argument is of a type that is not supported");
  ir::Type type{kTypes[code], {}};
  const Object shape = argument.vector(kShape);
  expect(shape.size() <= ir::kMaxRank, "an argument has too many axes");
  for (uint64_t axis = 0; axis < shape.size(); ++axis) {
    TG_ASSIGN_OR_RETURN(const ir::Extent extent, ir::Extent::parse(shape.item(axis).bytes()));
    type.shape.push_back(extent);
  }
  TG_RETURN_IF_ERROR(validate(type));
  return type;
}

// The module lacks the arguments that the function does not use.
absl::StatusOr<ir::Graph> with_all_arguments(ir::Function function, const Object& exported) {
  const Object all = exported.vector(kArguments);
  const Object kept = exported.vector(kKeptArguments);
  const std::vector<ir::Parameter> used = function.arguments();
  ir::Graph graph;
  ir::Builder builder(graph.add_function("main", function.location()));
  ir::Values values;
  for (uint64_t i = 0; i < all.size(); ++i) {
    const size_t next = values.size();
    if (next < std::min(kept.size(), used.size()) && kept.number(4 + 2 * next, 2) == i) {
      values.push_back(builder.add_argument(used[next].value.type(), used[next].name));
    } else {
      TG_ASSIGN_OR_RETURN(const ir::Type type, type_of(all.item(i)));
      builder.add_argument(type);
    }
  }
  expect(values.size() == used.size(), "its module has other arguments than it lists");
  TG_RETURN_IF_ERROR(
      builder.finish(with_values(function.results(), builder.inline_call(function, values))));
  return graph;
}

absl::StatusOr<ir::Graph> read_bytecode(std::string_view bytecode, std::string_view file_name,
                                        std::string_view entry) {
  TG_ASSIGN_OR_RETURN(const std::string text, ir::bytecode_as_text(bytecode, &vhlo_codec()));
  return read(text, file_name, entry);
}

absl::StatusOr<ir::Graph> read_export(std::string_view contents, std::string_view file_name,
                                      std::string_view entry) {
  try {
    const Object exported = Object(contents, 0).pointed_at(0);
    if (exported.vector(kPlatforms).size() != 1)
      return error("this export is for several platforms; export with platforms=[\"cpu\"]");
    TG_ASSIGN_OR_RETURN(ir::Graph graph,
                        read_bytecode(exported.vector(kModule).bytes(), file_name, entry));
    if (!entry.empty() && entry != "main") return graph;
    return with_all_arguments(graph.entry(), exported);
  } catch (const ir::Malformed& malformed) {
    return error("the export is malformed: {}", malformed.cause);
  }
}

}  // namespace

bool is_serialized(std::string_view contents) {
  const size_t producer = contents.find(kProducer, kProducerOffset);
  if (producer == std::string_view::npos) return false;
  return ir::is_bytecode(contents) ? producer == kProducerOffset
                                   : ir::is_bytecode(contents.substr(producer - kProducerOffset));
}

absl::StatusOr<ir::Graph> read_serialized(std::string_view contents, std::string_view file_name,
                                          std::string_view entry) {
  return at(file_name,
            (ir::is_bytecode(contents) ? read_bytecode : read_export)(contents, file_name, entry));
}

}  // namespace tangram::stablehlo
