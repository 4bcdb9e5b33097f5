// The data of a case. Part of every suite version: for a given recipe it never changes.
#pragma once

#include "conformance/operands.hpp"
#include "conformance/recipe.hpp"

namespace poolproof::conformance::internal {

/// What follows from the recipe's seed. Unpooling still needs `add_indices`.
[[nodiscard]] Operands operands_of(const Recipe& recipe);

/// Gives each input a position in its window, and inputs with the same position the same value, as
/// a max pool does.
void add_indices(const Recipe& recipe, const Plan& plan, Operands& operands);

}  // namespace poolproof::conformance::internal
