// A report as a bar chart.
#include <algorithm>
#include <cmath>
#include <utility>

#include <poolproof/bench.hpp>

#include "bench/figures.hpp"
#include "support/escape.hpp"

namespace poolproof::bench {
namespace {

constexpr int letter_width = 7;
constexpr int line_height = 15;
constexpr int longest_bar = 400;
constexpr int margin = 12;
constexpr const char* colours[] = {"#d55e00", "#0072b2", "#999999"};

std::string text_at(int x, int y, std::string_view text) {
  return "<text x=\"" + std::to_string(x) + "\" y=\"" + std::to_string(y + line_height - 4) +
         "\">" + support::markup_escaped(text) + "</text>\n";
}

/// A bar with its caption behind it.
std::string bar_at(int x, int y, int length, const char* colour, std::string_view caption) {
  return "<rect x=\"" + std::to_string(x) + "\" y=\"" + std::to_string(y + 1) + "\" width=\"" +
         std::to_string(length) + R"(" height="12" fill=")" + colour + "\"/>\n" +
         text_at(x + length + 5, y, caption);
}

}  // namespace

std::string Report::svg() const {
  const auto width_of = [](const std::string& text) {
    return static_cast<int>(text.size()) * letter_width;
  };
  const std::string title = "The shortest call on " + device_ + ". Each case has its own scale.";
  std::string body = text_at(margin, margin, title);
  const std::string names[] = {label_, "poolproof", "memory floor"};
  const bool has_ours = speedup().has_value();
  int x = margin;
  for (int i = 0; i < 3; ++i) {
    if (i == 1 && !has_ours) continue;
    body += bar_at(x, margin + line_height + 4, 12, colours[i], names[i]);
    x += width_of(names[i]) + 36;
  }
  int left = 0;
  for (const Timing& t : timings_)
    left = std::max(left, width_of(t.grade.test_case().name()) + 2 * margin);
  int y = margin + 3 * line_height;
  for (const Timing& t : timings_) {
    body += text_at(margin, y, t.grade.test_case().name());
    const std::optional<double> times[] = {t.seconds, t.poolproof_seconds, t.floor_seconds};
    const double slowest = std::max_element(std::begin(times), std::end(times))->value_or(1);
    for (int i = 0; i < 3; ++i) {
      if (const std::optional<double>& time = times[i]) {
        const auto length = static_cast<int>(std::ceil(*time / slowest * longest_bar));
        body += bar_at(left, std::exchange(y, y + line_height), length, colours[i],
                       milliseconds(*time));
      }
    }
    if (!t.seconds)
      body += text_at(left, std::exchange(y, y + line_height), name(t.grade.outcome()));
    y += line_height / 2;
  }
  const int width = std::max({left + longest_bar + 100, x, width_of(title) + 2 * margin});
  return R"(<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="12" width=")" +
         std::to_string(width) + "\" height=\"" + std::to_string(y + margin) + "\">\n" +
         R"(<rect width="100%" height="100%" fill="white"/>)" + "\n" + body + "</svg>\n";
}

}  // namespace poolproof::bench
