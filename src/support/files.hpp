// Whole files in and out. A failed write leaves no partial file and keeps the old one.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>
#include <string_view>

#include <poolproof/result.hpp>

#include "support/interruption.hpp"

namespace poolproof::support {

/// An error about a file: "'PATH' " followed by `problem`. A long path is shortened in the middle.
[[nodiscard]] Error file_error(ErrorKind kind, const std::filesystem::path& path,
                               std::string_view problem);

/// Opens a regular file for binary reading, or says why it cannot.
[[nodiscard]] Result<std::ifstream> open_file(const std::filesystem::path& path);

/// The bytes of a file, or an error if it cannot be read or has more than `limit` of them.
[[nodiscard]] Result<std::string> read_file(const std::filesystem::path& path, std::size_t limit);

/// A file that is fully written under a temporary name. It is removed unless it is committed, so
/// several outputs can be staged first and appear together.
class StagedFile {
 public:
  /// Writes `parts`, one after the other, beside `path`. A device or a pipe is written at once.
  /// A symbolic link is followed, and a read-only file is an error.
  [[nodiscard]] static Result<StagedFile> write(const std::filesystem::path& path,
                                                std::initializer_list<std::string_view> parts);

  StagedFile(StagedFile&& other) noexcept;
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  StagedFile& operator=(StagedFile&&) = delete;
  ~StagedFile();

  /// Gives the file its name, in place of any file that had it.
  Status commit();

 private:
  StagedFile() = default;

  UnfinishedOutput unfinished_;
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

/// Stages one file and commits it.
Status write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace poolproof::support
