#include "tests/gpu/mock_driver/ptx.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>
#include <stdexcept>

#include "tests/gpu/mock_driver/memory.h"

namespace mock_driver {
namespace {

using Kind = Instruction::Kind;

std::vector<std::string> tokens_of(std::string_view text) {
  const auto is_word = [](char c) {
    return std::isalnum(c) != 0 || std::strchr("_$%.", c) != nullptr;
  };
  std::vector<std::string> tokens;
  for (size_t i = 0; i < text.size();) {
    size_t end = i + 1;
    if (text.substr(i).starts_with("//")) {
      end = std::min(text.find('\n', i), text.size());
    } else if (std::isspace(text[i]) == 0) {
      if (text[i] == '"') end = text.find('"', end) + 1;
      while ((is_word(text[i]) || text[i] == '-') && end < text.size() && is_word(text[end])) ++end;
      tokens.emplace_back(text.substr(i, end - i));
    }
    i = end;
  }
  return tokens;
}

bool is_number(const std::string& word) { return std::isdigit(word[0]) != 0 || word[0] == '-'; }

uint64_t number_of(const std::string& word) {
  const bool is_float = word.starts_with("0f") || word.starts_with("0d");
  return is_float ? std::stoull(word.substr(2), nullptr, 16) : std::stoull(word, nullptr, 0);
}

struct Declaration {
  std::string name;
  int64_t element_bytes = 1;
  int64_t bytes = 0;
};

class Parser {
 public:
  Parser(std::string_view text, Module& module) : tokens_(tokens_of(text)), module_(module) {
    while (position_ < tokens_.size()) {
      const std::string word = next();
      if (word == ".version" || word == ".target" || word == ".address_size") {
        next();
      } else if (word == ".entry" || word == ".func") {
        parse_function();
      } else if (word == ".global" || word == ".const" || word == ".shared") {
        parse_global(word == ".shared");
      } else if (word != ".visible" && word != ".extern") {
        throw std::runtime_error("unknown directive " + word);
      }
    }
  }

 private:
  const std::string& peek() const { return tokens_.at(position_); }
  const std::string& next() { return tokens_.at(position_++); }
  bool accept(std::string_view word) { return peek() == word && ++position_ > 0; }

  // Up to and including `closing`.
  template <typename Parse>
  void parse_list(std::string_view closing, Parse parse) {
    while (!accept(closing)) {
      parse();
      accept(",");
    }
  }

  Declaration parse_declaration() {
    Declaration declared;
    while (peek().starts_with('.') || is_number(peek())) {
      const std::string& word = next();
      if (const std::optional<Type> type = type_named(word.substr(1)))
        declared.element_bytes = type->bits / 8;
    }
    declared.name = next();
    declared.bytes = declared.element_bytes;
    if (accept("[")) parse_list("]", [&] { declared.bytes *= number_of(next()); });
    return declared;
  }

  void parse_global(bool is_shared) {
    const auto [name, element_bytes, bytes] = parse_declaration();
    const uint64_t address =
        module_.allocations.emplace_back(allocate(bytes, /*is_managed=*/false));
    std::byte* element = view(address, bytes);
    std::memset(element, 0, bytes);
    globals_[name] = {address, is_shared ? bytes : 0};
    for (std::string word = next(); word != ";"; word = next()) {
      if (word == "=" || word == "{" || word == "}" || word == ",") continue;
      const uint64_t value = number_of(word);
      element = std::copy_n(reinterpret_cast<const std::byte*>(&value), element_bytes, element);
    }
  }

  int new_slot(const std::string& name, uint64_t value) {
    function_.slots.push_back(value);
    return slots_[name] = static_cast<int>(function_.slots.size()) - 1;
  }

  int slot_for(const std::string& word) {
    if (slots_.contains(word)) return slots_[word];
    if (word.starts_with('%') && word.find('.') != std::string::npos)
      throw std::runtime_error("unknown register " + word);
    if (!globals_.contains(word))
      return new_slot(word, is_number(word) ? number_of(word) : ~uint64_t{0});
    if (globals_[word].second > 0) function_.shared.push_back(globals_[word]);
    return new_slot(word, globals_[word].first);
  }

  Variable parse_variable() {
    const Declaration declared = parse_declaration();
    const Variable variable{new_slot(declared.name, 0), function_.variable_bytes, declared.bytes};
    function_.variable_bytes += (declared.bytes + 15) / 16 * 16;
    return function_.variables.emplace_back(variable);
  }

  void parse_function() {
    function_ = {.module = &module_.functions};
    slots_ = {{"%tid.x", 0}, {"%ctaid.x", 1}, {"%ntid.x", 2}};
    if (accept("(")) parse_list(")", [&] { function_.returned.push_back(parse_variable()); });
    const std::string name = next();
    if (accept("(")) parse_list(")", [&] { function_.parameters.push_back(parse_variable()); });
    while (peek() != "{") {
      const std::string& word = next();
      if (word == ";") return;
      if (word == ".maxntid") function_.most_threads = number_of(next());
    }
    parse_body();
    module_.functions[name] = std::move(function_);
  }

  void parse_body() {
    std::map<std::string, int> labels;
    std::map<std::string, std::vector<std::string>> tables;
    int depth = 0;
    do {
      if (peek() == "{" || peek() == "}") {
        depth += next() == "{" ? 1 : -1;
      } else if (peek() == ".param" || peek() == ".local") {
        parse_variable();
      } else if (accept(".shared")) {
        parse_global(/*is_shared=*/true);
      } else if (peek() == ".reg" || peek() == ".pragma" || peek() == ";") {
        while (next() != ";") {
        }
      } else if (tokens_.at(position_ + 1) == ":") {
        const std::string label = next();
        next();
        labels[label] = static_cast<int>(function_.instructions.size());
        if (accept(".branchtargets")) parse_list(";", [&] { tables[label].push_back(next()); });
      } else {
        function_.instructions.push_back(parse_instruction());
      }
    } while (depth > 0);
    for (Instruction& branch : function_.instructions) {
      if (branch.kind != Kind::kBranch) continue;
      for (const std::string& label :
           tables.contains(branch.callee) ? tables[branch.callee] : std::vector{branch.callee})
        branch.targets.push_back(labels.at(label));
    }
  }

  Instruction parse_instruction() {
    static const std::map<std::string, Kind> kinds = {
        {"mov", Kind::kMove},    {"cvta", Kind::kMove},    {"ld", Kind::kLoad},
        {"st", Kind::kStore},    {"atom", Kind::kAtomic},  {"bra", Kind::kBranch},
        {"brx", Kind::kBranch},  {"call", Kind::kCall},    {"ret", Kind::kReturn},
        {"bar", Kind::kBarrier}, {"shfl", Kind::kShuffle}, {"exit", Kind::kUnreachable}};
    Instruction instruction;
    if (accept("@")) {
      instruction.runs_unless = accept("!");
      instruction.guard = slot_for(next());
    }
    instruction.form = Form(next());
    const std::string& name = instruction.form.words[0];
    const Kind kind = instruction.kind = kinds.contains(name) ? kinds.at(name) : Kind::kCompute;
    if (kind == Kind::kCompute || kind == Kind::kAtomic)
      instruction.operation = operation_for(instruction.form);
    if (kind == Kind::kShuffle && !instruction.form.has("bfly"))
      throw std::runtime_error("unknown shuffle");

    bool is_result = kind != Kind::kStore && kind != Kind::kBranch && kind != Kind::kBarrier;
    parse_list(";", [&] {
      parse_operand(instruction, is_result ? instruction.results : instruction.sources);
      is_result = false;
    });
    return instruction;
  }

  void parse_operand(Instruction& instruction, std::vector<int>& slots) {
    const auto add = [&] { slots.push_back(slot_for(next())); };
    if (accept("[")) {
      instruction.address = slot_for(next());
      if (accept("+")) instruction.offset = static_cast<int64_t>(number_of(next()));
      next();
    } else if (peek() == "{" || peek() == "(") {
      parse_list(next() == "{" ? "}" : ")", add);
    } else if (instruction.kind == Kind::kCall || peek().starts_with("$L")) {
      instruction.callee = next();
    } else {
      add();
      if (accept("|")) add();
    }
  }

  std::vector<std::string> tokens_;
  size_t position_ = 0;
  Module& module_;
  std::map<std::string, std::pair<uint64_t, int64_t>>
      globals_;  // The address, and the size if shared.
  Function function_;
  std::map<std::string, int> slots_;
};

}  // namespace

Module::Module(std::string_view ptx) { const Parser parser(ptx, *this); }

Module::~Module() {
  for (uint64_t address : allocations) release(address);
}

}  // namespace mock_driver
