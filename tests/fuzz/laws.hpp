// What must hold for any input at all. libFuzzer and the seeded property test both feed these.
#pragma once

#include <string_view>

namespace poolproof::fuzz {

// Each throws std::logic_error if a law is broken, and returns whether the input was accepted.

/// The bytes are a layer, a shape, a target or an element type.
bool check_text(std::string_view bytes);

/// The bytes are a .npy file.
bool check_npy(std::string_view bytes);

/// The bytes choose a layer, a shape, a format and two targets.
bool check_plan(std::string_view bytes);

}  // namespace poolproof::fuzz
