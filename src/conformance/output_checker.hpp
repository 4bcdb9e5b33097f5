// What a plan allows in each cell of an answer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <poolproof/plan.hpp>

#include "conformance/operands.hpp"

namespace poolproof::conformance::internal {

/// What the reference computes. Requires a plan that has values.
[[nodiscard]] Output evaluate(const Plan& plan, const Operands& operands);

/// The same geometry for another element type, as a plan that has values and no doubt.
[[nodiscard]] Plan retyped(const Plan& plan, DType dtype);

/// A pooling plan with other members, as a plan that has values and no doubt.
[[nodiscard]] Plan plan_with(const detail::PoolPlan& pool);

enum class Strictness : std::uint8_t {
  bits,         ///< NaN payloads aside.
  rounding,     ///< Any order of additions, in float32 or wider; any of several equal maxima.
  single,       ///< The same with every operand and step rounded to float32.
  sixteen_bit,  ///< The same with every operand and step rounded to bfloat16.
};

/// Cells are counted in N, C, spatial order.
class OutputChecker {
 public:
  /// Requires a plan that has values. `operands` must outlive this object.
  OutputChecker(const Plan& plan, const Operands& operands);

  [[nodiscard]] const Output& expected() const { return expected_; }

  /// The cells of `output`, which has the plan's shape, whose value or index is not allowed.
  [[nodiscard]] std::vector<std::size_t> wrong_cells(const Output& output,
                                                     Strictness strictness) const;

  [[nodiscard]] bool allows_value(std::size_t cell, double value, Strictness strictness) const;

  /// Requires an average.
  [[nodiscard]] Index divisor(std::size_t cell) const;

  /// Whether the window holds no input. False unless it is a pool, as are the next three.
  [[nodiscard]] bool is_empty(std::size_t cell) const;

  /// Whether some taps lie outside the input.
  [[nodiscard]] bool is_padded(std::size_t cell) const;

  /// Whether the divisor would be another if taps beyond the padding counted.
  [[nodiscard]] bool divisor_overhangs(std::size_t cell) const;

  [[nodiscard]] bool reads_nan(std::size_t cell) const;

 private:
  struct Tap {
    double value;
    Index index;  ///< As the plan reports it.
  };

  [[nodiscard]] bool is_pool() const { return is_pooling(plan_.operation()); }
  [[nodiscard]] detail::Cell window(std::size_t cell) const;
  [[nodiscard]] std::vector<Tap> taps(std::size_t cell) const;
  [[nodiscard]] bool allows_index(std::size_t cell, double index, Strictness strictness) const;
  [[nodiscard]] bool is_within_bound(std::size_t cell, double value, Strictness strictness) const;
  [[nodiscard]] bool is_near_norm(std::size_t cell, double value, Strictness strictness) const;
  [[nodiscard]] bool is_nearest_step(std::size_t cell, double value) const;

  Plan plan_;
  const Operands& operands_;
  Output expected_;
  // Worked out when a sum first differs from `expected_`: it in float64, and that of |terms|.
  mutable Cells exact_;
  mutable Cells magnitudes_;
  mutable double narrow_steps_ = 0;
};

}  // namespace poolproof::conformance::internal
