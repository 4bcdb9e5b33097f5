// Random numbers that are the same with every compiler and standard library.
#pragma once

#include <cstdint>
#include <string_view>

#include <poolproof/dims.hpp>

namespace poolproof::conformance::internal {

/// SplitMix64, seeded with the FNV-1a hash of a name. Draw at most once in an expression, since
/// compilers evaluate arguments in different orders.
class Random {
 public:
  explicit Random(std::string_view name) {
    for (const char c : name) state_ = (state_ ^ static_cast<unsigned char>(c)) * 0x100'0000'01b3;
  }

  std::uint64_t word() {
    std::uint64_t z = state_ += 0x9e37'79b9'7f4a'7c15;
    z = (z ^ (z >> 30U)) * 0xbf58'476d'1ce4'e5b9;
    z = (z ^ (z >> 27U)) * 0x94d0'49bb'1331'11eb;
    return z ^ (z >> 31U);
  }

  /// Both ends are included.
  Index between(Index low, Index high) {
    return low + static_cast<Index>(word() % static_cast<std::uint64_t>(high - low + 1));
  }

  bool one_in(Index chances) { return between(1, chances) == 1; }

 private:
  std::uint64_t state_ = 0xcbf2'9ce4'8422'2325;
};

}  // namespace poolproof::conformance::internal
