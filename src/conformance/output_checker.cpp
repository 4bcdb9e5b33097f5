#include "conformance/output_checker.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace poolproof::conformance::internal {
namespace {

using detail::PlanAccess;

bool same_bits(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

Operands absolute(Operands operands) {
  for (Cells* cells : {&operands.input, &operands.weight, &operands.bias}) {
    for (double& value : *cells) value = std::fabs(value);
  }
  return operands;
}

/// The precision that sums of this type are kept in.
Precision accumulator(DType dtype, Strictness strictness) {
  if (strictness == Strictness::sixteen_bit) return precision_of(DType::bfloat16);
  const bool single = strictness == Strictness::single || element_size(dtype) == 2;
  return precision_of(single ? DType::float32 : dtype);
}

/// What so many additions may lose, as a share of the terms' magnitudes. In a very long sum the
/// worst case would allow any answer, so there is a ceiling that sound kernels stay far below.
double share_for(double steps, const Precision& sums) {
  return std::min(2 * steps * sums.roundoff(), sums.digits < 16 ? 0x1p-4 : 0x1p-10);
}

/// How often a 16-bit ConvTranspose may round a partial sum: libraries do so after each position of
/// the kernel. Small integers are left out, since their sums are exact.
double narrow_steps(const Plan& plan, const Operands& operands) {
  if (plan.operation() != Operation::conv_transpose || element_size(plan.format().dtype) != 2)
    return 0;
  const auto is_whole = [](double value) {
    return std::fabs(value) <= 3 && value == std::trunc(value);
  };
  const auto all_whole = [&](const Cells& cells) {
    return std::all_of(cells.begin(), cells.end(), is_whole);
  };
  if (all_whole(operands.input) && all_whole(operands.weight)) return 0;
  Index positions = 1;
  for (int a = 0; a < plan.spatial_rank(); ++a) {
    const Index period = plan.stride()[a] / std::gcd(plan.stride()[a], plan.dilation()[a]);
    positions *= detail::ceil_div(plan.kernel()[a], period);
  }
  return static_cast<double>(std::min<Index>(positions + 1, 16));
}

}  // namespace

Plan plan_with(const detail::PoolPlan& pool) {
  return PlanAccess::make(pool, {Evidence::assumed, Promise::rounding});
}

Plan retyped(const Plan& plan, DType dtype) {
  detail::Provenance known(plan.evidence(), Promise::rounding);
  known.quirks = PlanAccess::provenance(plan).quirks;
  const auto with_dtype = [&](auto geometry) {
    geometry.format.dtype = dtype;
    return PlanAccess::make(geometry, known);
  };
  if (plan.operation() == Operation::max_unpool) return with_dtype(PlanAccess::unpool(plan));
  return PlanAccess::is_pool(plan) ? with_dtype(PlanAccess::pool(plan))
                                   : with_dtype(PlanAccess::conv(plan));
}

OutputChecker::OutputChecker(const Plan& plan, const Operands& operands)
    : plan_(plan), operands_(operands), expected_(evaluate(plan, operands)) {}

std::vector<std::size_t> OutputChecker::wrong_cells(const Output& output,
                                                    Strictness strictness) const {
  std::vector<std::size_t> wrong;
  const bool has_indices = !expected_.indices.empty() && !output.indices.empty();
  for (std::size_t i = 0; i < output.values.size(); ++i) {
    if (!allows_value(i, output.values[i], strictness) ||
        (has_indices && !allows_index(i, output.indices[i], strictness))) {
      wrong.push_back(i);
    }
  }
  return wrong;
}

bool OutputChecker::allows_value(std::size_t cell, double value, Strictness strictness) const {
  const double expected = expected_.values[cell];
  if (same_bits(expected, value)) return true;
  const DType dtype = plan_.format().dtype;
  if (strictness == Strictness::bits) return false;
  if (!is_floating(dtype)) return plan_.is_quantized() && is_nearest_step(cell, value);
  if (value == expected) return true;
  const bool copies = plan_.operation() == Operation::max_pool ||
                      plan_.operation() == Operation::max_unpool ||
                      (is_pool() && PlanAccess::pool(plan_).extreme != 0);
  if (!copies) return is_within_bound(cell, value, strictness);
  // A copy of an input is never rounded, but a subnormal one may count as zero.
  const Precision working = accumulator(dtype, strictness);
  const double tiny = working.smallest_normal;
  if (std::fabs(value) < tiny && std::fabs(expected) < tiny) return true;
  return strictness != Strictness::rounding && std::isfinite(expected) &&
         std::fabs(value - expected) <= working.roundoff() * std::fabs(expected);
}

// However n terms are added, the error is at most about n roundoffs of the sum of their magnitudes.
// The bound is twice that, with room for a division per axis, which also covers the error of
// `exact_` itself. To that come the last rounding and subnormals flushed to zero.
bool OutputChecker::is_within_bound(std::size_t cell, double value, Strictness strictness) const {
  if (exact_.empty()) {
    const Plan wide = retyped(plan_, DType::float64);
    exact_ = evaluate(wide, operands_).values;
    magnitudes_ = evaluate(wide, absolute(operands_)).values;
    narrow_steps_ = narrow_steps(plan_, operands_);
  }
  const DType dtype = plan_.format().dtype;
  const double exact = exact_[cell];
  const double magnitude = std::fabs(magnitudes_[cell]);
  if (!std::isfinite(magnitude)) return same_bits(exact, value);
  if (plan_.operation() == Operation::lp_pool) return is_near_norm(cell, value, strictness);

  Precision sums = accumulator(dtype, strictness);
  const double flushed = 2 * sums.smallest_normal;
  Index terms = 0;
  double scale = 1;
  if (is_pool()) {
    const detail::PoolPlan& pool = PlanAccess::pool(plan_);
    if (pool.rounds_every_step && element_size(dtype) == 2) sums = precision_of(dtype);
    terms = window(cell).taps();
    scale = std::fabs(static_cast<double>(divisor(cell)));
  } else {
    terms = element_count(plan_.weight_shape()) / plan_.output_channels();
  }
  // Whether such a sum overflows depends on its order.
  if (!std::isfinite(value)) return magnitude * scale > sums.largest;

  const Precision result = precision_of(dtype);
  const double steps = strictness == Strictness::sixteen_bit ? 2 : static_cast<double>(terms + 4);
  const double bound = (share_for(steps, sums) + narrow_steps_ * result.roundoff()) * magnitude +
                       result.roundoff() * (std::fabs(exact) + result.smallest_normal) + flushed;
  return std::fabs(value - exact) <= bound;
}

// The bound on a sum, carried through the root. A power costs a few roundoffs, which may be those
// of the element type, and the root's rounded exponent costs the logarithm of the result.
bool OutputChecker::is_near_norm(std::size_t cell, double value, Strictness strictness) const {
  const double exact = exact_[cell];
  const double magnitude = magnitudes_[cell];
  const double power = PlanAccess::pool(plan_).power;
  const Precision result = precision_of(plan_.format().dtype);
  const Precision sums = accumulator(plan_.format().dtype, strictness);
  if (std::isnan(exact) || std::isnan(value)) return std::isnan(exact) && std::isnan(value);
  if (std::isinf(value))
    return value > 0 && std::max(std::pow(magnitude, power), magnitude) > result.largest;
  const auto terms = static_cast<double>(window(cell).taps());
  const double step = std::max(sums.roundoff(), result.roundoff());
  const double error = (share_for(terms + 4, sums) + 4 * step) / std::fabs(power);
  const double cancelled =
      magnitude == std::fabs(exact) ? 1 : std::pow(magnitude / std::fabs(exact), power - 1);
  const double rooted =
      exact == 0 ? 0 : (2 + std::fabs(std::log(std::fabs(exact)))) * step * std::fabs(exact);
  // Powers may be flushed to zero.
  const double tiny = power > 0 ? std::pow(terms * sums.smallest_normal, 1 / power) : 0;
  return std::fabs(value - exact) <=
         error * magnitude * cancelled + rooted + tiny + result.smallest_normal * step;
}

// A kernel may requantise with a fixed-point factor, which settles a near tie either way.
bool OutputChecker::is_nearest_step(std::size_t cell, double value) const {
  constexpr double near_tie = 1.0 / 32;
  detail::PoolPlan real = PlanAccess::pool(plan_);
  const detail::Quantizer scales = std::exchange(real.quantizer, {});
  if (exact_.empty()) {
    real.format.dtype = DType::float64;
    Operands centred = operands_;
    for (double& tap : centred.input) tap -= scales.x_zero_point;
    exact_ = evaluate(plan_with(real), centred).values;
  }
  const double lowest = plan_.format().dtype == DType::int8 ? -128 : 0;
  const double steps = exact_[cell] * scales.x_scale / scales.y_scale + scales.y_zero_point;
  return std::fabs(value - std::clamp(steps, lowest, lowest + 255)) <= 0.5 + near_tie;
}

bool OutputChecker::allows_index(std::size_t cell, double index, Strictness strictness) const {
  if (index == expected_.indices[cell]) return true;
  if (strictness == Strictness::bits) return false;
  const std::vector<Tap> all = taps(cell);
  return std::any_of(all.begin(), all.end(), [&](const Tap& tap) {
    return static_cast<double>(tap.index) == index && allows_value(cell, tap.value, strictness);
  });
}

detail::Cell OutputChecker::window(std::size_t cell) const {
  const detail::PoolPlan& pool = PlanAccess::pool(plan_);
  const Index offset = static_cast<Index>(cell) % pool.output_plane();
  const Index row = offset / pool.axis[2].output;
  return pool.cell(row / pool.axis[1].output, row % pool.axis[1].output,
                   offset % pool.axis[2].output);
}

std::vector<OutputChecker::Tap> OutputChecker::taps(std::size_t cell) const {
  const detail::PoolPlan& pool = PlanAccess::pool(plan_);
  const Index plane = static_cast<Index>(cell) / pool.output_plane();
  const detail::Cell windows = window(cell);
  std::vector<Tap> result;
  for (Index tap = 0; tap < windows.taps(); ++tap) {
    Index at[3] = {};
    Index rest = tap;
    for (int a = 2; a >= 0; --a) {
      const Window& along = windows.window[a];
      at[a] = along.first + rest % along.count * along.step;
      rest /= along.count;
    }
    const Index offset = (at[0] * pool.axis[1].input + at[1]) * pool.axis[2].input + at[2];
    result.push_back(
        {operands_.input[static_cast<std::size_t>(plane * pool.input_plane() + offset)],
         pool.index_of(plane, at[0], at[1], at[2])});
  }
  return result;
}

Index OutputChecker::divisor(std::size_t cell) const {
  return PlanAccess::pool(plan_).divisor_of(window(cell));
}

bool OutputChecker::is_empty(std::size_t cell) const {
  return is_pool() && window(cell).taps() == 0;
}

bool OutputChecker::is_padded(std::size_t cell) const {
  if (!is_pool()) return false;
  return window(cell).taps() < element_count(plan_.kernel());
}

bool OutputChecker::divisor_overhangs(std::size_t cell) const {
  return plan_.division() == Division::padded_cells &&
         divisor(cell) < element_count(plan_.kernel());
}

bool OutputChecker::reads_nan(std::size_t cell) const {
  if (!is_pool()) return false;
  const std::vector<Tap> all = taps(cell);
  return std::any_of(all.begin(), all.end(), [](const Tap& tap) { return std::isnan(tap.value); });
}

}  // namespace poolproof::conformance::internal
