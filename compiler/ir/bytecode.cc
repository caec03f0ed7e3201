// The format is that of https://mlir.llvm.org/docs/BytecodeFormat, and of the builtin dialect's
// BuiltinDialectBytecode.td.

#include "compiler/ir/bytecode.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "compiler/support/nesting.h"
#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

using Text = std::string_view;

enum SectionId { kStrings, kDialects, kEntries, kEntrySizes, kOps };
constexpr int kStoredProperties = 8;  // The sections between are those of resources and versions.

// MLIR's latest.
constexpr uint64_t kVersionWithProperties = 6;

enum AttributeCode {
  kArray = 0,
  kDictionary = 1,
  kString = 2,
  kSymbol = 4,
  kTypeAttribute = 6,
  kUnit = 7,
  kInteger = 8,
  kFloat = 9,
  kCallSite = 10,
  kLineAndColumn = 11,
  kFused = 12,
  kFusedWithMetadata = 13,
  kNamedLocation = 14,
  kUnknownLocation = 15,
  kDenseArray = 17,
  kDenseElements = 18,
  kRange = 22,
};

enum TypeCode {
  kIntegerType = 0,
  kIndexType = 1,
  kFunctionType = 2,
  kBf16 = 3,
  kF16 = 4,
  kF32 = 5,
  kF64 = 6,
  kComplexType = 9,
  kTensorType = 13,
  kEncodedTensorType = 14,
};

enum OpPart {
  kAttributes = 1,
  kResults = 2,
  kOperands = 4,
  kRegions = 16,
  kUseOrders = 32,
  kProperties = 64
};

// Each attribute and type becomes an alias, which is defined when it is first used.
class Decoder final : BytecodeTables {
 public:
  Decoder(Text bytecode, const Codec* codec)
      : codec_(codec), allowance_(kMostGrowth * bytecode.size() + (1 << 20)) {
    Cursor file(bytecode);
    file.bytes(4);
    expect(file.number() == (codec ? kVersionWithProperties : kBytecodeVersion),
           "it has another version of MLIR's format");
    file.through_null();
    while (!file.is_done()) {
      const auto [id, contents] = file.section();
      Cursor& section = checked_at(sections_, id);
      expect(section.is_done(), "a section is there twice");
      section = Cursor(contents);
    }
    read_strings(sections_[kStrings]);
    read_names(sections_[kDialects]);
    read_entries(sections_[kEntrySizes], sections_[kEntries]);
    Cursor& stored = sections_[kStoredProperties];
    for (uint64_t count = stored.is_done() ? 0 : stored.number(); count > 0; --count)
      properties_.push_back(stored.bytes(stored.number()));
  }

  std::string text() && {
    Scope values;
    write_block(sections_[kOps], values);
    sections_[kOps].finish();
    // The brackets end the last definition for check_nesting().
    absl::StrAppend(&aliases_, "#end = []\n", ops_);
    return std::move(aliases_);
  }

 private:
  // Strings are written out at each use.
  static constexpr uint64_t kMostGrowth = 256;
  // An entry that contains itself meets this too.
  static constexpr int kMostDepth = 5 * kMaxNesting;

  struct Entry {
    Text bytes;
    bool is_binary;
    Text dialect;
    bool is_defined = false;
  };
  struct Value {
    uint64_t name;
    uint64_t type;
  };
  // Ops find values by their positions here. A region sets aside those from `next` to `end`.
  struct Scope {
    std::vector<Value> values;
    size_t next = 0;
    size_t end = 0;
  };
  struct Scalar {
    uint64_t bits;
    bool is_float;
    bool is_unsigned;
  };

  void read_strings(Cursor& in) {
    std::vector<uint64_t> sizes;
    for (uint64_t count = in.number(); count > 0; --count) sizes.push_back(in.number());
    for (; !sizes.empty(); sizes.pop_back()) {
      expect(sizes.back() > 0, "a string has no end");
      strings_.push_back(in.bytes(sizes.back()).substr(0, sizes.back() - 1));
    }
    in.finish();
  }

  void read_names(Cursor& in) {
    for (uint64_t count = in.number(); count > 0; --count) {
      const auto [name, has_version] = in.flagged();
      if (has_version) in.section();
      dialects_.push_back(checked_at(strings_, name));
    }
    const uint64_t total = in.number();
    while (!in.is_done()) {
      const Text dialect = checked_at(dialects_, in.number());
      for (uint64_t count = in.number(); count > 0; --count)
        op_names_.emplace_back(dialect,
                               checked_at(strings_, codec_ ? in.flagged().number : in.number()));
    }
    expect(op_names_.size() == total, "a count is wrong");
  }

  void read_entries(Cursor& sizes, Cursor& contents) {
    const uint64_t attributes = sizes.number();
    const uint64_t types = sizes.number();
    while (!sizes.is_done()) {
      const Text dialect = checked_at(dialects_, sizes.number());
      for (uint64_t count = sizes.number(); count > 0; --count) {
        const auto [size, is_binary] = sizes.flagged();
        (attributes_.size() < attributes ? attributes_ : types_)
            .push_back({contents.bytes(size), is_binary, dialect});
      }
    }
    expect(attributes_.size() == attributes && types_.size() == types, "a count is wrong");
    contents.finish();
  }

  void spend(uint64_t bytes) {
    expect(bytes <= allowance_, "it stands for far more text than it has");
    allowance_ -= bytes;
  }

  std::string quoted(Text text) {
    spend(text.size());
    std::string literal = "\"";
    for (const unsigned char c : text) {
      const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
      literal += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:02X}", c);
    }
    return literal + '"';
  }

  std::string quoted_string(uint64_t index) override { return quoted(checked_at(strings_, index)); }

  static Cursor open(const Entry& entry, Text dialect = "builtin") {
    expect(entry.is_binary && entry.dialect == dialect,
           "an attribute or a type is of the wrong kind");
    return Cursor(entry.bytes);
  }

  Cursor open_type(uint64_t index) override {
    return open(checked_at(types_, index), codec_->dialect());
  }
  Cursor open_attribute(uint64_t index) override {
    return open(checked_at(attributes_, index), codec_->dialect());
  }

  Cursor open_attribute(uint64_t index, AttributeCode code) {
    Cursor in = open(checked_at(attributes_, index));
    expect(in.number() == code, "an attribute is of the wrong kind");
    return in;
  }

  std::string spell(const Entry& entry, bool is_type) {
    // Another tool's annotation, such as a sharding.
    if (codec_ && entry.dialect != "builtin" && entry.dialect != codec_->dialect() && !is_type)
      return "unit";
    Cursor in(entry.bytes);
    std::string text;
    if (!entry.is_binary) {
      text = in.through_null();
      text.pop_back();
    } else if (codec_ && entry.dialect == codec_->dialect()) {
      text = is_type ? codec_->spell_type(in, *this) : codec_->spell_attribute(in, *this);
    } else {
      in = open(entry);
      text = is_type ? spell_type(in) : spell_attribute(in);
    }
    in.finish();
    return text;
  }

  std::string alias(std::string name, Entry& entry, bool is_type) {
    if (entry.is_defined) return name;
    expect(++depth_ <= kMostDepth, "attributes or types nest too deep");
    const std::string text = spell(entry, is_type);
    absl::StrAppend(&aliases_, name, " = ", text, "\n");
    --depth_;
    entry.is_defined = true;
    return name;
  }

  std::string type(uint64_t index) override {
    return alias(absl::StrCat("!t", index), checked_at(types_, index), /*is_type=*/true);
  }
  std::string attribute(uint64_t index) override {
    return alias(absl::StrCat("#a", index), checked_at(attributes_, index), /*is_type=*/false);
  }
  std::string types(Cursor& in) {
    return in.list([&] { return type(in.number()); });
  }
  std::string attributes(Cursor& in) {
    return in.list([&] { return attribute(in.number()); });
  }
  std::string string_attribute(Cursor& in) {
    return quoted(checked_at(strings_, open_attribute(in.number(), kString).number()));
  }
  std::string dictionary(Cursor& in) {
    const auto item = [&] {
      const std::string name = string_attribute(in);
      spend(1);
      return absl::StrCat(name, " = ", attribute(in.number()));
    };
    return absl::StrCat("{", in.list(item), "}");
  }

  std::string spell_type(Cursor& in) {
    switch (const uint64_t code = in.number()) {
      case kIntegerType: {
        constexpr std::array kSigns = {"i", "si", "ui"};
        const uint64_t width_and_sign = in.number();
        return absl::StrCat(checked_at(kSigns, width_and_sign % 4), width_and_sign / 4);
      }
      case kIndexType: return "index";
      case kFunctionType: {
        const std::string inputs = types(in);
        return absl::StrCat("(", inputs, ") -> (", types(in), ")");
      }
      case kBf16: return "bf16";
      case kF16: return "f16";
      case kF32: return "f32";
      case kF64: return "f64";
      case kComplexType: return absl::StrCat("complex<", type(in.number()), ">");
      case kTensorType:
      case kEncodedTensorType: {
        const std::string encoding = code == kTensorType ? "" : ", " + attribute(in.number());
        const std::string sizes = in.sizes();
        return absl::StrCat("tensor<", sizes, type(in.number()), encoding, ">");
      }
      default: throw Malformed{"it has a type that no graph has"};
    }
  }

  Scalar scalar_type(uint64_t index) {
    Cursor in = open(checked_at(types_, index));
    const uint64_t code = in.number();
    if (code == kIndexType) return {64, false, false};
    if (code >= kBf16 && code <= kF64)
      return {code == kBf16 ? 16U : 16U << (code - kF16), true, true};
    const uint64_t width_and_sign = code == kIntegerType ? in.number() : 0;
    const uint64_t bits = width_and_sign / 4;
    expect(bits >= 1 && bits <= 64, "a number is of a type that no graph has");
    return {bits, false, bits == 1 || width_and_sign % 4 == 2};
  }

  static std::string spell_number(uint64_t value, const Scalar& scalar) {
    if (scalar.is_float) return fmt::format("0x{:X}", value);
    if (scalar.is_unsigned) return absl::StrCat(value);
    const uint64_t spare = 64 - scalar.bits;
    return absl::StrCat(static_cast<int64_t>(value << spare) >> spare);
  }

  std::string spell_dense_array(Cursor& in) {
    const uint64_t element = in.number();
    const Scalar scalar = scalar_type(element);
    std::string text = "array<" + type(element);
    const uint64_t count = in.number();
    Cursor items(in.bytes(in.number()));
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t value = items.little_endian((scalar.bits + 7) / 8);
      const Text truth = value != 0 ? "true" : "false";
      absl::StrAppend(&text, i == 0 ? ": " : ", ",
                      scalar.bits == 1 ? std::string(truth) : spell_number(value, scalar));
    }
    items.finish();
    return text + ">";
  }

  // Only the start of a range is ever shown.
  std::string spell_place(Cursor& in, bool is_range) {
    const std::string file = string_attribute(in);
    std::array<uint64_t, 4> numbers = {};
    for (uint64_t count = is_range ? in.number() : 2, i = 0; i < count; ++i)
      checked_at(numbers, i) = in.number();
    return fmt::format("loc({}:{}:{})", file, numbers[0], numbers[1]);
  }

  std::string spell_attribute(Cursor& in) {
    switch (const uint64_t code = in.number()) {
      case kArray: return absl::StrCat("[", attributes(in), "]");
      case kDictionary: return dictionary(in);
      case kString: return quoted_string(in.number());
      case kSymbol: return "@" + string_attribute(in);
      case kTypeAttribute: return type(in.number());
      case kUnit: return "unit";
      case kInteger:
      case kFloat: {
        const uint64_t own = in.number();
        const Scalar scalar = scalar_type(own);
        const uint64_t value = scalar.bits <= 8 ? in.little_endian(1) : in.signed_number();
        return absl::StrCat(spell_number(value, scalar), " : ", type(own));
      }
      case kCallSite: {
        const std::string callee = attribute(in.number());
        return fmt::format("loc(callsite({} at {}))", callee, attribute(in.number()));
      }
      case kLineAndColumn:
      case kRange: return spell_place(in, code == kRange);
      case kFused:
      case kFusedWithMetadata: {
        const std::string parts = attributes(in);
        if (code == kFusedWithMetadata) in.number();
        return fmt::format("loc(fused[{}])", parts);
      }
      case kNamedLocation: {
        const std::string name = string_attribute(in);
        return fmt::format("loc({}({}))", name, attribute(in.number()));
      }
      case kUnknownLocation: return "loc(unknown)";
      case kDenseArray: return spell_dense_array(in);
      case kDenseElements: {
        const std::string own = type(in.number());
        const Text raw = in.bytes(in.number());
        if (raw.empty()) return "dense<> : " + own;
        return absl::StrCat("dense<\"0x", absl::BytesToHexString(raw), "\"> : ", own);
      }
      default: throw Malformed{"it has an attribute that no graph has"};
    }
  }

  // The order of a value's uses changes no meaning.
  static void skip_use_orders(Cursor& in, uint64_t values) {
    for (uint64_t count = values > 1 ? in.number() : 1; count > 0; --count) {
      if (values > 1) in.number();
      for (uint64_t uses = in.flagged().number; uses > 0; --uses) in.number();
    }
  }

  std::string define(Scope& scope, uint64_t own_type) {
    expect(scope.next < scope.end, "a region has more values than it declares");
    scope.values[scope.next++] = {++names_, own_type};
    return absl::StrCat("%", names_);
  }

  void write_block(Cursor& in, Scope& scope) {
    const auto [ops, has_arguments] = in.flagged();
    if (has_arguments) {
      const size_t before = scope.next;
      const auto argument = [&] {
        const auto [own, has_location] = in.flagged();
        const std::string location = has_location ? attribute(in.number()) : "unknown";
        return fmt::format("{}: {} loc({})", define(scope, own), type(own), location);
      };
      absl::StrAppend(&ops_, "^start(", in.list(argument), "):\n");
      if (in.little_endian(1) != 0) skip_use_orders(in, scope.next - before);
    }
    for (uint64_t i = 0; i < ops; ++i) write_op(in, scope);
  }

  void write_region(Cursor& in, Scope& scope) {
    const uint64_t blocks = in.number();
    expect(blocks <= 1, "a region has several blocks");
    if (blocks == 0) return;
    const uint64_t count = in.number();
    expect(count <= allowance_ / sizeof(Value), "a count is wrong");
    spend(count * sizeof(Value));
    const size_t first = scope.values.size();
    const size_t outer_next = std::exchange(scope.next, first);
    const size_t outer_end = std::exchange(scope.end, first + count);
    scope.values.resize(scope.end);
    write_block(in, scope);
    scope.values.resize(first);
    scope.next = outer_next;
    scope.end = outer_end;
  }

  void write_regions(Cursor& in, Scope& outer) {
    expect(++open_regions_ <= kMaxNesting, "regions nest too deep");
    const auto [count, is_isolated] = in.flagged();
    Cursor apart(is_isolated ? in.section().contents : "");
    Scope own;
    for (uint64_t i = 0; i < count; ++i) {
      ops_ += i == 0 ? " ({\n" : ", {\n";
      write_region(is_isolated ? apart : in, is_isolated ? own : outer);
      ops_ += i + 1 == count ? "})" : "}";
    }
    apart.finish();
    --open_regions_;
  }

  void write_op(Cursor& in, Scope& scope) {
    const auto [dialect, name] = checked_at(op_names_, in.number());
    const uint64_t parts = in.little_endian(1);
    expect(
        (parts & ~(kAttributes | kResults | kOperands | kRegions | kUseOrders | kProperties)) == 0,
        "an op has a part that no graph's has");
    const std::string location = attribute(in.number());
    std::string named;
    if ((parts & kAttributes) != 0) {
      Cursor items = open_attribute(in.number(), kDictionary);
      named = dictionary(items);
    }
    const Cursor stored((parts & kProperties) != 0 ? checked_at(properties_, in.number()) : "");
    // Of the other dialects' ops, only a module and a mesh are supported, and need no properties.
    const Codec::Op op = codec_ && dialect == codec_->dialect()
                             ? codec_->spell_op(name, stored, parent_, *this)
                             : Codec::Op{absl::StrCat(dialect, ".", name), {}};
    spend(op.properties.size());
    std::vector<uint64_t> results;
    for (uint64_t count = (parts & kResults) != 0 ? in.number() : 0; count > 0; --count)
      results.push_back(in.number());
    std::vector<std::string> operands;
    std::vector<std::string> operand_types;
    for (uint64_t count = (parts & kOperands) != 0 ? in.number() : 0; count > 0; --count) {
      const Value& value = checked_at(scope.values, in.number());
      expect(value.name != 0, "a value is used before it is defined");
      operands.push_back(absl::StrCat("%", value.name));
      operand_types.push_back(type(value.type));
    }
    if ((parts & kUseOrders) != 0) skip_use_orders(in, results.size());

    std::vector<std::string> result_types;
    for (const uint64_t result : results) {
      result_types.push_back(type(result));
      absl::StrAppend(&ops_, define(scope, result),
                      result_types.size() == results.size() ? " = " : ", ");
    }
    ops_ += fmt::format("{}({})", quoted(op.name), fmt::join(operands, ", "));
    if (!op.properties.empty()) absl::StrAppend(&ops_, " <{", op.properties, "}>");
    const Text outer = std::exchange(parent_, op.name);
    if ((parts & kRegions) != 0) write_regions(in, scope);
    parent_ = outer;
    ops_ += fmt::format(" {} : ({}) -> ({}) loc({})\n", named, fmt::join(operand_types, ", "),
                        fmt::join(result_types, ", "), location);
  }

  const Codec* codec_;
  uint64_t allowance_;
  std::array<Cursor, kStoredProperties + 1> sections_;
  std::vector<Text> properties_;
  Text parent_;
  std::vector<Text> strings_;
  std::vector<Text> dialects_;
  std::vector<std::pair<Text, Text>> op_names_;
  std::vector<Entry> attributes_;
  std::vector<Entry> types_;
  std::string aliases_;
  std::string ops_;
  uint64_t names_ = 0;
  int depth_ = 0;
  int open_regions_ = 0;
};

}  // namespace

absl::StatusOr<std::string> bytecode_as_text(std::string_view bytecode, const Codec* codec) {
  try {
    return Decoder(bytecode, codec).text();
  } catch (const Malformed& malformed) {
    return error("the bytecode is malformed: {}", malformed.cause);
  }
}

}  // namespace tangram::ir
