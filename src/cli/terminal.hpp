// What the commands share when they write to people.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <poolproof/cause.hpp>

namespace poolproof::cli {

/// The columns that output for people keeps within, where it can.
inline constexpr std::size_t line_width = 100;

enum class Style : std::uint8_t { bold, faint, good, bad, warning };

/// `text` in a style if standard output is a terminal and NO_COLOR is not set; otherwise as it is.
[[nodiscard]] std::string styled(Style style, std::string_view text);

/// The verdict's name, styled by how much it matters.
[[nodiscard]] std::string styled(Verdict verdict);

/// `text` broken at spaces into lines of at most `line_width`, each indented and ended.
[[nodiscard]] std::string wrapped(std::string_view text, std::size_t indent = 0);

/// Writes "poolproof: warning: " and the text to standard error.
void warn(std::string_view text);

/// A progress bar on standard error. It shows only on a terminal, once a run has taken half a
/// second.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::int64_t done, std::int64_t total);

 private:
  std::string label_;
  std::int64_t next_draw_;  // Milliseconds on the steady clock.
  bool drawn_ = false;
};

}  // namespace poolproof::cli
