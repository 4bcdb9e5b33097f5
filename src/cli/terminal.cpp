#include "cli/terminal.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <utility>

#include <unistd.h>

#include "support/escape.hpp"

namespace poolproof::cli {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return is_capable_terminal(STDOUT_FILENO) && (refusal == nullptr || *refusal == '\0');
}

std::int64_t milliseconds_now() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace

std::string styled(Style style, std::string_view text) {
  constexpr const char* codes[] = {"\033[1m", "\033[2m", "\033[32m", "\033[1;31m", "\033[33m"};
  static const bool colour = wants_colour();
  if (!colour) return std::string(text);
  return std::string(codes[static_cast<int>(style)]).append(text) + "\033[0m";
}

std::string styled(Verdict verdict) {
  if (verdict == Verdict::unknown) return styled(Style::warning, name(verdict));
  return styled(is_finding(verdict) ? Style::bad : Style::good, name(verdict));
}

std::string wrapped(std::string_view text, std::size_t indent) {
  const std::size_t room = line_width - std::min(indent, line_width / 2);
  std::string lines;
  do {
    std::size_t end = text.size();
    if (end > room) {
      end = text.rfind(' ', room);
      if (end == std::string_view::npos) end = std::min(text.find(' '), text.size());
    }
    lines.append(indent, ' ').append(text.substr(0, end)) += '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  } while (!text.empty());
  return lines;
}

void warn(std::string_view text) {
  std::cerr << "poolproof: warning: " << support::printable(text) << '\n';
}

Progress::Progress(std::string label)
    : label_(std::move(label)),
      next_draw_(is_capable_terminal(STDERR_FILENO) ? milliseconds_now() + 500 : INT64_MAX) {}

Progress::~Progress() {
  if (drawn_) std::cerr << erase_line;
}

void Progress::update(std::int64_t done, std::int64_t total) {
  constexpr std::size_t width = 40;
  if (next_draw_ == INT64_MAX || total <= 0 || milliseconds_now() < next_draw_) return;
  next_draw_ = milliseconds_now() + 100;
  drawn_ = true;
  const double part = std::clamp(static_cast<double>(done) / static_cast<double>(total), 0.0, 1.0);
  std::string bar(static_cast<std::size_t>(part * width), '#');
  bar.resize(width, '.');
  std::cerr << erase_line << label_ << " [" << bar << "] " << done << '/' << total << std::flush;
}

}  // namespace poolproof::cli
