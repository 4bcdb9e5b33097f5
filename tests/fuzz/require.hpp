// How a law fails.
#pragma once

#include <stdexcept>
#include <string>

#include <poolproof/result.hpp>

namespace poolproof::fuzz {

inline void require(bool holds, const char* law) {
  if (!holds) throw std::logic_error(law);
}

/// Whether a result is a value. An error must say something, in plain text on one line.
template <class T>
bool accepted(const Result<T>& result) {
  if (result) return true;
  require(!result.error().message().empty(), "an error has a message");
  for (const char c : result.error().message()) {
    require(static_cast<unsigned char>(c) >= ' ' && c != '\x7F', "an error is plain text");
  }
  return false;
}

}  // namespace poolproof::fuzz
