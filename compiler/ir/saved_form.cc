#include "compiler/ir/saved_form.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CRC.h>
#include <mlir/Bytecode/BytecodeWriter.h>
#include <mlir/IR/AsmState.h>

#include <algorithm>
#include <tuple>

#include "compiler/ir/builder.h"
#include "compiler/ir/control.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/reading.h"
#include "compiler/ir/status.h"

namespace tangram::ir {
namespace {

// MLIR's last before properties, whose layout may change with any of its releases.
constexpr int kBytecodeVersion = 4;

// MLIR's reader can crash on damaged bytecode, so a file has a checksum of all that follows it.
constexpr std::string_view kChecksumLabel = ", crc32 = ";
constexpr size_t kChecksumDigits = 8;

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:08x}", llvm::crc32(llvm::arrayRefFromStringRef(bytes)));
}

bool is_damaged(std::string_view contents) {
  const size_t label = contents.substr(0, 64).find(kChecksumLabel);
  if (!is_bytecode(contents) || label == std::string_view::npos) return false;
  const std::string_view rest = contents.substr(label + kChecksumLabel.size());
  return rest.size() < kChecksumDigits ||
         !rest.starts_with(checksum_of(rest.substr(kChecksumDigits)));
}

absl::Status check_version(std::optional<int64_t> version) {
  if (!version || *version < 1) {
    return error(
        "the graph has no format version; it should start with "
        "`module attributes {{tg.version = {} : i32}}`",
        kFormatVersion);
  }
  if (*version <= kFormatVersion) return absl::OkStatus();
  return error(
      "the graph has format version {}, and this Tangram reads up to {}; a newer one is needed",
      *version, kFormatVersion);
}

std::string with_origins(llvm::StringRef text, const mlir::AsmState::LocationMap& positions) {
  llvm::DenseMap<unsigned, Location> origins;
  for (const auto& [op, position] : positions) {
    if (Op(op).kind() != OpKind::Foreign) origins[position.first] = Op(op).location();
  }
  std::string listing;
  llvm::raw_string_ostream stream(listing);
  unsigned number = 0;
  for (llvm::StringRef line : llvm::split(text.rtrim(), '\n')) {
    const Location origin = origins.lookup(++number);
    std::string note = origin.label();
    const std::string place = origin.place();
    note += (note.empty() || place.empty() ? "" : ", ") + place;
    std::ranges::replace_if(note, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    stream << line << (note.empty() ? "" : "  // ") << note << "\n";
  }
  return listing;
}

}  // namespace

std::string serialize(const Graph& graph, Encoding encoding) {
  const mlir::OwningOpRef<mlir::Operation*> module = graph.mlir()->clone();
  const auto i32 = mlir::IntegerType::get(module.get()->getContext(), 32);
  module.get()->setAttr(kVersionAttribute, mlir::IntegerAttr::get(i32, kFormatVersion));

  std::string contents;
  llvm::raw_string_ostream stream(contents);
  if (encoding == Encoding::kBytecode) {
    // The producer's name is plain text at the head of the file.
    const std::string producer = fmt::format("{} = {}{}{}", kVersionAttribute.data(),
                                             kFormatVersion, kChecksumLabel, checksum_of(""));
    mlir::BytecodeWriterConfig config(producer);
    config.setDesiredBytecodeVersion(kBytecodeVersion);
    // Fails only for a version of the bytecode format that MLIR does not have.
    std::ignore = mlir::writeBytecodeToFile(module.get(), stream, config);
    const size_t start = contents.find(kChecksumLabel) + kChecksumLabel.size();
    contents.replace(start, kChecksumDigits,
                     checksum_of(std::string_view(contents).substr(start + kChecksumDigits)));
    return contents;
  }
  mlir::OpPrintingFlags flags;
  flags.assumeVerified().enableDebugInfo(encoding == Encoding::kText);
  mlir::AsmState::LocationMap lines;
  mlir::AsmState state(module.get(), flags, &lines);
  module.get()->print(stream, state);
  if (!contents.ends_with('\n')) contents += '\n';
  return encoding == Encoding::kText ? contents : with_origins(contents, lines);
}

std::optional<int> declared_version(std::string_view contents) {
  for (llvm::StringRef rest = contents; !rest.empty();) {
    rest = rest.split(kVersionAttribute).second.ltrim();
    if (!rest.consume_front("=")) continue;
    rest = rest.ltrim();
    if (int version = 0; !rest.consumeInteger(10, version)) return version;
  }
  return std::nullopt;
}

absl::Status check_readable(std::string_view contents) {
  if (is_damaged(contents)) return error("the file is damaged: its checksum does not match");
  return check_version(declared_version(contents).value_or(kFormatVersion));
}

absl::StatusOr<Graph> parse_saved(std::string_view contents, std::string_view file_name,
                                  std::string_view entry) {
  TG_RETURN_IF_ERROR(at(file_name, check_readable(contents)));
  TG_ASSIGN_OR_RETURN(const auto module, parse_module(contents, file_name, shared_context()));
  const auto version = module.get()->getAttrOfType<mlir::IntegerAttr>(kVersionAttribute);
  TG_RETURN_IF_ERROR(
      at(file_name, check_version(version ? version.getValue().trySExtValue() : std::nullopt)));

  const Translator tg{
      .locate = [](mlir::Location location) { return from_mlir(location); },
      .describe =
          [](Function function) { return std::pair(function.arguments(), function.results()); },
      .translate = [](mlir::Operation* op, const Values& operands,
                      const Regions& regions) -> absl::StatusOr<Values> {
        if (Op(op).kind() == OpKind::Foreign) return error("{} is not a Tangram op", Op(op).name());
        if (is_matrix_op(Op(op).kind()) && Op(op).spec().integer("split") != 0)
          return error("{} cannot be read with `split`, which is for the back end", Op(op).name());
        if (!is_control(Op(op).kind())) return Builder::current().clone(Op(op), operands);
        const Control control(Op(op), operands);
        return control.with_regions([&](int64_t region, const Values& own) {
          return regions.inline_one(region, join(control.invariants, own));
        });
      },
  };
  return at(file_name, read_entry(*module, entry, tg));
}

}  // namespace tangram::ir
