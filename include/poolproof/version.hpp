// The library's version. The build reads it from here.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <string_view>

namespace poolproof {

/// The release, as "major.minor.patch".
inline constexpr std::string_view library_version = "0.2.0";

}  // namespace poolproof

#endif
