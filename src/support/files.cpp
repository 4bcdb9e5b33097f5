#include "support/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include <unistd.h>

#include "support/escape.hpp"

namespace poolproof::support {
namespace {

namespace fs = std::filesystem;

Error system_error(const fs::path& path, std::string_view action, std::error_code code) {
  return file_error(ErrorKind::system, path, std::string(action) + ": " + code.message());
}

std::error_code last_error() { return {errno, std::generic_category()}; }

/// `mode` is fopen's.
std::error_code write_parts(const fs::path& path, const char* mode,
                            std::initializer_list<std::string_view> parts) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return last_error();
  std::error_code code;
  constexpr std::size_t piece = std::size_t{1} << 24U;
  for (std::string_view part : parts) {
    while (!code && !part.empty()) {
      const std::size_t size = std::min(part.size(), piece);
      if (std::fwrite(part.data(), 1, size, file) != size) code = last_error();
      if (is_interrupted()) code = std::make_error_code(std::errc::interrupted);
      part.remove_prefix(size);
    }
  }
  if (std::fclose(file) != 0 && !code) code = last_error();
  return code;
}

}  // namespace

Error file_error(ErrorKind kind, const fs::path& path, std::string_view problem) {
  constexpr std::size_t head = 40;
  constexpr std::size_t tail = 90;
  std::string text = printable(path.string());
  if (text.size() > head + tail + 3) {
    const auto character_start = [&](std::size_t i) {
      while ((static_cast<unsigned char>(text[i]) & 0xC0U) == 0x80) --i;
      return i;
    };
    const std::size_t from = character_start(head);
    text.replace(from, character_start(text.size() - tail) - from, "...");
  }
  return {kind, Cause::none, "file", "'", text, "' ", problem};
}

Result<std::ifstream> open_file(const fs::path& path) {
  std::error_code code;
  const fs::file_status status = fs::status(path, code);
  if (code) return system_error(path, "cannot be read", code);
  if (!fs::is_regular_file(status)) {
    return file_error(ErrorKind::invalid, path,
                      fs::is_directory(status) ? "is a folder" : "is not a regular file");
  }
  std::ifstream stream(path, std::ios::binary);
  if (!stream) return system_error(path, "cannot be read", last_error());
  return stream;
}

Result<std::string> read_file(const fs::path& path, std::size_t limit) {
  Result<std::ifstream> stream = open_file(path);
  POOLPROOF_TRY(stream);
  std::error_code code;
  const std::uintmax_t size = fs::file_size(path, code);
  if (code) return system_error(path, "cannot be read", code);
  if (size > limit) {
    return file_error(
        ErrorKind::unsupported, path,
        "has " + std::to_string(size) + " bytes, but the limit is " + std::to_string(limit));
  }
  std::string bytes(size, '\0');
  if (stream->read(bytes.data(), static_cast<std::streamsize>(size))) return bytes;
  return file_error(ErrorKind::system, path, "could not be read to its end");
}

Result<StagedFile> StagedFile::write(const fs::path& path,
                                     std::initializer_list<std::string_view> parts) {
  if (path.empty()) return file_error(ErrorKind::invalid, path, "is not a file name");
  std::error_code code;
  const fs::file_status status = fs::status(path, code);
  if (fs::is_directory(status)) return file_error(ErrorKind::invalid, path, "is a folder");
  const bool is_new = status.type() == fs::file_type::not_found;
  if (!is_new && !code && access(path.c_str(), W_OK) != 0) code = last_error();
  if (!is_new && code) return system_error(path, "cannot be written", code);
  StagedFile staged;
  if (fs::is_other(status)) {
    code = write_parts(path, "wb", parts);
  } else {
    // A symbolic link keeps pointing at the file, and a replaced file keeps its permissions.
    staged.path_ = path;
    while (fs::is_symlink(staged.path_, code))
      staged.path_ = staged.path_.parent_path() / fs::read_symlink(staged.path_, code);
    staged.temporary_ = staged.path_;
    staged.temporary_.replace_filename(".poolproof-" + std::to_string(std::random_device{}()));
    code = write_parts(staged.temporary_, "wbx", parts);
    if (code == std::errc::file_exists) staged.temporary_.clear();
    if (!code && fs::exists(status)) fs::permissions(staged.temporary_, status.permissions(), code);
  }
  if (code) return system_error(path, "cannot be written", code);
  return staged;
}

StagedFile::StagedFile(StagedFile&& other) noexcept
    : path_(std::move(other.path_)), temporary_(std::exchange(other.temporary_, {})) {}

StagedFile::~StagedFile() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

Status StagedFile::commit() {
  if (temporary_.empty()) return {};
  std::error_code code;
  fs::rename(temporary_, path_, code);
  if (code) return system_error(path_, "cannot be written", code);
  temporary_.clear();
  return {};
}

Status write_file(const fs::path& path, std::string_view bytes) {
  Result<StagedFile> staged = StagedFile::write(path, {bytes});
  POOLPROOF_TRY(staged);
  return staged->commit();
}

}  // namespace poolproof::support
