#include "compiler/target/symbols.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/strip.h>

#include <mutex>
#include <string>

namespace tangram {
namespace {

struct Table {
  static Table& instance() {
    static auto* const table = new Table;
    return *table;
  }

  std::mutex mutex;
  absl::flat_hash_map<std::string, const void*> addresses;
};

}  // namespace

const void* register_symbol(std::string_view name, const void* address) {
  Table& table = Table::instance();
  const std::scoped_lock lock(table.mutex);
  const auto [entry, is_new] = table.addresses.try_emplace(name, address);
  return is_new ? nullptr : entry->second;
}

const void* find_symbol(std::string_view name) {
  Table& table = Table::instance();
  const std::scoped_lock lock(table.mutex);
  const auto found = table.addresses.find(name);
  return found == table.addresses.end() ? nullptr : found->second;
}

absl::Status missing_function(std::string_view symbol) {
  return error(ErrorKind::custom_call,
               "the graph calls the function {}, which is not registered\nhelp: call "
               "tangram::register_function first, or give the command --load LIBRARY",
               absl::StripPrefix(symbol, kUserPrefix));
}

}  // namespace tangram
