#include <absl/strings/strip.h>
#include <zip.h>

#include <deque>
#include <memory>

#include "compiler/ir/status.h"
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

// Reads to the end, where the checksum is tested, and trusts no size that the archive states.
template <typename Read>
std::optional<std::string> read_all(Read read) {
  std::string contents;
  std::string piece(1 << 16, '\0');
  for (;;) {
    const zip_int64_t count = read(piece.data(), piece.size());
    if (count <= 0) return count == 0 ? std::optional(std::move(contents)) : std::nullopt;
    contents.append(piece, 0, count);
  }
}

absl::StatusOr<StoredArray> read_entry(zip_t* zip, zip_int64_t index) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(zip, index, 0),
                                                                zip_fclose);
  if (!file) return error("cannot open it: {}", zip_strerror(zip));
  const auto contents =
      read_all([&](char* data, size_t size) { return zip_fread(file.get(), data, size); });
  if (!contents) return error("cannot read it: {}", zip_file_strerror(file.get()));
  return parse_npy(*contents);
}

}  // namespace

absl::StatusOr<Archive> parse_npz(std::string_view contents) {
  const Source source = source_of(contents);
  if (contents.empty()) return error("the file is empty");
  TG_ASSIGN_OR_RETURN(const Zip zip, open(source, ZIP_RDONLY));
  Archive archive;
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip.get(), 0); ++i) {
    const char* name = zip_get_name(zip.get(), i, 0);
    if (!name) return error("cannot list the .npz file: {}", zip_strerror(zip.get()));
    archive[std::string(absl::StripSuffix(name, ".npy"))] = read_entry(zip.get(), i);
  }
  return archive;
}

absl::StatusOr<std::string> serialize_npz(
    const std::vector<std::pair<std::string, Array>>& arrays) {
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

  zip_source_open(target.get());
  auto contents =
      read_all([&](char* data, size_t size) { return zip_source_read(target.get(), data, size); });
  zip_source_close(target.get());
  if (!contents) return error("cannot make the .npz file");
  return *std::move(contents);
}

}  // namespace tangram::files
