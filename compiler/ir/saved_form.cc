#include "compiler/ir/saved_form.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBufferRef.h>
#include <mlir/Bytecode/BytecodeReader.h>
#include <mlir/Bytecode/BytecodeWriter.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/AsmState.h>

#include <algorithm>
#include <tuple>

#include "compiler/ir/builder.h"
#include "compiler/ir/bytecode.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/constants.h"
#include "compiler/ir/control.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/migration.h"
#include "compiler/ir/reading.h"
#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

// For the work on one file. Unlike the shared context, it takes the file's constants with it.
struct FileContext : mlir::MLIRContext {
  FileContext() : MLIRContext(Threading::DISABLED) {
    loadDialect<tg::TgDialect, mlir::func::FuncDialect>();
    printOpOnDiagnostic(false);
  }
};

// A copy of an op of the shared context, whose constants have their values in them.
mlir::OwningOpRef<mlir::Operation*> with_values(mlir::Operation* op, FileContext& context) {
  // Bytecode is MLIR's only way from one context to another. Neither step can fail on its own work.
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  std::ignore = mlir::writeBytecodeToFile(op, stream);
  mlir::Block block;
  std::ignore = mlir::readBytecodeFile({bytes, "graph"}, &block,
                                       mlir::ParserConfig(&context, /*verifyAfterParse=*/false));
  mlir::Operation* const copy = &block.front();
  copy->remove();
  copy->walk([](mlir::Operation* inner) {
    // Those of `tangram opt` are not in the shared context, and have theirs.
    if (Op(inner).kind() == OpKind::Constant && !inner->hasAttr("value")) restore_value(Op(inner));
  });
  return copy;
}

// The same label and line, in the shared context.
Location shared_copy(mlir::Location location) {
  const auto line = location->findInstanceOf<mlir::FileLineColRange>();
  const Location place =
      line ? Location::at(line.getFilename().getValue(), line.getStartLine(), line.getStartColumn())
           : Location();
  const auto named = mlir::dyn_cast<mlir::NameLoc>(location);
  return named ? place.labelled(named.getName().getValue()) : place;
}

absl::StatusOr<Values> shared_copy(Op op, const Values& operands, const Regions& regions) {
  if (op.kind() == OpKind::Foreign) return error("{} is not a Tangram op", op.name());
  if (is_control(op.kind())) {
    const Control control(op, operands);
    return control.with_regions([&](int64_t region, const Values& own) {
      return regions.inline_one(region, concat(control.invariants, own));
    });
  }
  Builder& builder = Builder::current();
  builder.set_location(shared_copy(op.mlir()->getLoc()));
  if (op.kind() == OpKind::Constant) {
    // A splat may stand for more elements than there is memory for, so it is never written out.
    mlir::OperationState state(to_mlir(builder.location(), &shared_context()), op.name());
    state.attributes.push_back(constant_attribute(stored_elements(op), builder.function()));
    state.addTypes(to_mlir(op.result().type(), &shared_context()));
    const mlir::OwningOpRef<mlir::Operation*> model = mlir::Operation::create(state);
    return builder.clone(Op(model.get()), {});
  }
  const OpSpec spec = op.spec();
  if (spec.kind != OpKind::CustomCall) return Values{builder.create(spec, operands)};
  TG_RETURN_IF_ERROR(require_complex_whole(spec));
  return builder.create_call(spec, operands);
}

// A changed bit may leave a valid graph. So the name of a file's producer, which follows the magic
// number and MLIR's version, ends in a checksum of all that follows it.
std::string head_of(int version, std::string_view rest) {
  return fmt::format("ML\xEFR{}{} = {}, crc32 = {:08x}",
                     static_cast<char>(2 * kBytecodeVersion + 1), kVersionAttribute.data(), version,
                     llvm::crc32(llvm::arrayRefFromStringRef(rest)));
}

std::string_view after_head(std::string_view bytecode) {
  return bytecode.substr(std::min(bytecode.find('\0'), bytecode.size()));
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
    const std::string place = format_as(origin.place());
    note += (note.empty() || place.empty() ? "" : ", ") + place;
    std::ranges::replace_if(note, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    if (!llvm::json::isUTF8(note)) note = llvm::json::fixUTF8(note);
    stream << line << (note.empty() ? "" : "  // ") << note << "\n";
  }
  return listing;
}

}  // namespace

std::string with_checksum(std::string_view bytecode) {
  return head_of(kFormatVersion, after_head(bytecode)).append(after_head(bytecode));
}

std::string serialize(const Graph& graph, Encoding encoding) {
  FileContext context;
  const auto module = with_values(graph.mlir(), context);
  const auto i32 = mlir::IntegerType::get(&context, 32);
  module.get()->setAttr(kVersionAttribute, mlir::IntegerAttr::get(i32, kFormatVersion));

  std::string contents;
  llvm::raw_string_ostream stream(contents);
  if (encoding == Encoding::kBytecode) {
    mlir::BytecodeWriterConfig config;
    config.setDesiredBytecodeVersion(kBytecodeVersion);
    // Fails only for a version of the bytecode format that MLIR does not have.
    std::ignore = mlir::writeBytecodeToFile(module.get(), stream, config);
    return with_checksum(contents);
  }
  mlir::OpPrintingFlags flags;
  flags.assumeVerified().enableDebugInfo(encoding == Encoding::kText);
  mlir::AsmState::LocationMap lines;
  mlir::AsmState state(module.get(), flags, &lines);
  module.get()->print(stream, state);
  if (!contents.ends_with('\n')) contents += '\n';
  return encoding == Encoding::kText ? contents : with_origins(contents, lines);
}

std::string generic_text(Function function) {
  FileContext context;
  std::string text;
  llvm::raw_string_ostream stream(text);
  with_values(function.mlir(), context)
      .get()
      ->print(stream, mlir::OpPrintingFlags().printGenericOpForm().useLocalScope());
  return text;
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
  return check_version(declared_version(contents).value_or(kFormatVersion));
}

absl::StatusOr<std::string> decode_bytecode(std::string_view contents) {
  const int version = declared_version(contents).value_or(kFormatVersion);
  TG_RETURN_IF_ERROR(check_version(version));
  if (contents.starts_with(head_of(version, after_head(contents))))
    return bytecode_as_text(contents);
  return error("the file is damaged, or another program wrote it: its checksum does not match");
}

absl::StatusOr<Graph> parse_saved(std::string_view contents, std::string_view file_name,
                                  std::string_view entry) {
  TG_RETURN_IF_ERROR(at(file_name, check_readable(contents)));
  std::string decoded;
  if (is_bytecode(contents)) {
    TG_ASSIGN_OR_RETURN(decoded, at(file_name, decode_bytecode(contents)));
    contents = decoded;
  }
  FileContext context;
  TG_ASSIGN_OR_RETURN(const auto module, parse_module(contents, file_name, context));
  const auto version = module.get()->getAttrOfType<mlir::IntegerAttr>(kVersionAttribute);
  TG_RETURN_IF_ERROR(
      at(file_name, check_version(version ? version.getValue().trySExtValue() : std::nullopt)));

  TG_RETURN_IF_ERROR(at(file_name, first_diagnostic(context, [&] { return migrate(*module); })));
  const Translator tg{
      .locate = [](mlir::Location location) { return shared_copy(location); },
      .describe =
          [](Function function) { return std::pair(function.arguments(), function.results()); },
      .translate = [](mlir::Operation* op, const Values& operands,
                      const Regions& regions) { return shared_copy(Op(op), operands, regions); },
  };
  return at(file_name, read_entry(*module, entry, tg));
}

}  // namespace tangram::ir
