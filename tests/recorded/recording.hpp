// The files of a suite: cases, and what real frameworks answered. README.md has the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>

namespace poolproof::recorded {

struct Case {
  Layer layer;
  Shape input{};
  Format format{};
  std::string palette{};
  std::uint64_t seed = 0;
  bool bias = false;
  int opset = default_opset;
  bool optimize = true;
  Index index_limit = 0;  ///< For unpooling: every index is drawn from below this.
  bool dynamic = false;
  bool dynamic_batch = false;
  bool dynamic_channels = false;
  std::string producer{};
  std::string line{};
  std::string comment{};  ///< The last comment above the line.
};

/// One framework's answers: one for each case of the suite that is written in its words.
struct Recording {
  Target target;
  std::string name;  ///< Such as "onnxruntime@1.23.2".
  std::vector<std::string> answers;
  Dialect dialect;

  [[nodiscard]] bool covers(const Case& c) const { return c.layer.dialect() == dialect; }
};

struct Suite {
  std::vector<Case> cases;
  std::vector<Recording> recordings;
};

// These throw if the text is malformed, or if a recording was made from other cases.
[[nodiscard]] Target read_target(std::string_view text);
[[nodiscard]] Case parse_case(const std::string& line);
[[nodiscard]] Suite read_suite(const std::filesystem::path& folder);

[[nodiscard]] std::vector<std::string> split_words(std::string_view line);
[[nodiscard]] std::string shape_text(const Shape& shape);

/// zlib's CRC-32, in the eight digits that recordings use.
[[nodiscard]] std::string checksum(std::string_view bytes);

}  // namespace poolproof::recorded
