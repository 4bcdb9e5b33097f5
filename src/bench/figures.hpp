// Measured numbers as text.
#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <string>

namespace poolproof::bench {

/// With three significant digits or more, and no exponent.
[[nodiscard]] inline std::string figure(double value) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  const int decimals = value > 0 ? 2 - static_cast<int>(std::floor(std::log10(value))) : 0;
  text << std::fixed << std::setprecision(std::max(decimals, 0)) << value;
  return text.str();
}

[[nodiscard]] inline std::string milliseconds(double seconds) {
  return figure(seconds * 1e3) + " ms";
}

}  // namespace poolproof::bench
