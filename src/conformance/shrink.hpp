// Makes a failing case as small as it can be and still fail.
#pragma once

#include <functional>

#include "conformance/internal.hpp"

namespace poolproof::conformance::internal {

/// Whether `a` is the better example: by its input, then its other tensors, then its attributes.
[[nodiscard]] bool is_smaller(const Case& a, const Case& b);

/// Tries smaller cases. Each one for which `still_fails` holds is the new start.
void shrink(Case failing, const std::function<bool(const Case&)>& still_fails);

}  // namespace poolproof::conformance::internal
