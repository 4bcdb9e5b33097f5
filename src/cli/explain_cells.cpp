#include "cli/explain_cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <poolproof/cpu.hpp>
#include <poolproof/text.hpp>

#include "cli/budget.hpp"
#include "cli/grid.hpp"
#include "cli/terminal.hpp"
#include "support/values.hpp"

namespace poolproof::cli {
namespace {

using detail::PlanAccess;

/// Depth, height and width.
using Position = std::array<Index, 3>;

/// The same plan for the first image, and for pooling the first channel, alone.
Plan first_image(const Plan& plan) {
  const auto shrunk = [&](auto geometry) {
    geometry.batch = 1;
    geometry.format.layout = Layout::contiguous;
    if constexpr (requires { geometry.channels; }) geometry.channels = 1;
    return PlanAccess::make(geometry, PlanAccess::provenance(plan));
  };
  return PlanAccess::is_pool(plan) ? shrunk(PlanAccess::pool(plan))
                                   : shrunk(PlanAccess::conv(plan));
}

bool is_quick(const Plan& plan) {
  return byte_count(plan) <= 1 << 25 && tap_count(plan) <= 1 << 28;
}

/// The last three entries, with `filler` for the axes that a plan of lower rank lacks.
Position right_aligned(const Dims& values, int rank, Index filler) {
  Position position = {filler, filler, filler};
  std::copy(values.end() - rank, values.end(), position.end() - rank);
  return position;
}

/// One side's output.
struct Side {
  Plan plan;
  Position sizes;
  Tensor values;

  [[nodiscard]] bool has(const Position& at) const {
    return at[0] < sizes[0] && at[1] < sizes[1] && at[2] < sizes[2];
  }
  [[nodiscard]] double value(const Position& at) const {
    return support::element_at(values, (at[0] * sizes[1] + at[1]) * sizes[2] + at[2]);
  }
  [[nodiscard]] Plane slice(Index depth) const {
    return {values, depth * sizes[1] * sizes[2], depth < sizes[0] ? sizes[1] : 0, sizes[2]};
  }
};

Result<Side> compute(const Plan& plan) {
  const DType dtype = plan.format().dtype;
  const Result<Tensor> input = support::counting_tensor(plan.input_shape(), dtype);
  POOLPROOF_TRY(input);
  Result<Tensor> output = Tensor::zeros(plan.output_shape(), plan.format());
  POOLPROOF_TRY(output);
  if (PlanAccess::is_pool(plan)) {
    POOLPROOF_TRY(cpu::pool(plan, *input, *output));
  } else {
    const Result<Tensor> weight = support::counting_tensor(plan.weight_shape(), dtype);
    POOLPROOF_TRY(weight);
    POOLPROOF_TRY(cpu::conv_transpose(plan, *input, *weight, {}, *output));
  }
  return Side{plan, right_aligned(plan.output_shape(), plan.spatial_rank(), 1), *std::move(output)};
}

/// Whether a cell differs by more than rounding, or is on one side only.
bool differs(const Side& a, const Side& b, const Position& at) {
  if (!a.has(at) || !b.has(at)) return a.has(at) != b.has(at);
  if (a.value(at) == b.value(at) || (std::isnan(a.value(at)) && std::isnan(b.value(at))))
    return false;
  if (!PlanAccess::is_pool(a.plan)) return true;
  const detail::PoolPlan& p = PlanAccess::pool(a.plan);
  const detail::PoolPlan& q = PlanAccess::pool(b.plan);
  const detail::Cell x = p.cell(at[0], at[1], at[2]);
  const detail::Cell y = q.cell(at[0], at[1], at[2]);
  return x.taps() == 0 || p.divisor_of(x) != q.divisor_of(y) ||
         !std::ranges::equal(x.window, y.window, detail::same_taps);
}

struct Tally {
  Position sizes{};  ///< Enough for both sides.
  Index cells = 0;
  Index differing = 0;
  Position last{};  ///< The last cell that differs.
};

Tally count_differences(const Side& a, const Side& b) {
  Tally tally;
  for (std::size_t i = 0; i < 3; ++i) tally.sizes[i] = std::max(a.sizes[i], b.sizes[i]);
  Position at{};
  for (at[0] = 0; at[0] < tally.sizes[0]; ++at[0]) {
    for (at[1] = 0; at[1] < tally.sizes[1]; ++at[1]) {
      for (at[2] = 0; at[2] < tally.sizes[2]; ++at[2]) {
        if (a.has(at) || b.has(at)) ++tally.cells;
        if (!differs(a, b, at)) continue;
        ++tally.differing;
        tally.last = at;
      }
    }
  }
  return tally;
}

std::string caption(const Comparison& comparison, const Tally& tally) {
  const Plan& plan = comparison.expected();
  std::string text = "On 1, 2, 3, ..., " + std::to_string(tally.differing) + " of the " +
                     std::to_string(tally.cells) + " cells ";
  const Shape shape = plan.output_shape();
  const bool many_planes = std::any_of(shape.begin(), shape.end() - plan.spatial_rank(),
                                       [](Index size) { return size > 1; });
  if (many_planes) text += "of the first channel ";
  text += tally.differing == 1 ? "differs" : "differ";
  if (comparison.verdict() == Verdict::shape) text += " or exist on one side only";
  if (tally.sizes[0] > 1) return text + " (*); at depth " + std::to_string(tally.last[0]) + ":";
  return text + " (*):";
}

}  // namespace

std::string differing_cells(const Comparison& comparison, const std::string& here,
                            const std::string& there) {
  if (comparison.verdict() < Verdict::divisor || comparison.verdict() > Verdict::shape) return {};
  const Plan expected = first_image(comparison.expected());
  const Plan actual = first_image(*comparison.actual());
  if (!expected.has_values() || !actual.has_values()) return {};
  if (!is_quick(expected) || !is_quick(actual)) {
    return wrapped("The tensors are too large to list values here; `poolproof run` computes them.",
                   2);
  }
  const Result<Side> a = compute(expected);
  const Result<Side> b = compute(actual);
  if (!a || !b) return wrapped((a ? b : a).error().message(), 2);
  const Tally tally = count_differences(*a, *b);
  if (tally.differing == 0) return wrapped("On 1, 2, 3, ... the values happen to agree.", 2);

  const Index depth = tally.last[0];
  const std::vector<Index> rows = shown_positions(tally.sizes[1], 6, tally.last[1]);
  const std::vector<Index> columns = shown_positions(tally.sizes[2], 4, tally.last[2]);
  const auto marked = [&](Index row, Index column) {
    return differs(*a, *b, {depth, row, column});
  };
  return wrapped(caption(comparison, tally), 2) +
         side_by_side({grid(here, a->slice(depth), rows, columns, marked),
                       grid(there, b->slice(depth), rows, columns, marked)},
                      4);
}

}  // namespace poolproof::cli
