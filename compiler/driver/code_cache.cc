#include "compiler/driver/code_cache.h"

#include <link.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <span>

#include "compiler/ir/effects.h"
#include "compiler/ir/saved_form.h"
#include "compiler/support/host.h"
#include "compiler/support/status.h"

namespace tangram::driver {
namespace {

constexpr std::chrono::days kKeptUnused{30};
constexpr uint64_t kMostBytes = uint64_t{4} << 30;

std::string digest_of(llvm::StringRef bytes) {
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(bytes)), /*LowerCase=*/true);
}

// A message or a path need not be UTF-8, which JSON has to be.
llvm::json::Value as_json(const codegen::Failure& failure) {
  return llvm::json::Object{{"kind", static_cast<int64_t>(failure.kind)},
                            {"file", llvm::toHex(failure.place.file)},
                            {"line", failure.place.line},
                            {"column", failure.place.column},
                            {"message", llvm::toHex(failure.message)},
                            {"detail", static_cast<int64_t>(failure.detail)}};
}

codegen::Failure failure_from(const llvm::json::Object& fields) {
  const auto number = [&](llvm::StringRef name) {
    return static_cast<unsigned>(fields.getInteger(name).value());
  };
  const auto text = [&](llvm::StringRef name) {
    return llvm::fromHex(fields.getString(name).value());
  };
  return {static_cast<ErrorKind>(number("kind")),
          {text("file"), number("line"), number("column")},
          text("message"),
          static_cast<runtime::FailureDetail>(number("detail"))};
}

// The compiler's own machine code stands for its version, so no edit to it can leave stale entries.
const std::string& compiler_digest() {
  static const auto* const digest = [] {
    auto* all = new std::string(LLVM_VERSION_STRING);
    const auto add_if_ours = [](dl_phdr_info* library, size_t, void* text) {
      const std::span segments(library->dlpi_phdr, library->dlpi_phnum);
      const uintptr_t here = reinterpret_cast<uintptr_t>(&digest_of) - library->dlpi_addr;
      if (std::ranges::none_of(segments, [&](const auto& segment) {
            return here - segment.p_vaddr < segment.p_memsz;
          }))
        return 0;
      for (const auto& segment : segments) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
        const auto* const start = std::bit_cast<const char*>(library->dlpi_addr + segment.p_vaddr);
        *static_cast<std::string*>(text) += digest_of({start, segment.p_filesz});
      }
      return 1;
    };
    dl_iterate_phdr(add_if_ours, all);
    return all;
  }();
  return *digest;
}

}  // namespace

const char* code_cache_folder() {
  const char* const folder = std::getenv("TANGRAM_CODE_CACHE");
  return folder && *folder != '\0' ? folder : nullptr;
}

std::optional<CacheEntry> CacheEntry::of(ir::Function function, const TargetInfo& target) {
  const char* const folder = code_cache_folder();
  if (!folder) return std::nullopt;
  std::string all = fmt::format("{} {} {} {} {} {}\n", compiler_digest(), cpu::host_description(),
                                target.processor.model, target.processor.features, target.threads,
                                target.vector_bytes);
  all += generic_text(function);
  // A require's place is part of its message.
  for (ir::Op op : function.nested_ops()) {
    if (may_fail(op)) all += fmt::format("{}\n", op.location().place());
  }
  return CacheEntry(folder, digest_of(all));
}

// With the key, so that a file under another's name is damaged too.
std::string CacheEntry::checksum_of(std::string_view contents) const {
  return digest_of(key_ + digest_of(contents));
}

// A file has a line with the checksum of the rest, a line of JSON, and the objects.
std::optional<cpu::Code> CacheEntry::read() const {
  const auto file = llvm::MemoryBuffer::getFile(
      path(), /*IsText=*/false, /*RequiresNullTerminator=*/false, /*IsVolatile=*/true);
  if (!file) return std::nullopt;
  const auto [checksum, contents] = (*file)->getBuffer().split('\n');
  if (checksum != checksum_of(contents)) return std::nullopt;

  auto [line, objects] = contents.split('\n');
  const llvm::json::Value header = llvm::cantFail(llvm::json::parse(line));
  const llvm::json::Object& fields = *header.getAsObject();
  cpu::Code code{{}, fields.getInteger("workspace_bytes").value(), {}, {}};
  for (const llvm::json::Value& symbol : *fields.getArray("symbols"))
    code.symbols.emplace(symbol.getAsString().value());
  for (const llvm::json::Value& size : *fields.getArray("sizes")) {
    code.objects.push_back(objects.take_front(size.getAsInteger().value()).str());
    objects = objects.drop_front(code.objects.back().size());
  }
  for (const llvm::json::Value& item : *fields.getArray("failures"))
    code.failures.push_back(failure_from(*item.getAsObject()));
  return code;
}

void CacheEntry::write(const cpu::Code& code) const {
  std::string contents;
  llvm::raw_string_ostream(contents)
      << llvm::json::Value(llvm::json::Object{{"workspace_bytes", code.workspace_bytes},
                                              {"sizes", ir::map(code.objects, &std::string::size)},
                                              {"failures", ir::map(code.failures, as_json)},
                                              {"symbols", llvm::json::Array(code.symbols)}})
      << '\n'
      << llvm::join(code.objects, "");

  const std::error_code failure = replace_file(checksum_of(contents) + '\n' + contents);
  if (!failure) {
    llvm::pruneCache(folder_, {.Expiration = kKeptUnused,
                               .MaxSizePercentageOfAvailableSpace = 0,
                               .MaxSizeBytes = kMostBytes,
                               .MaxSizeFiles = 0});
  } else if (static std::atomic_flag has_warned; !has_warned.test_and_set()) {
    warn("tangram",
         fmt::format("cannot keep compiled code in {}, which TANGRAM_CODE_CACHE names: {}", folder_,
                     cause_of(failure.value())));
  }
}

// Not llvm::writeToOutput, which would take over the process's signal handlers.
std::error_code CacheEntry::replace_file(std::string_view contents) const {
  namespace fs = llvm::sys::fs;
  if (!is_within_file_limit(contents.size()))
    return std::make_error_code(std::errc::file_too_large);
  if (const auto failure = fs::create_directories(folder_, /*IgnoreExisting=*/true, fs::owner_all))
    return failure;
  int descriptor = -1;
  llvm::SmallString<256> draft;
  if (const auto failure = fs::createUniqueFile(path() + ".%%%%%%%%", descriptor, draft))
    return failure;
  const llvm::FileRemover remover(draft);
  llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  file << contents;
  file.close();
  const std::error_code failure = file.error();
  // A stream that ends with an error, as on a full disk, would end the process.
  file.clear_error();
  return failure ? failure : fs::rename(draft, path());
}

}  // namespace tangram::driver
