#include "recording.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <stdexcept>

#include <poolproof/parse.hpp>

namespace poolproof::recorded {
namespace {

/// The lines of a file, whose first must start with `header`.
std::vector<std::string> read_lines(const std::filesystem::path& path, const std::string& header) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  if (lines.empty() || !(lines[0] + " ").starts_with(header + " ")) {
    throw std::runtime_error(path.string() + " does not start with '" + header + "'");
  }
  return lines;
}

Recording read_recording(const std::filesystem::path& path, const std::vector<Case>& cases) {
  const std::vector<std::string> lines = read_lines(path, "poolproof-answers 1");
  const std::vector<std::string> header = split_words(lines[0]);
  const Target target = read_target(header.at(2));
  Recording recording{
      target, header.at(2), {lines.begin() + 1, lines.end()}, runtime_info(target).dialect};
  std::string asked;
  std::size_t count = 0;
  for (const Case& c : cases) {
    if (!recording.covers(c)) continue;
    asked += c.line;
    ++count;
  }
  if (checksum(asked) != header.at(3) || count != recording.answers.size()) {
    throw std::runtime_error(path.string() + " answers other cases; run scripts/record");
  }
  return recording;
}

}  // namespace

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  while (!line.empty()) {
    const std::size_t end = std::min(line.find(' '), line.size());
    if (end > 0) words.emplace_back(line.substr(0, end));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return words;
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const Index size : shape) text.append(text.empty() ? "" : "x").append(std::to_string(size));
  return text;
}

Target read_target(std::string_view text) { return parse_target(text).value(); }

std::string checksum(std::string_view bytes) {
  static const auto table = [] {
    std::array<std::uint32_t, 256> entries{};
    for (std::uint32_t byte = 0; byte < entries.size(); ++byte) {
      std::uint32_t value = byte;
      for (int bit = 0; bit < 8; ++bit) value = (value >> 1U) ^ ((value & 1U) * 0xEDB88320U);
      entries[byte] = value;
    }
    return entries;
  }();
  std::uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) {
    crc = table[(crc ^ static_cast<unsigned char>(byte)) & 255U] ^ (crc >> 8U);
  }
  char digits[9];
  std::snprintf(digits, sizeof(digits), "%08x", ~crc);
  return digits;
}

Case parse_case(const std::string& line) {
  const std::vector<std::string> words = split_words(line);
  if (words.size() < 5) throw std::runtime_error("a case needs five words: " + line);
  Case c{.layer = parse_layer(words[0]).value(),
         .input = parse_shape(words[1]).value(),
         .format = {parse_dtype(words[2]).value()},
         .palette = words[3],
         .seed = std::stoull(words[4]),
         .line = line};
  for (std::size_t i = 5; i < words.size(); ++i) {
    if (words[i] == "channels_last") {
      c.format.layout = Layout::channels_last;
    } else if (words[i] == "bias") {
      c.bias = true;
    } else if (words[i] == "unoptimized") {
      c.optimize = false;
    } else if (words[i] == "dynamic") {
      c.dynamic = true;
    } else if (words[i] == "dynamic_batch") {
      c.dynamic_batch = true;
    } else if (words[i] == "dynamic_channels") {
      c.dynamic_channels = true;
    } else if (words[i].starts_with("producer=")) {
      c.producer = words[i].substr(9);
    } else if (words[i].starts_with("opset=")) {
      c.opset = std::stoi(words[i].substr(6));
    } else if (words[i].starts_with("index_limit=")) {
      c.index_limit = std::stoll(words[i].substr(12));
    } else {
      throw std::runtime_error("'" + words[i] + "' is not an option: " + line);
    }
  }
  return c;
}

Suite read_suite(const std::filesystem::path& folder) {
  Suite suite;
  const std::vector<std::string> lines = read_lines(folder / "cases.txt", "poolproof-cases 1");
  suite.cases.reserve(lines.size());
  std::string comment;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (lines[i].starts_with("# ")) {
      comment = lines[i].substr(2);
    } else if (!lines[i].empty()) {
      suite.cases.emplace_back(parse_case(lines[i])).comment = comment;
    }
  }
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename() != "cases.txt") paths.push_back(entry.path().string());
  }
  std::sort(paths.begin(), paths.end());
  for (const std::string& path : paths) {
    suite.recordings.push_back(read_recording(path, suite.cases));
  }
  return suite;
}

}  // namespace poolproof::recorded
