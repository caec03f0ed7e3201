#include <absl/strings/strip.h>
#include <zip.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "compiler/support/status.h"
#include "frontends/files/array_files.h"

namespace tangram::files {
namespace {

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Source source_of(std::string_view contents) {
  return {zip_source_buffer_create(contents.data(), contents.size(), 0, nullptr), zip_source_free};
}

absl::StatusOr<Zip> open(const Source& source, int flags) {
  zip_error_t failure;
  zip_error_init(&failure);
  if (zip_t* zip = zip_open_from_source(source.get(), flags, &failure)) {
    zip_source_keep(source.get());  // The archive releases it too.
    return Zip(zip, zip_discard);
  }
  absl::Status status = error("this is not a .npz file: {}", zip_error_strerror(&failure));
  zip_error_fini(&failure);
  return status;
}

// No stream of deflate's grows more when it is inflated.
constexpr int64_t kMaxInflation = 1032;

// An archive that its entries keep open.
struct OpenZip {
  std::string contents;
  Zip zip = {nullptr, zip_discard};

  // Reads `count` bytes of an entry, after its first `skipped`. Only a read that reaches the end
  // tests the checksum.
  absl::Status read(zip_int64_t index, int64_t skipped, void* target, int64_t count,
                    bool to_the_end) const {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(zip.get(), index, 0), zip_fclose);
    if (!file) return error("cannot open it: {}", zip_strerror(zip.get()));
    std::string unused(kMaxNpyHeaderBytes, '\0');
    if (zip_fread(file.get(), unused.data(), skipped) == skipped &&
        zip_fread(file.get(), target, count) == count) {
      zip_int64_t more = 0;
      do {
        more = zip_fread(file.get(), unused.data(), to_the_end ? unused.size() : 1);
      } while (to_the_end && more > 0);
      if (more >= 0) return absl::OkStatus();
    }
    const bool has_cause = zip_error_code_zip(zip_file_get_error(file.get())) != ZIP_ER_OK;
    return error("cannot read it: {}", has_cause ? zip_file_strerror(file.get()) : "it ends early");
  }
};

absl::StatusOr<StoredArray> read_entry(const std::shared_ptr<const OpenZip>& archive,
                                       const zip_stat_t& entry) {
  if (entry.size / kMaxInflation > entry.comp_size)
    return error("it claims {} bytes, which a file of this size cannot hold", entry.size);
  const auto bytes = static_cast<int64_t>(entry.size);
  const auto index = static_cast<zip_int64_t>(entry.index);
  std::string start(std::min(bytes, kMaxNpyHeaderBytes), '\0');
  TG_RETURN_IF_ERROR(
      archive->read(index, 0, start.data(), std::ssize(start), /*to_the_end=*/false));
  TG_ASSIGN_OR_RETURN(NpyHeader header, parse_npy_header(start, bytes));
  header.array.read = [=, first = header.bytes,
                       count = header.array.byte_size()](std::byte* elements) {
    return archive->read(index, first, elements, count, /*to_the_end=*/true);
  };
  return header.array;
}

}  // namespace

absl::StatusOr<Archive> parse_npz(std::string contents) {
  if (contents.empty()) return error("the file is empty");
  const auto opened = std::make_shared<OpenZip>(std::move(contents));
  TG_ASSIGN_OR_RETURN(opened->zip, open(source_of(opened->contents), ZIP_RDONLY));
  zip_t* const zip = opened->zip.get();
  size_t unclaimed = opened->contents.size();
  Archive archive;
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip, 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(zip, i, 0, &entry) != 0)
      return error("cannot list the .npz file: {}", zip_strerror(zip));
    if (entry.comp_size > unclaimed) return error("its arrays overlap, or lie outside the file");
    unclaimed -= entry.comp_size;
    std::string_view name = entry.name;
    // A zip tool adds folders, and macOS its own records.
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    archive[std::string(absl::StripSuffix(name, ".npy"))] = read_entry(opened, entry);
  }
  return archive;
}

absl::StatusOr<std::string> serialize_npz(const NamedArrays& arrays) {
  const Source target = source_of({});
  std::deque<std::string> entries;  // They are read when the archive is closed.
  TG_ASSIGN_OR_RETURN(Zip zip, open(target, ZIP_TRUNCATE));
  const auto fail = [&] { return error("cannot make the .npz file: {}", zip_strerror(zip.get())); };
  zip_set_archive_flag(zip.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
  for (const auto& [name, array] : arrays) {
    Source source = source_of(entries.emplace_back(serialize_npy(array)));
    const zip_int64_t index =
        zip_file_add(zip.get(), (name + ".npy").c_str(), source.get(), ZIP_FL_ENC_UTF_8);
    if (index < 0) return fail();
    std::ignore = source.release();
    zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0);
  }
  if (zip_close(zip.get()) != 0) return fail();
  std::ignore = zip.release();

  zip_stat_t written;
  if (zip_source_stat(target.get(), &written) == 0 && zip_source_open(target.get()) == 0) {
    std::string contents(written.size, '\0');
    const zip_int64_t count = zip_source_read(target.get(), contents.data(), contents.size());
    zip_source_close(target.get());
    if (count == std::ssize(contents)) return contents;
  }
  return error("cannot make the .npz file: {}", zip_error_strerror(zip_source_error(target.get())));
}

}  // namespace tangram::files
