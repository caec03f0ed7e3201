#include "frontends/files/file.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include "compiler/ir/status.h"

namespace tangram::files {
namespace {

namespace fs = llvm::sys::fs;

std::error_code write_all(llvm::raw_fd_ostream&& stream, std::string_view contents) {
  stream << contents;
  stream.flush();
  const std::error_code failure = stream.error();
  stream.clear_error();  // Or the stream's destructor ends the process.
  return failure;
}

// llvm::writeToOutput would end the process on a full disk, and rename a file over a device.
std::error_code write_or_replace(std::string_view path, std::string_view contents) {
  std::error_code failure;
  if (path == "-" || (fs::exists(path) && !fs::is_regular_file(path))) {
    llvm::raw_fd_ostream stream(path, failure);
    return failure ? failure : write_all(std::move(stream), contents);
  }
  int descriptor = -1;
  llvm::SmallString<256> temporary;
  failure = fs::createUniqueFile(llvm::Twine(path) + ".%%%%%%", descriptor, temporary);
  if (failure) return failure;
  llvm::FileRemover remover(temporary);
  failure = write_all(llvm::raw_fd_ostream(descriptor, /*shouldClose=*/true), contents);
  return failure ? failure : fs::rename(temporary, path);
}

}  // namespace

absl::StatusOr<std::string> read_file(std::string_view path) {
  const auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer) return at(path, error("cannot read the file: {}", buffer.getError().message()));
  return (*buffer)->getBuffer().str();
}

absl::Status write_file(std::string_view path, std::string_view contents) {
  const std::error_code failure = write_or_replace(path, contents);
  if (failure)
    return at(path == "-" ? "<stdout>" : path,
              error("cannot write the file: {}", failure.message()));
  return absl::OkStatus();
}

}  // namespace tangram::files
