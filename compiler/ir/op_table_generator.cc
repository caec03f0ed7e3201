// A TableGen back end. It gives the ops' properties to code that does not include MLIR, and their
// summaries to the manual.

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/TableGen/Error.h>
#include <llvm/TableGen/Main.h>
#include <llvm/TableGen/Record.h>

#include <map>
#include <string>

namespace {

using llvm::Record;
using llvm::StringRef;

// "Any", for a field that holds Tg_Any.
StringRef choice(const Record& op, StringRef field) {
  return op.getValueAsDef(field)->getName().split('_').second;
}

// Null for what an OpSpec does not hold.
const char* cpp_type(const Record& argument) {
  static const auto* const types = new std::map<StringRef, const char*>{
      {"I64Attr", "int64_t"}, {"DenseI64ArrayAttr", "Ints"}, {"StrAttr", "std::string"}};
  if (argument.isSubClassOf("OptionalAttr")) return cpp_type(*argument.getValueAsDef("baseAttr"));
  const auto found = types->find(argument.getName());
  return found == types->end() ? nullptr : found->second;
}

void write_table(llvm::raw_ostream& out, const llvm::RecordKeeper& records) {
  std::map<StringRef, StringRef> attributes;
  out << "#ifdef TANGRAM_OP\n";
  for (const Record* op : records.getAllDerivedDefinitions("Tg_Op")) {
    out << llvm::formatv("TANGRAM_OP({}, \"{}\", {}, {}, {}, {}, {}, {})\n",
                         op->getName().split('_').second.drop_back(StringRef("Op").size()),
                         op->getValueAsString("opName"), op->getValueAsString("form"),
                         choice(*op, "elements"), op->getValueAsInt("cost"),
                         choice(*op, "linearity"), choice(*op, "padding"), choice(*op, "effects"));
    const llvm::DagInit& arguments = *op->getValueAsDag("arguments");
    for (unsigned i = 0; i < arguments.getNumArgs(); ++i) {
      const char* type = cpp_type(*llvm::cast<llvm::DefInit>(arguments.getArg(i))->getDef());
      if (type && attributes.try_emplace(arguments.getArgNameStr(i), type).first->second != type)
        llvm::PrintFatalError(op, "another op has an attribute of this name and another type");
    }
  }
  out << "#endif\n#ifdef TANGRAM_ATTRIBUTE\n";
  for (const auto& [name, type] : attributes)
    out << llvm::formatv("TANGRAM_ATTRIBUTE({}, {})\n", name, type);
  out << "#endif\n";
}

void write_manual(llvm::raw_ostream& out, const llvm::RecordKeeper& records) {
  std::map<StringRef, const Record*> ops;
  for (const Record* op : records.getAllDerivedDefinitions("Tg_Op"))
    ops[op->getValueAsString("opName")] = op;
  for (const auto& [name, op] : ops) {
    out << llvm::formatv("| `tg.{}` | {} | {} |\n", name, choice(*op, "elements").lower(),
                         op->getValueAsString("summary"));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const llvm::cl::opt<bool> manual("manual", llvm::cl::desc("Write the rows of docs/dialect.md"));
  llvm::cl::ParseCommandLineOptions(argc, argv);
  return llvm::TableGenMain(argv[0],
                            [&](llvm::raw_ostream& out, const llvm::RecordKeeper& records) {
                              (manual ? write_manual : write_table)(out, records);
                              return false;
                            });
}
